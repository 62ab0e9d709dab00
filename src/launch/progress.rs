//! A line on the terminal that says what a long build or launch is.

use std::time::{Duration, Instant};

use clsan_ipc::{Activity, Counters};

use crate::output::Printer;

const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
/// How long an activity lasts before it is shown.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Progress<'a> {
    counters: Counters,
    printer: &'a Printer,
    /// The activity in hand, and when it was first seen.
    seen: Option<(u64, Instant)>,
    updated: Instant,
}

impl<'a> Progress<'a> {
    pub fn new(counters: Counters, printer: &'a Printer) -> Self {
        Self { counters, printer, seen: None, updated: Instant::now() }
    }

    pub fn update(&mut self) {
        if self.updated.elapsed() < REDRAW_INTERVAL {
            return;
        }
        self.updated = Instant::now();
        let activity = self.counters.activity();
        let ticket = activity.as_ref().map(|(ticket, ..)| *ticket);
        if self.seen.map(|(seen, _)| seen) != ticket {
            self.seen = ticket.map(|ticket| (ticket, Instant::now()));
        }
        let lasted = self.seen.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        match activity.filter(|(ticket, ..)| lasted >= PATIENCE && self.counters.hold(*ticket)) {
            Some((_, Activity::Building, _)) => {
                self.printer.show_progress(&format!("building a program, {} s", lasted.as_secs()))
            }
            Some((_, Activity::Running, name)) => {
                let launch = self.counters.launches() + self.counters.skipped_launches();
                self.printer.show_progress(&format!("launch {launch}, kernel `{name}`, {} s", lasted.as_secs()));
            }
            None => self.printer.clear_progress(),
        }
    }
}
