//! The sink that the checks report to. It gathers a launch's occurrences of mistakes into findings.
//!
//! Nothing is dropped here. Occurrences with one kind, subject and cause make one finding. Each further location or
//! variant among them also makes a *repeat* of that finding, in case a suppression matches only the first.

mod diagnostics;
mod merge;
mod repairs;
mod symptoms;
mod words;

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use clsan_diagnostic::{Extent, Kind};
use clsan_ir::SourceLocId;
use clsan_passes::Tier;
pub use diagnostics::Checkpoint;
use fixedbitset::FixedBitSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use symptoms::Symptoms;
pub use symptoms::taint_of;
pub use words::{WORD, words};
use words::{WordOwners, WordSet};

use crate::api::{NdRange, WorkItem};
use crate::debugger;
use crate::exec::{Aborted, Machine, RunContext};
use crate::explain::{DiagnosticContext, Facts, Finding, Kept, values_at};
use crate::races::ASYNC_COPY_ITEM;

/// A finding's position among those of its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FindingId(u32);

/// What tells two mistakes of one kind apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    /// A file and a line.
    pub line: (u32, u32),
    pub object: Option<usize>,
    pub variable: Option<u32>,
    /// It cannot change a result, unlike others of its kind.
    pub is_harmless: bool,
}

/// One work-item's mistake.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub kind: Kind,
    pub subject: Subject,
    pub loc: SourceLocId,
    /// Where the work-item is, if its variables can be read there.
    pub site: Option<u32>,
    /// Differs between occurrences at one location that a suppression could tell apart by more than a distance.
    pub variant: u64,
    pub item: WorkItem,
    pub follows_from: Option<FindingId>,
}

impl Occurrence {
    pub fn new(kind: Kind, subject: Subject, loc: SourceLocId, item: WorkItem) -> Self {
        Self { kind, subject, loc, site: None, variant: 0, item, follows_from: None }
    }

    pub fn about(self, object: usize) -> Self {
        Self { subject: Subject { object: Some(object), ..self.subject }, ..self }
    }

    /// `facts` holds all that decides the first line of the message.
    pub fn varying_by(self, facts: impl Hash) -> Self {
        Self { variant: FxBuildHasher.hash_one(facts), ..self }
    }
}

/// One run of an operation.
#[derive(Clone, Default)]
pub struct Operands {
    /// Three operands and the result.
    pub numbers: [u64; 4],
    pub group: u64,
    pub kept: Kept,
}

pub struct Entry {
    pub finding: Finding,
    /// The object in which this mistake may have left bytes uninitialised for later launches.
    pub leaves_uninit: Option<usize>,
    /// The words that an `uninitialized` finding has read.
    pub uninit_words: WordSet,
    first: Occurrence,
    repeat_of: Option<FindingId>,
    /// For a race: another whose repair removes this one too.
    leader: Option<FindingId>,
    /// The work-items of the latest group that were counted.
    counted: FixedBitSet,
    /// In a batch, beside a finding that sums up a mistake: the repeat that it is if an earlier batch has made that
    /// mistake in another way.
    as_repeat: Option<Box<Entry>>,
}

impl Entry {
    fn new(finding: Finding, first: Occurrence, repeat_of: Option<FindingId>) -> Self {
        let (leaves_uninit, uninit_words, leader, counted, as_repeat) = Default::default();
        Self { finding, leaves_uninit, uninit_words, first, repeat_of, leader, counted, as_repeat }
    }

    fn count(&mut self, item: WorkItem, range: &NdRange) {
        let finding = &mut self.finding;
        if item.group != finding.last.group {
            self.counted.clear();
        }
        self.counted.grow(item.local as usize + 1);
        if self.counted.put(item.local as usize) {
            return;
        }
        finding.count += 1;
        finding.last = item;
        if item.local != ASYNC_COPY_ITEM {
            let axes = ..range.dimensions as usize;
            let size = [0, 1, 2].map(|axis| range.offset[axis].saturating_add(range.global[axis]));
            Extent::include(&mut finding.work_items, &size[axes], &range.global_id(item).map(|id| id as i64)[axes]);
        }
    }
}

