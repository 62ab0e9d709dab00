//! The findings so far, as [`crate::policy`] groups them. Each is printed when it is new.
//!
//! The findings may come from saved reports, which hold no facts. So what tells two repeats apart here is what a
//! suppression sees: their first lines.

use std::collections::{HashMap, HashSet};

use clsan_diagnostic::{Finding, Kind, Location, RelatedLabel, RelatedPlace, Report, Severity, Summary};

use crate::cli::Options;
use crate::output::{Printer, counted, place};
use crate::policy::suppress::note_on_unused;
use crate::policy::{self, Candidate, GroupKey, LikelyCause, Verdict};

const MAX_RELATED: usize = 16;
/// The most other buffers or messages that one finding lists.
const MAX_ALSO: usize = 64;
/// The most first lines that are kept for the repeats from one call stack. They hold offsets, and so are unbounded.
const MAX_MESSAGES: usize = 64;

/// All that a suppression can match in a finding, but for its first line.
#[derive(PartialEq, Eq, Hash)]
struct MatchedFields {
    kind: Kind,
    location: Option<Location>,
    aliases: Vec<Location>,
    kernel: Option<String>,
    stack: Vec<Location>,
    libraries: Vec<String>,
}

impl MatchedFields {
    fn of(finding: &Finding) -> Self {
        let Finding { kind, location, aliases, kernel, stack, libraries, .. } = finding.clone();
        Self { kind, location, aliases, kernel, stack, libraries }
    }
}

/// A finding that is shown, with its repeats and its symptoms.
struct FindingGroup {
    finding: Finding,
    /// The first lines of the finding and of those in its `folded`.
    messages: HashMap<MatchedFields, HashSet<String>>,
    /// The memory, or else the first line, of the finding and of its repeats.
    subjects: HashSet<String>,
    /// What the repeats have added after the finding was printed. Each continues "this also happens".
    also: Vec<String>,
}

impl FindingGroup {
    /// Keeps a finding that a suppression could tell from all that are kept so far.
    fn keep(&mut self, mut finding: Finding) {
        let nested = std::mem::take(&mut finding.folded);
        let messages = self.messages.entry(MatchedFields::of(&finding)).or_default();
        if messages.len() < MAX_MESSAGES && messages.insert(finding.message.clone()) {
            self.finding.folded.push(finding);
        }
        nested.into_iter().for_each(|finding| self.keep(finding));
    }
}

pub struct FindingSet<'a> {
    options: &'a Options,
    pub printer: &'a Printer,
    groups: Vec<FindingGroup>,
    positions: HashMap<GroupKey, usize>,
    suppressed: HashSet<GroupKey>,
    counts_grew: bool,
    /// The totals and notices of the run.
    pub summary: Summary,
}

impl<'a> FindingSet<'a> {
    pub fn new(options: &'a Options, printer: &'a Printer) -> Self {
        let mut set = Self {
            options,
            printer,
            groups: Vec::new(),
            positions: HashMap::new(),
            suppressed: HashSet::new(),
            counts_grew: false,
            summary: Summary::default(),
        };
        for text in &options.notices {
            set.notice(text.clone());
        }
        set
    }

    /// Returns the index of the finding that counts this one.
    pub fn add(&mut self, mut candidate: Candidate) -> Option<usize> {
        if self.options.settings.strict {
            candidate.finding.severity = Severity::Error;
            candidate.causes.iter_mut().for_each(|cause| cause.finding.severity = Severity::Error);
            candidate.repeat_of.iter_mut().for_each(|first| first.severity = Severity::Error);
        }
        match policy::decide(&self.options.suppressions, &candidate, |key| self.positions.contains_key(key)) {
            Verdict::Suppressed => self.suppress(candidate),
            Verdict::Folded(key) => self.groups[self.positions[&key]].keep(candidate.finding),
            Verdict::Shown => return Some(self.show(candidate)),
        }
        None
    }

    fn suppress(&mut self, Candidate { mut finding, repeat_of, stops_launch, .. }: Candidate) {
        if !repeat_of.iter().any(|first| policy::is_suppressed(&self.options.suppressions, first)) {
            self.suppressed.insert(GroupKey::of(&finding));
        }
        if let Some(kernel) = finding.kernel.as_ref().filter(|_| stops_launch) {
            let kind = finding.kind;
            self.notice(format!(
                "a suppressed `{kind}` stopped a launch of `{kernel}`, so the rest of it neither ran nor was checked"
            ));
        }
        // In a saved report, the findings under this one now stand alone.
        for folded in std::mem::take(&mut finding.folded) {
            self.add(folded.into());
        }
    }

    fn show(&mut self, Candidate { mut finding, causes, memory, .. }: Candidate) -> usize {
        let index = *self.positions.entry(GroupKey::of(&finding)).or_insert(self.groups.len());
        if index < self.groups.len() {
            self.prefer_harmful_race(index, &mut finding);
            self.join(index, finding, memory);
            return index;
        }
        finding.notes.extend(causes.first().map(|cause| self.note_on_cause(cause)));
        match finding.severity {
            Severity::Error => self.summary.errors += 1,
            Severity::Warning => self.summary.warnings += 1,
        }
        if index < self.options.max_findings {
            self.printer.finding(&finding);
        }
        let folded = std::mem::take(&mut finding.folded);
        let mut group = FindingGroup {
            messages: [(MatchedFields::of(&finding), [finding.message.clone()].into())].into(),
            subjects: [memory.unwrap_or_else(|| finding.message.clone())].into(),
            also: Vec::new(),
            finding,
        };
        folded.into_iter().for_each(|finding| group.keep(finding));
        self.groups.push(group);
        index
    }

