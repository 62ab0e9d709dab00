//! The findings of one launch, each with its first example and the work-items that share it.
//!
//! Nothing is dropped here. Occurrences with one cause make one finding, and each other line or wording among them
//! also makes a repeat of that finding, for the case that a suppression matches only the first.

mod diagnostics;

use clsan_diagnostic::{Checks, Extent, Kind, Severity};
use clsan_ir::SourceLocId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ReportingMonitor;
use super::words::{WordOwners, WordSet};
use crate::api::WorkItem;
use crate::debugger;
use crate::exec::Machine;
use crate::explain::Facts;
use crate::explain::Finding;

/// The most places that one finding shows beside its own.
const MAX_OTHER_PLACES: usize = 6;

/// A finding's position among those of its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FindingId(pub u32);

/// What tells two causes of one kind apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    /// A file and a line.
    pub line: (u32, u32),
    pub object: Option<usize>,
    pub variable: Option<u32>,
}

/// One work-item's mistake.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub kind: Kind,
    pub subject: Subject,
    pub loc: SourceLocId,
    /// Differs between occurrences at one place whose first lines differ in more than a distance.
    pub wording: u64,
    pub item: WorkItem,
    pub follows_from: Option<FindingId>,
}

pub struct Entry {
    pub finding: Finding,
    /// The object in which this mistake may have left unwritten bytes that later launches read.
    pub leaves_uninit: Option<usize>,
    /// The words of shared memory that an `uninitialized` finding has read.
    pub words: WordSet,
    subject: Subject,
    wording: u64,
    follows_from: Option<FindingId>,
    repeat_of: Option<FindingId>,
    /// A bit for each work-item of the last one's group that was counted.
    counted: Vec<u64>,
}

impl Entry {
    fn new(occurrence: Occurrence, cause: Facts, repeat_of: Option<FindingId>) -> Self {
        let Occurrence { kind, subject, loc, wording, item, follows_from } = occurrence;
        Self {
            finding: Finding::new(kind, loc, item, cause),
            leaves_uninit: None,
            words: WordSet::default(),
            subject,
            wording,
            follows_from,
            repeat_of,
            counted: Vec::new(),
        }
    }

    fn count(&mut self, item: WorkItem, range: &crate::NdRange) {
        if item.group != self.finding.last.group {
            self.counted.clear();
        }
        let word = item.local as usize / 64;
        let bit = 1 << (item.local % 64);
        self.counted.resize(self.counted.len().max(word + 1), 0);
        if self.counted[word] & bit == 0 {
            self.counted[word] |= bit;
            self.finding.count += 1;
            self.finding.last = item;
            if item.local != crate::races::ASYNC_COPY_ITEM {
                let axes = 0..range.dimensions as usize;
                let size = [0, 1, 2].map(|axis| range.offset[axis].saturating_add(range.global[axis]));
                Extent::include(
                    &mut self.finding.work_items,
                    &size[axes.clone()],
                    &range.global_id(item).map(|id| id as i64)[axes],
                );
            }
        }
    }

    pub fn also_at(&mut self, loc: SourceLocId, scene: &crate::exec::RunContext) {
        let is_new = |known: &SourceLocId| scene.line(*known) != scene.line(loc);
        if is_new(&self.finding.loc)
            && self.finding.other_locs.len() < MAX_OTHER_PLACES
            && self.finding.other_locs.iter().all(is_new)
        {
            self.finding.other_locs.push(loc);
        }
    }
}

pub struct Findings {
    checks: Checks,
    range: crate::NdRange,
    list: Vec<Entry>,
    by_cause: FxHashMap<(Kind, Subject, Option<FindingId>), FindingId>,
    /// By the finding that each repeats, its place and its wording.
    repeats: FxHashMap<(FindingId, SourceLocId, u64), FindingId>,
    /// The words that a race or an overrun has reached, and which may be unwritten for that reason alone.
    misread: WordOwners,
    checkpointed: usize,
    /// In order.
    pub faulty_groups: Vec<u64>,
    /// Where a check has failed, also when that was only a use of the zero from an invalid read.
    pub faulty_locs: FxHashSet<SourceLocId>,
}