#[derive(Default)]
pub struct Reporter {
    pub symptoms: Symptoms,
    /// How many accesses were dropped.
    pub dropped: u64,
    /// The groups with an occurrence, in order.
    pub faulty_groups: Vec<u64>,
    /// Where a check has failed, also when that was only a use of the zero from an invalid read.
    pub faulty_locs: FxHashSet<SourceLocId>,
    /// By site and linear local id: the latest operation that gave a suspect result.
    pub operands: FxHashMap<(u32, u32), Operands>,
    entries: Vec<Entry>,
    by_mistake: FxHashMap<(Kind, Subject, Option<FindingId>), FindingId>,
    /// By the finding that each repeats, its location and its variant.
    repeats: FxHashMap<(FindingId, SourceLocId, u64), FindingId>,
    /// The words that a race or an overrun has reached, and which may be uninitialised for that reason alone.
    misread: WordOwners,
    /// How many entries the last checkpoint had.
    checkpointed: usize,
    /// Set if it has only a batch of the groups.
    shared_checkpoint: Option<Checkpoint>,
}

impl Reporter {
    /// One for a batch of groups, to be [merged](Self::merge) with the others.
    pub fn for_batch(checkpoint: Checkpoint) -> Self {
        Self { shared_checkpoint: Some(checkpoint), ..Self::default() }
    }

    /// An occurrence in the running work-item, whose subject is its line.
    pub fn occurrence(&self, machine: &Machine, kind: Kind, site: u32) -> Occurrence {
        self.occurrence_in(machine, machine.item().local, kind, site)
    }

    /// The same in any work-item of the running group.
    pub fn occurrence_in(&self, machine: &Machine, local: u32, kind: Kind, site: u32) -> Occurrence {
        let loc = machine.run.code.loc(site);
        let subject = Subject { line: machine.run.line(loc), ..Subject::default() };
        let item = WorkItem { group: machine.group, local };
        let follows_from = self.symptoms.cause_in(local);
        Occurrence { kind, subject, loc, site: Some(site), variant: site.into(), item, follows_from }
    }

    /// At a sync point, the earlier mistake of any work-item may be the cause.
    pub fn occurrence_at_sync_point(&self, machine: &Machine, kind: Kind, id: u32, item: usize) -> Occurrence {
        let occurrence = self.occurrence_in(machine, item as u32, kind, machine.run.code.site_of_sync_point(id));
        Occurrence { follows_from: self.symptoms.cause_in_group(), ..occurrence }
    }

    /// Counts an occurrence, and returns the finding or repeat for its location and variant. `facts` is called only
    /// if that is new.
    pub fn add(&mut self, machine: &Machine, occurrence: Occurrence, facts: impl FnOnce() -> Facts) -> FindingId {
        self.add_late(machine, occurrence, None, facts)
    }

    /// The same when the work-item may have gone on. `kept` is then what it had kept at the site.
    pub fn add_late(
        &mut self,
        machine: &Machine,
        occurrence: Occurrence,
        kept: Option<&Kept>,
        facts: impl FnOnce() -> Facts,
    ) -> FindingId {
        let Occurrence { loc, item, .. } = occurrence;
        let new = self.next_id();
        let (summary, id) = self.ids_for(&occurrence);
        if id == new {
            self.faulty_locs.insert(loc);
            let finding = new_finding(machine, occurrence, kept, facts());
            let may_be_repeat = id == summary && self.shared_checkpoint.is_some();
            let as_repeat = may_be_repeat.then(|| Entry::new(finding.clone(), occurrence, None).into());
            self.entries
                .push(Entry { as_repeat, ..Entry::new(finding, occurrence, (id != summary).then_some(summary)) });
        }
        if self.faulty_groups.last() != Some(&item.group) {
            self.faulty_groups.push(item.group);
        }
        self.entry(summary).count(item, &machine.run.launch.range);
        let own = if id == summary { self.entry(id).as_repeat.as_deref_mut() } else { Some(self.entry(id)) };
        own.into_iter().for_each(|own| own.count(item, &machine.run.launch.range));
        if id == new && id == summary && debugger::is_attached() {
            // The user may kill the process at this stop, or at any later breakpoint.
            self.checkpoint(machine);
            pause_debugger(machine, self.entry(id));
        }
        id
    }

    fn next_id(&self) -> FindingId {
        FindingId(self.entries.len() as u32)
    }

    /// The finding that sums up an occurrence's mistake, and the one for its location and variant. The caller must add
    /// the entry if either is the next id.
    fn ids_for(&mut self, occurrence: &Occurrence) -> (FindingId, FindingId) {
        let &Occurrence { kind, subject, loc, variant, follows_from, .. } = occurrence;
        let new = self.next_id();
        let summary = *self.by_mistake.entry((kind, subject, follows_from)).or_insert(new);
        match self.entries.get(summary.0 as usize) {
            Some(Entry { first, .. }) if (first.loc, first.variant) != (loc, variant) => {
                (summary, *self.repeats.entry((summary, loc, variant)).or_insert(new))
            }
            _ => (summary, summary),
        }
    }