    /// A race that was harmless so far says that its value is never used. Once it is used, that example takes its place.
    fn prefer_harmful_race(&mut self, index: usize, new: &mut Finding) {
        let group = &mut self.groups[index];
        if (new.kind, group.finding.severity, new.severity) != (Kind::DataRace, Severity::Warning, Severity::Error) {
            return;
        }
        if index < self.options.max_findings {
            self.printer.finding(new);
        }
        self.summary.warnings -= 1;
        self.summary.errors += 1;
        group.messages.entry(MatchedFields::of(new)).or_default().insert(new.message.clone());
        std::mem::swap(&mut group.finding, new);
        std::mem::swap(&mut group.finding.folded, &mut new.folded);
        group.finding.folded.push(Finding { folded: Vec::new(), ..new.clone() });
    }

    fn note_on_cause(&self, LikelyCause { finding, is_selected }: &LikelyCause) -> String {
        let why_hidden = match is_selected {
            false => ", which the options leave out",
            true if policy::is_suppressed(&self.options.suppressions, finding) => ", which is suppressed",
            true => "",
        };
        let at = finding.location.as_ref().map(|at| format!(" at {}", place(at))).unwrap_or_default();
        format!("this may follow from the `{}`{at}{why_hidden}: {}", finding.kind, finding.message)
    }

    pub fn shown(&self) -> impl Iterator<Item = &Finding> {
        self.groups.iter().map(|group| &group.finding)
    }

    pub fn would_be_error(&self, finding: &Finding) -> bool {
        (self.options.settings.strict || finding.severity == Severity::Error)
            && !policy::is_suppressed(&self.options.suppressions, finding)
    }

    fn join(&mut self, index: usize, repeat: Finding, memory: Option<String>) {
        self.count(index, repeat.count);
        let group = &mut self.groups[index];
        let first = &mut group.finding;
        // Only some of the saved reports may come from runs with `--strict`.
        if (first.severity, repeat.severity) == (Severity::Warning, Severity::Error) {
            first.severity = Severity::Error;
            self.summary.warnings -= 1;
            self.summary.errors += 1;
        }
        if let Some(caller) = repeat.related.first()
            && caller.label == RelatedLabel::Caller
            && first.related.len() < MAX_RELATED
            && first.related.iter().all(|known| known.location != caller.location)
        {
            let label = RelatedLabel::Other("also called from here".into());
            first.related.push(RelatedPlace { label, minor: true, ..caller.clone() });
        }
        // A kernel's first line changes with the work-item that is its example, so only its memory tells causes apart.
        let subject = match memory {
            Some(memory) => Some(("where", memory)),
            None => repeat.kernel.is_none().then(|| ("as:", repeat.message.clone())),
        };
        if let Some((link, subject)) = subject
            && group.subjects.insert(subject.clone())
            && group.also.len() < MAX_ALSO
        {
            group.also.push(format!("{link} {subject}"));
        }
        group.keep(repeat);
    }

    pub fn count(&mut self, index: usize, repeats: u64) {
        let finding = &mut self.groups[index].finding;
        finding.count = finding.count.saturating_add(repeats);
        self.counts_grew |= repeats > 0;
    }

    pub fn notice(&mut self, text: String) {
        if !self.summary.notices.contains(&text) {
            self.summary.notices.push(text);
        }
    }

    /// Completes the report, and prints its summary.
    pub fn finish(self) -> Report {
        let unused = self.options.suppressions.unused();
        self.finish_with_unused(unused)
    }

    /// Like [`Self::finish`], for a caller that knows better which suppressions hid nothing.
    pub fn finish_with_unused(mut self, unused: Vec<String>) -> Report {
        self.summary.suppressed = self.summary.suppressed.saturating_add(self.suppressed.len());
        if let Some(note) = note_on_unused(&unused) {
            self.notice(note);
        }
        self.summary.unused_suppressions = unused;
        let mut findings = Vec::new();
        for FindingGroup { mut finding, subjects, mut also, .. } in self.groups {
            let unlisted = subjects.len() - 1 - also.len();
            also.extend((unlisted > 0).then(|| format!("in {unlisted} more ways")));
            if !also.is_empty() && findings.len() < self.options.max_findings {
                self.printer.repeats(&finding, &also);
            }
            finding.notes.extend(also.iter().map(|rest| format!("this also happens {rest}")));
            findings.push(finding);
        }
        let unprinted = findings.len().saturating_sub(self.options.max_findings) as u64;
        let report = Report::new(findings, self.summary);
        if unprinted > 0 {
            self.printer
                .remark(&format!("--max-findings left {} unprinted", counted(unprinted, "finding", "findings")));
        }
        if self.options.prints_statistics {
            self.printer.kernels(&report);
        }
        self.printer.summary(&report, self.counts_grew && unprinted == 0);
        report
    }
}
