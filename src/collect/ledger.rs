//! The findings so far, one for each cause. Each is printed when it is new, unless it is suppressed.

use std::collections::{HashMap, HashSet};

use clsan_report::{Finding, Kind, Location, Report, Severity, Summary};

use super::sources::is_synthetic;
use crate::cli::Options;
use crate::render::{Printer, counted};

const MOST_RELATED: usize = 16;

/// Findings that agree in this are one finding, whichever process made them.
#[derive(PartialEq, Eq, Hash)]
struct Cause {
    kind: Kind,
    place: Option<Location>,
    /// Only where the place does not tell causes apart.
    message: Option<String>,
}

impl Cause {
    fn of(finding: &Finding) -> Self {
        let place = finding.location.clone().map(|at| match is_synthetic(&at.file) {
            // The number in the name depends on how many programs were built before; the text does not.
            true => Location { file: String::new(), ..at },
            // A template or a header's function has many names and one place.
            false => Location { function: None, ..at },
        });
        let vague = place.is_none() || matches!(finding.kind, Kind::Unsupported | Kind::LayoutMismatch);
        Self { kind: finding.kind, place, message: vague.then(|| finding.message.clone()) }
    }
}

pub struct Ledger<'a> {
    options: &'a Options,
    printer: &'a Printer,
    findings: Vec<Finding>,
    causes: HashMap<Cause, usize>,
    suppressed: HashSet<Cause>,
    noticed: HashSet<String>,
    counts_grew: bool,
    /// What the findings themselves do not tell.
    pub summary: Summary,
}

impl<'a> Ledger<'a> {
    pub fn new(options: &'a Options, printer: &'a Printer) -> Self {
        let summary = Summary { notices: options.notices.clone(), ..Summary::default() };
        let (findings, causes, suppressed, noticed) = Default::default();
        Self { options, printer, findings, causes, suppressed, noticed, counts_grew: false, summary }
    }

    /// Returns the index of the finding that this became or joined.
    pub fn add(&mut self, mut finding: Finding) -> Option<usize> {
        let cause = Cause::of(&finding);
        if self.options.suppressions.hide(&finding) {
            self.suppressed.insert(cause);
            return None;
        }
        let index = *self.causes.entry(cause).or_insert(self.findings.len());
        if let Some(first) = self.findings.get_mut(index) {
            let is_new = |at: &Location| first.related.iter().all(|known| known.location != *at);
            let caller =
                finding.related.into_iter().next().filter(|r| r.label == super::resolve::CALLED && is_new(&r.location));
            if let Some(mut caller) = caller.filter(|_| first.related.len() < MOST_RELATED) {
                (caller.label, caller.minor) = (format!("also {}", caller.label), true);
                first.related.push(caller);
            }
            self.count(index, finding.count);
            return Some(index);
        }
        if self.options.settings.strict {
            finding.severity = Severity::Error;
        }
        match finding.severity {
            Severity::Error => self.summary.errors += 1,
            Severity::Warning => self.summary.warnings += 1,
        }
        if index < self.options.max_findings {
            self.printer.finding(&finding);
        }
        self.findings.push(finding);
        Some(index)
    }

    pub fn count(&mut self, index: usize, repeats: u64) {
        self.findings[index].count = self.findings[index].count.saturating_add(repeats);
        self.counts_grew |= repeats > 0;
    }

    pub fn notice(&mut self, text: String) {
        if self.noticed.insert(text.clone()) {
            self.summary.notices.push(text);
        }
    }

    /// Completes the report, and prints its summary.
    pub fn finish(mut self) -> Report {
        self.summary.suppressed = self.summary.suppressed.saturating_add(self.suppressed.len());
        self.options.suppressions.note_on_unused().into_iter().for_each(|note| self.notice(note));
        let unprinted = self.findings.len().saturating_sub(self.options.max_findings) as u64;
        let report = Report { version: Report::VERSION, findings: self.findings, summary: self.summary };
        if unprinted > 0 {
            self.printer
                .remark(&format!("--max-findings left {} unprinted", counted(unprinted, "finding", "findings")));
        }
        self.printer.summary(&report, self.counts_grew && unprinted == 0);
        report
    }
}
