//! The findings so far, one for each cause. Each is printed when it is new, unless it is suppressed.

use std::collections::{HashMap, HashSet};

use clsan_report::{Finding, Kind, Location, RelatedPlace, Report, Severity, Summary};

use super::resolve::CALLED;
use super::sources::is_synthetic;
use crate::cli::Options;
use crate::render::{Printer, counted};
use crate::suppress::note_on_unused;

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
        let mut ledger = Self {
            options,
            printer,
            findings: Vec::new(),
            causes: HashMap::new(),
            suppressed: HashSet::new(),
            noticed: HashSet::new(),
            counts_grew: false,
            summary: Summary::default(),
        };
        for text in &options.notices {
            ledger.notice(text.clone());
        }
        ledger
    }

    /// Returns the index of the finding that this became or joined.
    pub fn add(&mut self, mut finding: Finding) -> Option<usize> {
        let cause = Cause::of(&finding);
        if self.options.suppressions.hide(&finding) {
            self.suppressed.insert(cause);
            return None;
        }
        if self.options.settings.strict {
            finding.severity = Severity::Error;
        }
        let index = *self.causes.entry(cause).or_insert(self.findings.len());
        if index < self.findings.len() {
            self.join(index, finding);
            return Some(index);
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

    pub fn would_be_error(&self, finding: &Finding) -> bool {
        (self.options.settings.strict || finding.severity == Severity::Error)
            && !self.options.suppressions.hide(finding)
    }

    fn join(&mut self, index: usize, repeat: Finding) {
        let first = &mut self.findings[index];
        // Only some of the saved reports may come from runs with `--strict`.
        if (first.severity, repeat.severity) == (Severity::Warning, Severity::Error) {
            first.severity = Severity::Error;
            self.summary.warnings -= 1;
            self.summary.errors += 1;
        }
        if let Some(caller) = repeat.related.into_iter().next()
            && caller.label == CALLED
            && first.related.len() < MOST_RELATED
            && first.related.iter().all(|known| known.location != caller.location)
        {
            first.related.push(RelatedPlace { label: format!("also {CALLED}"), minor: true, ..caller });
        }
        self.count(index, repeat.count);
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
    pub fn finish(self) -> Report {
        let unused = self.options.suppressions.unused();
        self.finish_with_unused(unused)
    }

    /// Likewise, for a caller that knows better which suppressions hid nothing.
    pub fn finish_with_unused(mut self, unused: Vec<String>) -> Report {
        self.summary.suppressed = self.summary.suppressed.saturating_add(self.suppressed.len());
        if let Some(note) = note_on_unused(&unused) {
            self.notice(note);
        }
        self.summary.unused_suppressions = unused;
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
