//! Feeds the race detector, and turns its conflicts into findings.

use std::ops::Range;

use clsan_diagnostic::Kind;
use clsan_ir::memory_model::SCOPE_WORK_GROUP;
use clsan_ir::{ExecutionScope, SourceLocId, SyncOp};
use rustc_hash::FxHashMap;

use super::access::MemoryAccess;
use super::reporter::{FindingId, Occurrence, Reporter, Subject};
use crate::api::WorkItem;
use crate::exec::{Machine, Pointer, RunContext};
use crate::explain::{Facts, Race, RacingAccess};
use crate::races::{AccessEvent, AccessKind, AtomicEvent, Conflict, HappensBefore, History, MemorySpace};

pub struct RaceCheck {
    history: History,
    /// Empty between accesses, and kept for its capacity.
    conflicts: Vec<Conflict>,
    pending_writes: Vec<PendingWrite>,
    last_barrier: SourceLocId,
    symptom_sites: SymptomSites,
}

/// A write that races with another. It is harmless if it stores the same value, which shows only after the store.
struct PendingWrite {
    race: Race,
    cause: Option<FindingId>,
    address: u64,
    /// How many bytes both wrote, and their values before the second write.
    size: usize,
    before: [u8; 4],
}

/// The history keeps only a site for each access. So an access that may follow from a finding gets an unused site
/// number, which stands for both.
#[derive(Default)]
struct SymptomSites {
    first: u32,
    list: Vec<(u32, FindingId)>,
    numbers: FxHashMap<(u32, FindingId), u32>,
}

impl SymptomSites {
    #[cold]
    fn encode(&mut self, site: u32, cause: FindingId) -> u32 {
        let next = self.first + self.list.len() as u32;
        if next > History::MAX_SITE {
            return site;
        }
        *self.numbers.entry((site, cause)).or_insert_with(|| {
            self.list.push((site, cause));
            next
        })
    }

    fn decode(&self, number: u32) -> (u32, Option<FindingId>) {
        let symptom = number.checked_sub(self.first).and_then(|index| self.list.get(index as usize));
        symptom.map_or((number, None), |&(site, cause)| (site, Some(cause)))
    }
}

impl RaceCheck {
    pub fn new(run: &RunContext) -> Self {
        let points = &run.code.executable.sync_points;
        let has_sub_group_barriers = points.iter().any(|point| point.sync == SyncOp::Barrier(ExecutionScope::SubGroup));
        let first = (run.code.executable.sites.count() + points.len()) as u32;
        Self {
            history: History::new(run.info.sub_groups(), has_sub_group_barriers),
            conflicts: Vec::new(),
            pending_writes: Vec::new(),
            last_barrier: SourceLocId::default(),
            symptom_sites: SymptomSites { first, ..SymptomSites::default() },
        }
    }

    /// Tells of the races that the detector's limits may have hidden.
    pub fn notice(&self, name: &str) -> Option<String> {
        self.history.has_overflowed.then(|| {
            format!("a launch of `{name}` has over 33 million groups, barriers and releases, so races between its early and late parts were not checked")
        })
    }

    pub fn order(&mut self) -> &mut HappensBefore {
        &mut self.history.order
    }

    pub fn start_group(&mut self, machine: &Machine) {
        self.history.start_group(machine.group, machine.items(), machine.run.prepared.usage.synchronizes);
    }

