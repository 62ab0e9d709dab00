//! Feeds the race detector, and turns its conflicts into findings.

use std::ops::Range;

use clsan_diagnostic::Kind;
use clsan_ir::memory_model::SCOPE_WORK_GROUP;
use clsan_ir::{ExecutionScope, SiteId, SourceLocId, SyncOp};
use rustc_hash::FxHashMap;

use super::ReportingMonitor;
use super::access::{MemoryAccess, Pointer};
use super::findings::{FindingId, Occurrence, Subject};
use crate::exec::{Machine, RunContext};
use crate::explain::{Facts, Race, RacingAccess};

use crate::api::WorkItem;
use crate::races::{Access, AccessKind, Atomic, Conflict, History, MemorySpace};

pub(super) struct Races {
    pub history: History,
    conflicts: Vec<Conflict>,
    /// Racing writes that have yet to show whether they change anything.
    overwrites: Vec<Overwrite>,
    last_barrier: SourceLocId,
    /// The history keeps only a site for each access. One that may follow from a finding gets a number from
    /// `first_spare_site` on, which indexes `suspect_sites`.
    first_spare_site: u32,
    suspect_sites: Vec<(u32, FindingId)>,
    suspect_numbers: FxHashMap<(u32, FindingId), u32>,
}

struct Overwrite {
    race: Race,
    cause: Option<FindingId>,
    address: u64,
    /// The bytes that both wrote, as they were before the second.
    before: ([u8; 4], usize),
}

impl Races {
    pub fn new(run: &RunContext) -> Self {
        let points = &run.code.executable.sync_points;
        let history = History::new(points.iter().any(|point| point.sync == SyncOp::Barrier(ExecutionScope::SubGroup)));
        Self {
            history,
            conflicts: Vec::new(),
            overwrites: Vec::new(),
            last_barrier: SourceLocId::default(),
            first_spare_site: (run.code.executable.sites.count() + points.len()) as u32,
            suspect_sites: Vec::new(),
            suspect_numbers: FxHashMap::default(),
        }
    }

    #[cold]
    fn encode_site(&mut self, site: u32, cause: FindingId) -> u32 {
        let next = self.first_spare_site + self.suspect_sites.len() as u32;
        if next > History::LAST_SITE {
            return site;
        }
        *self.suspect_numbers.entry((site, cause)).or_insert_with(|| {
            self.suspect_sites.push((site, cause));
            next
        })
    }

    fn decode_site(&self, number: u32) -> (u32, Option<FindingId>) {
        let suspect = number.checked_sub(self.first_spare_site).and_then(|at| self.suspect_sites.get(at as usize));
        suspect.map_or((number, None), |&(site, cause)| (site, Some(cause)))
    }

    /// Tells of the races that the detector's limits may have hidden.
    pub fn notice(&self, name: &str) -> Option<String> {
        self.history.has_overflowed.then(|| {
            format!("a launch of `{name}` has over 33 million groups, barriers and releases, so races between its early and late parts were not checked")
        })
    }
}