impl Findings {
    pub fn new(checks: Checks, range: crate::NdRange) -> Self {
        Self {
            checks,
            range,
            list: Vec::new(),
            by_cause: FxHashMap::default(),
            repeats: FxHashMap::default(),
            misread: WordOwners::default(),
            checkpointed: 0,
            faulty_groups: Vec::new(),
            faulty_locs: FxHashSet::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn get(&mut self, id: FindingId) -> &mut Entry {
        &mut self.list[id.0 as usize]
    }

    /// The finding that sums up all occurrences of a cause. `id` is that one or a repeat of it.
    pub fn summary_of(&mut self, id: FindingId) -> &mut Entry {
        let first = self.get(id).repeat_of.unwrap_or(id);
        self.get(first)
    }

    /// Counts a work-item, and gives the finding or repeat that has the occurrence's place and wording.
    pub fn add(&mut self, occurrence: Occurrence, cause: impl FnOnce() -> Facts) -> FindingId {
        let Occurrence { kind, subject, loc, wording, item, follows_from } = occurrence;
        let new = FindingId(self.list.len() as u32);
        let first = *self.by_cause.entry((kind, subject, follows_from)).or_insert(new);
        let id = match self.list.get(first.0 as usize) {
            Some(known) if (known.finding.loc, known.wording) != (loc, wording) => {
                *self.repeats.entry((first, loc, wording)).or_insert(new)
            }
            _ => first,
        };
        if id == new {
            if id == first {
                self.pause_debugger(occurrence);
            }
            self.faulty_locs.insert(loc);
            self.list.push(Entry::new(occurrence, cause(), (id != first).then_some(first)));
        }
        if self.faulty_groups.last() != Some(&item.group) {
            self.faulty_groups.push(item.group);
        }
        self.list[first.0 as usize].count(item, &self.range);
        if id != first {
            self.list[id.0 as usize].count(item, &self.range);
        }
        id
    }

    fn pause_debugger(&self, Occurrence { kind, item, follows_from, .. }: Occurrence) {
        let is_error = kind.severity() == Severity::Error && self.checks.reports(kind);
        if debugger::is_attached() && is_error && follows_from.is_none() {
            let id = self.range.global_id(WorkItem { local: item.local % crate::races::ASYNC_COPY_ITEM, ..item });
            debugger::pause(&format!("{kind} in work-item {:?}", &id[..self.range.dimensions as usize]));
        }
    }

    /// Notes that a finding has reached these addresses, so that finding them unwritten may be its symptom.
    pub fn explain_uninit(&mut self, id: FindingId, addresses: std::ops::Range<u64>) {
        // Such a finding might in turn follow from the unwritten value.
        if self.get(id).follows_from.is_none() {
            self.misread.claim(addresses, id);
        }
    }

    /// A finding of this kind about the object, away from a line.
    pub fn other(&self, kind: Kind, object: usize, line: (u32, u32)) -> Option<FindingId> {
        let is_other = |found: &Entry| {
            found.finding.kind == kind && found.subject.object == Some(object) && found.subject.line != line
        };
        self.list.iter().position(is_other).map(|position| FindingId(position as u32))
    }

    pub fn raise_counts(&mut self, counts: &[(SourceLocId, u64)], scene: &crate::exec::RunContext) {
        for finding in self.list.iter_mut().filter(|finding| finding.finding.kind != Kind::DataRace) {
            let here = counts.iter().filter(|(loc, _)| scene.line(*loc) == finding.subject.line);
            finding.finding.count = here.map(|found| found.1).fold(finding.finding.count, u64::max);
        }
    }
}

impl ReportingMonitor<'_> {
    /// An occurrence in the running work-item, whose cause is told by its line.
    pub(super) fn occurrence(&self, machine: &Machine, kind: Kind, site: u32) -> Occurrence {
        let loc = self.run.code.loc(site);
        Occurrence {
            kind,
            subject: Subject { line: self.run.line(loc), object: None, variable: None },
            loc,
            wording: site.into(),
            item: machine.item(),
            follows_from: self.symptoms.cause_in(machine.item().local),
        }
    }

    /// Counts the running work-item for a finding at a site. `word` puts it into words if it is new.
    pub(super) fn report(
        &mut self,
        machine: &Machine,
        kind: Kind,
        site: u32,
        facts: impl FnOnce() -> Facts,
    ) -> FindingId {
        self.report_as(machine, self.occurrence(machine, kind, site), facts)
    }

    pub(super) fn report_as(
        &mut self,
        _machine: &Machine,
        occurrence: Occurrence,
        facts: impl FnOnce() -> Facts,
    ) -> FindingId {
        self.findings.add(occurrence, facts)
    }

    /// Makes a finding the reason why the launch ends early.
    pub(super) fn stop_for(&mut self, reason: FindingId) {
        self.findings.get(reason).finding.stops_launch = true;
    }
}

impl Occurrence {
    pub fn about(self, object: usize) -> Self {
        Self { subject: Subject { object: Some(object), ..self.subject }, ..self }
    }

    /// `facts` holds all that decides the first line.
    pub fn worded_by(self, facts: impl std::hash::Hash) -> Self {
        Self { wording: std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, facts), ..self }
    }
}