    pub fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64) {
        let point = machine.sync_point(id);
        match machine.scope_of(id) {
            ExecutionScope::SubGroup if items.len() < machine.items() => self.order().sub_group_barrier(items, flags),
            // The sub-group is the whole group.
            ExecutionScope::SubGroup => self.order().group_barrier(flags, SCOPE_WORK_GROUP),
            ExecutionScope::Active => {}
            ExecutionScope::WorkGroup => {
                self.order().group_barrier(flags, machine.sync_argument(point, items.start, 1));
                self.last_barrier = point.loc;
            }
        }
    }

    pub fn atomic(&mut self, machine: &Machine, site: u32, address: u64, order: u64, scope: u64, writes: bool) {
        let info = machine.run.code.access_site(site);
        let memory =
            if machine.local_addresses().contains(&address) { MemorySpace::Local } else { MemorySpace::Global };
        let item = machine.item().local;
        let reads = info.mode.reads();
        let is_opencl1 = info.is_opencl1;
        self.order().atomic(AtomicEvent { item, address, memory, order, scope, reads, writes, is_opencl1 });
    }

    #[inline]
    pub fn check_access(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        memory: MemorySpace,
        cause: Option<FindingId>,
    ) {
        // Code announces a compare-exchange again once it is known whether it wrote.
        if access.kind.is_atomic() && machine.run.code.access_site(access.site).is_compare_exchange {
            return;
        }
        let site = cause.map_or(access.site, |cause| self.symptom_sites.encode(access.site, cause));
        let event = AccessEvent { item: access.work_item, site, kind: access.kind, memory };
        self.history.access(event, access.addresses(), &mut self.conflicts);
        if !self.conflicts.is_empty() {
            self.report_conflicts(machine, reporter, event, access.pointer);
        }
    }

    #[cold]
    fn report_conflicts(&mut self, machine: &Machine, reporter: &mut Reporter, access: AccessEvent, pointer: Pointer) {
        let (site, own_cause) = self.symptom_sites.decode(access.site);
        let second =
            RacingAccess { item: WorkItem { group: machine.group, local: access.item }, site, kind: access.kind };
        for conflict in self.conflicts.drain(..) {
            let (site, earlier_cause) = self.symptom_sites.decode(conflict.site);
            let item = WorkItem { group: conflict.group, local: conflict.item };
            let first = RacingAccess { item, site, kind: conflict.kind };
            let cause = own_cause.or(earlier_cause);
            let skipped = conflict.bytes.trailing_zeros();
            let address = conflict.word + u64::from(skipped);
            let between_writes = first.kind.writes() && second.kind.writes();
            let race = Race {
                object: pointer.object,
                offset: address - pointer.base,
                offset_in_second: address.saturating_sub(pointer.address),
                memory: access.memory,
                first,
                second,
                barrier: conflict.across_barrier.then_some(self.last_barrier),
                with_read: !between_writes,
                between_writes,
                between_groups: conflict.group != machine.group,
                same_value: false,
            };
            if [first.kind, second.kind] == [AccessKind::WRITE; 2] {
                let size = (conflict.bytes >> skipped).trailing_ones() as usize;
                let mut before = [0; 4];
                machine.data(pointer.object, address, size).read(&mut before[..size]);
                self.pending_writes.push(PendingWrite { race, cause, address, size, before });
            } else {
                report_race(machine, reporter, race, cause);
            }
        }
    }

    #[inline]
    pub fn has_pending_writes(&self) -> bool {
        !self.pending_writes.is_empty()
    }

    #[cold]
    pub fn report_pending_writes(&mut self, machine: &Machine, reporter: &mut Reporter) {
        for PendingWrite { race, cause, address, size, before } in self.pending_writes.drain(..) {
            let same_value = machine.data(race.object, address, size).iter().eq(before.into_iter().take(size));
            if !same_value || machine.run.launch.options.strict {
                report_race(machine, reporter, Race { same_value, ..race }, cause);
            }
        }
    }
}

/// All races with the write on one line make one finding.
fn report_race(machine: &Machine, reporter: &mut Reporter, race: Race, follows_from: Option<FindingId>) {
    let run = &machine.run;
    let Race { first, second, object, .. } = race;
    let loc_of = |access: RacingAccess| run.code.loc(access.site);
    let writes = [first, second].into_iter().filter(|access| access.kind.writes());
    let line = writes.map(|write| run.line(loc_of(write))).min().unwrap_or_default();
    let first_alias = run.arguments_aliasing(machine.object(object)).next();
    let subject = Subject { line, object: first_alias.or(Some(object)), variable: None };
    let occurrence =
        Occurrence { follows_from, ..Occurrence::new(Kind::DataRace, subject, loc_of(second), second.item) };
    let occurrence = occurrence.varying_by((first.kind, second.kind, first.item.group == second.item.group));
    let id = reporter.add(machine, occurrence, || Facts::Race(race));
    // A read that comes too early finds memory uninitialised.
    if race.with_read && machine.object(object).region().is_none_or(|region| !region.allocation.is_all_written()) {
        let address = machine.descriptor(object).base + race.offset;
        reporter.may_explain_uninit(id, address..address + 1);
    }
    let Facts::Race(example) = &mut reporter.summary_of(id).facts else { return };
    example.with_read |= race.with_read;
    example.between_writes |= race.between_writes;
    example.between_groups |= race.between_groups;
    example.same_value &= race.same_value;
    let shown = run.line(loc_of(example.first));
    for loc in [first, second].map(loc_of).into_iter().filter(|&loc| run.line(loc) != shown) {
        reporter.also_at(run, id, loc);
    }
}