impl ReportingMonitor<'_> {
    #[inline]
    pub(super) fn check_races(
        &mut self,
        machine: &mut Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        memory: MemorySpace,
        cause: Option<FindingId>,
    ) {
        let Some(races) = &mut self.races else { return };
        if touch.class.is_atomic() && self.run.code.executable.sites.access(SiteId(touch.site)).is_exchange {
            return;
        }
        let site = cause.map_or(touch.site, |cause| races.encode_site(touch.site, cause));
        let access = Access { item: touch.maker, site, class: touch.class, memory };
        races.history.access(access, pointer.address..pointer.address + touch.bytes, &mut races.conflicts);
        if !races.conflicts.is_empty() {
            self.weigh_conflicts(machine, access, pointer);
        }
    }

    #[cold]
    fn weigh_conflicts(&mut self, machine: &mut Machine, access: Access, Pointer { object, base, .. }: Pointer) {
        let Some(races) = &mut self.races else { return };
        let mut certain = Vec::new();
        let (site, own_cause) = races.decode_site(access.site);
        let mut conflicts = std::mem::take(&mut races.conflicts);
        for conflict in conflicts.drain(..) {
            let (earlier_site, earlier_cause) = races.decode_site(conflict.site);
            let cause = own_cause.or(earlier_cause);
            let skipped = conflict.bytes.trailing_zeros();
            let address = conflict.word + u64::from(skipped);
            let size = (conflict.bytes >> skipped).trailing_ones() as usize;
            let between_writes = conflict.class.writes() && access.class.writes();
            let race = Race {
                object,
                offset: address - base,
                memory: access.memory,
                first: RacingAccess { item: conflict.item, site: earlier_site, kind: conflict.class },
                second: RacingAccess {
                    item: WorkItem { group: machine.group, local: access.item },
                    site,
                    kind: access.class,
                },
                barrier: conflict.across_barrier.then_some(races.last_barrier),
                with_read: !between_writes,
                between_writes,
                between_groups: conflict.item.group != machine.group,
                same_value: false,
            };
            if [conflict.class, access.class] != [AccessKind::WRITE; 2] {
                certain.push((race, cause));
                continue;
            }
            let mut before = [0; 4];
            machine.data(object, address, size).read(&mut before[..size]);
            races.overwrites.push(Overwrite { race, cause, address, before: (before, size) });
        }
        races.conflicts = conflicts;
        certain.into_iter().for_each(|(race, cause)| self.report_race(machine, race, cause));
    }

    /// Call whenever code has handed over, and before any other finding, so that their order is the same in each tier.
    #[inline]
    pub fn compare_overwrites(&mut self, machine: &mut Machine) {
        if self.races.as_ref().is_some_and(|races| !races.overwrites.is_empty()) {
            self.report_overwrites(machine);
        }
    }

    #[cold]
    fn report_overwrites(&mut self, machine: &mut Machine) {
        let Some(races) = &mut self.races else { return };
        for Overwrite { race, cause, address, before: (before, size) } in std::mem::take(&mut races.overwrites) {
            let same_value = machine.data(race.object, address, size).iter().eq(before.into_iter().take(size));
            if !same_value || self.run.launch.options.strict {
                self.report_race(machine, Race { same_value, ..race }, cause);
            }
        }
    }

    /// The races with one write have one cause.
    fn report_race(&mut self, machine: &Machine, race: Race, follows_from: Option<FindingId>) {
        let scene = self.run;
        let [first, second] = [race.first, race.second].map(|party| self.run.code.loc(party.site));
        let writes = [(race.first, first), (race.second, second)].into_iter().filter(|(party, _)| party.kind.writes());
        let line = writes.map(|(_, loc)| scene.line(loc)).min().unwrap_or_default();
        let subject = Subject {
            line,
            object: self.run.arguments_aliasing(machine.target(race.object)).next().or(Some(race.object)),
            variable: None,
        };
        let is_within_group = race.first.item.group == race.second.item.group;
        let occurrence =
            Occurrence { kind: Kind::DataRace, subject, loc: second, wording: 0, item: race.second.item, follows_from };
        let occurrence = occurrence.worded_by((race.first.kind, race.second.kind, is_within_group));
        let id = self.findings.add(occurrence, || Facts::Race(race));
        // A read that comes too early finds memory unwritten.
        if race.with_read && machine.target(race.object).region().is_none_or(|it| !it.allocation.is_all_written()) {
            let address = machine.objects.get(race.object).base + race.offset;
            self.findings.explain_uninit(id, address..address + 1);
        }
        let finding = self.findings.summary_of(id);
        let Facts::Race(example) = &mut finding.finding.facts else { return };
        example.with_read |= race.with_read;
        example.between_writes |= race.between_writes;
        example.between_groups |= race.between_groups;
        example.same_value &= race.same_value;
        let shown = scene.line(self.run.code.loc(example.first.site));
        [first, second]
            .into_iter()
            .filter(|&loc| scene.line(loc) != shown)
            .for_each(|loc| finding.also_at(loc, &scene));
    }

    pub fn barrier(&mut self, machine: &mut Machine, stop: u32, level: ExecutionScope, items: Range<usize>) {
        let point = machine.sync_point(stop);
        let [mut flags, scope] = [0, 1].map(|position| machine.sync_argument(point, items.start, position));
        if let Some(other) = machine.other_flags(point, items.clone()) {
            self.disagree_on_flags(machine, stop, other);
            // A race across this barrier would only be a symptom.
            flags = u64::MAX;
        }
        let Some(races) = &mut self.races else { return };
        match level {
            ExecutionScope::SubGroup if items.len() < machine.items() => {
                races.history.order.sub_group_barrier(items, flags)
            }
            // A group with one sub-group meets as a whole.
            ExecutionScope::SubGroup => races.history.order.group_barrier(flags, SCOPE_WORK_GROUP),
            ExecutionScope::Active => {}
            ExecutionScope::WorkGroup => {
                races.history.order.group_barrier(flags, scope);
                races.last_barrier = point.loc;
            }
        }
    }

    pub fn fence(&mut self, machine: &Machine, flags: u64, order: u64, scope: u64) {
        if let Some(races) = &mut self.races {
            races.history.order.fence(machine.context.item as u32, flags, order, scope);
        }
    }

    pub fn atomic(&mut self, machine: &Machine, site: u32, address: u64, order_and_scope: (u64, u64), wrote: bool) {
        let Some(races) = &mut self.races else { return };
        let how = self.run.code.executable.sites.access(SiteId(site));
        let memory =
            if machine.local_addresses().contains(&address) { MemorySpace::Local } else { MemorySpace::Global };
        let does = Atomic { reads: how.mode.reads(), writes: wrote, is_opencl1: how.is_opencl1 };
        races.history.order.atomic(machine.context.item as u32, (address, memory), order_and_scope, does);
    }
}