    /// Adds the finding that ends the launch early.
    pub fn stop_launch(&mut self, machine: &Machine, occurrence: Occurrence, facts: impl Into<Facts>) -> Aborted {
        let id = self.add(machine, occurrence, || facts.into());
        self.entry(id).finding.stops_launch = true;
        Aborted
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn entry(&mut self, id: FindingId) -> &mut Entry {
        &mut self.entries[id.0 as usize]
    }

    /// The finding that sums up all occurrences of a mistake. `id` is that one or a repeat of it.
    pub fn summary_of(&mut self, id: FindingId) -> &mut Finding {
        let summary = self.entry(id).repeat_of.unwrap_or(id);
        &mut self.entry(summary).finding
    }

    /// Lists another line at which the mistake shows.
    pub fn also_at(&mut self, run: &RunContext, id: FindingId, loc: SourceLocId) {
        let finding = self.summary_of(id);
        let is_new = finding.other_locs.iter().chain([&finding.loc]).all(|&known| run.line(known) != run.line(loc));
        if is_new && finding.other_locs.len() < Finding::MAX_OTHER_LOCS {
            finding.other_locs.push(loc);
        }
    }

    /// Notes that a mistake has reached these addresses, so that finding them uninitialised may be its symptom.
    pub fn may_explain_uninit(&mut self, machine: &Machine, id: FindingId, addresses: Range<u64>) {
        // A finding that has a cause might itself follow from the uninitialised value.
        if self.entry(id).first.follows_from.is_none() {
            let start = machine.portable_address(addresses.start);
            self.misread.claim(start..start + (addresses.end - addresses.start), id);
        }
    }

    pub fn find_on_other_line(&self, kind: Kind, object: usize, line: (u32, u32)) -> Option<FindingId> {
        let matches = |Entry { first, .. }: &Entry| {
            first.kind == kind && first.subject.object == Some(object) && first.subject.line != line
        };
        self.entries.iter().position(matches).map(|position| FindingId(position as u32))
    }

    /// Raises the counts of a replayed sample to those of the whole launch on the device.
    pub fn raise_counts(&mut self, run: &RunContext, counts: &[(SourceLocId, u64)]) {
        for Entry { finding, first, .. } in self.entries.iter_mut().filter(|entry| entry.first.kind != Kind::DataRace) {
            let here = counts.iter().filter(|(loc, _)| run.line(*loc) == first.subject.line);
            finding.count = here.map(|&(_, count)| count).fold(finding.count, u64::max);
        }
    }
}

fn new_finding(machine: &Machine, occurrence: Occurrence, kept: Option<&Kept>, facts: Facts) -> Finding {
    let Occurrence { kind, loc, site, item, .. } = occurrence;
    let values = site.map(|site| match kept {
        Some(kept) => values_at(machine, site, item, kept),
        None => values_at(machine, site, item, &Kept::read(machine, site, item.local)),
    });
    // That work-item has gone on, so only what follows from its ids is known.
    let earlier = facts.earlier_access().filter(|access| machine.run.code.sync_at(access.site).is_none());
    let other_values = earlier.map(|it| (it.item, values_at(machine, it.site, it.item, &Kept::default())));
    Finding { values: values.unwrap_or_default(), other_values, ..Finding::new(kind, loc, item, facts) }
}

fn pause_debugger(machine: &Machine, Entry { finding, first, .. }: &Entry) {
    let Occurrence { kind, item, follows_from, .. } = *first;
    let run = &machine.run;
    if follows_from.is_none() && run.launch.sink.should_stop_for(DiagnosticContext::of(machine).diagnostic(finding)) {
        let range = run.launch.range;
        let id = range.global_id(WorkItem { local: item.local % ASYNC_COPY_ITEM, ..item });
        let why = format!("{kind} in work-item {:?}", &id[..range.dimensions as usize]);
        // At a sync point no generated code is running that could stop.
        let point = first.site.and_then(|site| (site as usize).checked_sub(run.code.executable.sites.count()));
        match point.filter(|_| run.code.variant.tier == Tier::Baseline && item.group == machine.group) {
            Some(point) => {
                let region = run.code.machine_code.regions[point + 1];
                debugger::visit(&why, region, &machine.context, item.local % ASYNC_COPY_ITEM);
            }
            None => debugger::pause(&why),
        }
    }
}
