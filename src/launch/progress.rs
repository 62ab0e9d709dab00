//! The progress line, which names a long build or launch on the terminal.

use std::time::{Duration, Instant};

use clsan_ipc::{Activity, Counters};

use crate::output::Printer;

const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
/// How long an activity lasts before it is shown.
const SHOW_DELAY: Duration = Duration::from_secs(1);

pub struct Progress<'a> {
    counters: Counters,
    printer: &'a Printer,
    /// The current activity's id, and when it was first seen.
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
        let id = activity.as_ref().map(|(id, ..)| *id);
        if self.seen.map(|(seen, _)| seen) != id {
            self.seen = id.map(|id| (id, Instant::now()));
        }
        let lasted = self.seen.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        match activity.filter(|(id, ..)| lasted >= SHOW_DELAY && self.counters.request_idle_message(*id)) {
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
