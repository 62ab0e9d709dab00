//! Turns the messages of all processes into one report, with one finding for each cause.

mod crash;
mod resolve;
mod sources;
mod stacks;
pub mod whose;

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use clsan_debuginfo::Modules;
use clsan_report::channel::{Counters, Crash, Message, Variable};
use clsan_report::{Checks, Draft, Finding, Kind, Location, Report, Settings, Severity, Summary};

use crate::layout::LayoutCheck;
use crate::render::Printer;
use crate::run::signal_name;
use resolve::Resolver;

/// Findings that agree in this are one finding.
#[derive(PartialEq, Eq, Hash)]
struct Cause {
    kind: Kind,
    place: Option<Location>,
    /// Only where the place does not tell causes apart.
    message: Option<String>,
}

pub struct Collector<'a> {
    settings: &'a Settings,
    counters: Counters,
    printer: &'a Printer,
    resolver: Resolver,
    layouts: LayoutCheck,
    findings: Vec<Finding>,
    causes: HashMap<Cause, usize>,
    /// Shared counters, each with the finding that it counts.
    slots: Vec<(usize, usize)>,
    counts_grew: bool,
    notices: Vec<String>,
    /// The last crash that the program's own handler may yet survive.
    handled_crash: Option<Crash>,
    fatal_signals: Vec<i32>,
}

impl<'a> Collector<'a> {
    pub fn new(settings: &'a Settings, counters: Counters, printer: &'a Printer) -> Self {
        let mut notices = Vec::new();
        if settings.checks != Checks::ALL {
            notices.push(format!("not every check ran, because of `--checks {}`", settings.checks));
        }
        Self {
            settings,
            counters,
            printer,
            resolver: Resolver::new(),
            layouts: LayoutCheck::default(),
            findings: Vec::new(),
            causes: HashMap::new(),
            slots: Vec::new(),
            counts_grew: false,
            notices,
            handled_crash: None,
            fatal_signals: Vec::new(),
        }
    }

    /// Returns the answer, if the message is a question.
    pub fn receive(&mut self, message: Message) -> Option<Vec<Variable>> {
        match message {
            Message::Finding(draft) => drop(self.add(*draft)),
            Message::Counted { draft, slot } => {
                let index = self.add(*draft);
                self.slots.extend(index.map(|index| (slot, index)));
            }
            Message::Layouts(kernel) if self.settings.checks.reports(Kind::LayoutMismatch) => {
                let (drafts, notices) = self.layouts.check(kernel, &mut self.resolver.modules);
                drafts.into_iter().for_each(|draft| _ = self.add(draft));
                notices.into_iter().for_each(|text| self.notice(text));
            }
            Message::Layouts(_) => {}
            Message::Crash(crash) if crash.handled => self.handled_crash = Some(crash),
            Message::Crash(crash) => self.crashed(crash),
            Message::Notice(text) => self.notice(text),
            Message::StaticVariable(at) => {
                let module = self.modules().open(&at.module).filter(|_| !whose::is_runtime(&at.module));
                return Some(module.and_then(|module| module.static_variable(at.offset)).into_iter().collect());
            }
            Message::FrameVariables(at) => {
                let module = self.modules().open(&at.module).filter(|_| !whose::is_runtime(&at.module));
                return Some(module.map(|module| module.frame_variables(at.offset)).unwrap_or_default());
            }
        }
        None
    }

    fn modules(&mut self) -> &mut Modules {
        &mut self.resolver.modules
    }

    pub fn program_ended(&mut self, status: ExitStatus) {
        // A shell turns its child's signal into a status. A handler often ends in `abort`.
        let signal = status.signal().or(status.code().map(|code| code - 128)).filter(|&signal| crash::is_crash(signal));
        if let Some(crash) = self.handled_crash.take().filter(|_| signal.is_some() && self.fatal_signals.is_empty()) {
            return self.crashed(crash);
        }
        match status.signal() {
            Some(signal) if self.fatal_signals.contains(&signal) => {}
            Some(signal) if crash::is_crash(signal) => drop(self.add(crash::unseen(signal))),
            Some(signal) => self.notice(format!("the program was ended by {}", signal_name(signal))),
            None => {}
        }
    }

    fn crashed(&mut self, crash: Crash) {
        // When the handler of a fault gives up and dies, the fault is the cause.
        let earlier = self.handled_crash.take().filter(|earlier| crash::led_to(earlier, &crash));
        self.fatal_signals.push(crash.signal);
        let draft = crash::describe(earlier.unwrap_or(crash), &mut self.resolver);
        self.add(draft);
    }

    fn notice(&mut self, text: String) {
        if !self.notices.contains(&text) {
            self.notices.push(text);
        }
    }

    /// Returns the index of the finding that the draft became or joined.
    fn add(&mut self, mut draft: Draft) -> Option<usize> {
        if !self.settings.checks.reports(draft.kind) {
            return None;
        }
        self.layouts.explain_symptom(&mut draft);
        let place = self.resolver.identity(&draft.site);
        let vague = place.is_none() || matches!(draft.kind, Kind::Unsupported | Kind::LayoutMismatch);
        let cause = Cause { kind: draft.kind, place, message: vague.then(|| draft.message.clone()) };
        let severity = if self.settings.strict { Severity::Error } else { draft.kind.severity() };

        let index = *self.causes.entry(cause).or_insert(self.findings.len());
        if let Some(first) = self.findings.get_mut(index) {
            first.count = first.count.saturating_add(draft.count);
            self.counts_grew = true;
            self.resolver.add_caller(first, &draft.site);
        } else {
            let finding = self.resolver.finding(draft, severity);
            self.printer.finding(&finding);
            self.findings.push(finding);
        }
        Some(index)
    }

    /// Completes the report, and prints its summary if the program ran.
    pub fn finish(mut self, ran: bool) -> Report {
        for (slot, index) in self.slots {
            let repeats = self.counters.get(slot);
            self.findings[index].count = self.findings[index].count.saturating_add(repeats);
            self.counts_grew |= repeats > 0;
        }
        let errors = self.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let (warnings, launches) = (self.findings.len() - errors, self.counters.launches());
        let summary = Summary { errors, warnings, suppressed: 0, launches, files: None, notices: self.notices };
        let report = Report { version: Report::VERSION, findings: self.findings, summary };
        if ran {
            self.printer.summary(&report, self.counts_grew);
        }
        report
    }
}
