//! Feeds the race detector, and turns its conflicts into findings.

use std::collections::BTreeMap;
use std::ops::Range;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::kernel::OrderFlaw;
use clsan_ir::memory_model::{MemoryScope, RELAXED, scope_of};
use clsan_ir::{ExecutionScope, Space, SyncOp};
use clsan_passes::{Discarded, SiteKind, SyncPoint};
use rustc_hash::FxHashMap;

use super::access::MemoryAccess;
use super::lockstep::{self, RelianceCheck};
use super::reporter::{FindingId, Occurrence, Reporter, Subject};
use super::stale_pixels::StalePixelCheck;
use crate::api::WorkItem;
use crate::exec::{Machine, Pointer, RunContext};
use crate::explain::{Facts, Kept, Race, RaceAdvice, RacingAccess, RacingPair, Reliance, Separation};
use crate::races::causes::{Cause, Logged, Operation, SyncLog, Unordered, barrier_flaw};
use crate::races::{AccessEvent, AccessKind, AtomicEvent, Conflict, Epoch, HappensBefore, History, MemorySpace, Rules};

pub struct RaceCheck {
    history: History,
    /// Empty between accesses, and kept for its capacity.
    conflicts: Vec<Conflict>,
    pending_writes: Vec<PendingWrite>,
    /// The last barrier of the group, and that of each sub-group alone.
    last_barrier: Option<PassedBarrier>,
    last_sub_group_barriers: Vec<Option<PassedBarrier>>,
    /// By sync point: the last time that the whole group passed it with a scope that holds them all.
    barrier_epochs: Vec<Epoch>,
    log: SyncLog,
    pixels: StalePixelCheck,
    reliances: RelianceCheck,
    symptom_sites: SymptomSites,
    /// Whether two accesses would have raced but for lockstep.
    pub relies_on_lockstep: bool,
}

#[derive(Clone, Copy)]
struct PassedBarrier {
    site: u32,
    /// The one that it has started.
    epoch: Epoch,
    flags: u64,
    scope: MemoryScope,
}

/// A write that races with another. It is harmless if it stores the same value, which shows only after the store.
struct PendingWrite {
    race: Race,
    cause: Option<FindingId>,
    address: u64,
    /// How many bytes both wrote, and their values before the second write.
    size: usize,
    before: [u8; 4],
    kept: Kept,
    /// Where the first work-item had read the bytes before it wrote them, which no value makes harmless.
    read_site: Option<u32>,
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
        Self::with_relations(run, run.bindings.local_bytes > 0)
    }

    /// Without `has_local_memory`, atomics and fences order only global memory.
    pub fn with_relations(run: &RunContext, has_local_memory: bool) -> Self {
        let points = &run.code.executable.sync_points;
        let sites = &run.code.executable.sites;
        let is_narrow_barrier = |point: &SyncPoint| match point.sync {
            SyncOp::Barrier(ExecutionScope::WorkGroup) => {
                point.args[1].1.is_none_or(|scope| scope_of(scope) < MemoryScope::WorkGroup)
            }
            sync => sync == SyncOp::Barrier(ExecutionScope::SubGroup),
        };
        let has_narrow_atomic = sites
            .iter()
            .any(|site| matches!(site.kind, SiteKind::Access(access) if access.scope() == Some(MemoryScope::SubGroup)));
        let narrowest_atomic_outside = |space| {
            let scopes = sites.iter().filter_map(|site| match site.kind {
                SiteKind::Access(access) if access.space != space => access.scope(),
                _ => None,
            });
            scopes.min().unwrap_or(MemoryScope::Device)
        };
        let rules = Rules {
            narrowest_atomics: [Space::Global, Space::Local].map(narrowest_atomic_outside),
            has_one_order: run.info.has_one_memory_order(),
            synchronizes: run.prepared.usage.synchronizes,
            has_local_memory,
            has_sub_group_scope: run.code.has_steps || has_narrow_atomic || points.iter().any(is_narrow_barrier),
        };
        let first = (sites.count() + points.len()) as u32;
        Self {
            history: History::new(run.info.sub_groups(), rules),
            conflicts: Vec::new(),
            pending_writes: Vec::new(),
            last_barrier: None,
            last_sub_group_barriers: Vec::new(),
            barrier_epochs: vec![0; points.len()],
            log: SyncLog::default(),
            pixels: StalePixelCheck::default(),
            reliances: RelianceCheck::default(),
            symptom_sites: SymptomSites { first, ..SymptomSites::default() },
            relies_on_lockstep: false,
        }
    }

    /// Tells of the races that the detector's limits may have hidden.
    pub fn notice(&self, name: &str) -> Option<String> {
        self.history.has_overflowed.then(|| {
            format!("a launch of `{name}` has over 33 million groups, barriers, releases and steps in lockstep, so races between its early and late parts were not checked")
        })
    }

    /// Takes over what another thread of the run has to tell.
    pub fn merge(&mut self, other: &Self) {
        self.history.has_overflowed |= other.history.has_overflowed;
        self.relies_on_lockstep |= other.relies_on_lockstep;
    }

    pub fn order(&mut self) -> &mut HappensBefore {
        &mut self.history.order
    }

    pub fn start_group(&mut self, number: u64, items: usize) {
        self.history.start_group(number, items);
        self.last_barrier = None;
        self.last_sub_group_barriers.clear();
        self.barrier_epochs.fill(0);
        self.log.start_group();
        self.pixels.start_group();
    }

    fn log(&mut self, machine: &Machine, local: u32, site: u32, operation: Operation) {
        if machine.run.prepared.usage.announces_atomics() {
            let item = WorkItem { group: machine.group, local };
            self.log.push(Logged { operation, item, epoch: self.history.order.epoch(), site });
        }
    }

    pub fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope) {
        let is_of_group = machine.scope_of(id) == ExecutionScope::WorkGroup;
        // If the sub-group is the whole group, so is its scope.
        let is_only_sub_group = !is_of_group && items.len() == machine.items();
        let scope = if is_only_sub_group && scope == MemoryScope::SubGroup { MemoryScope::WorkGroup } else { scope };
        let is_whole_group = is_of_group || is_only_sub_group;
        // After a divergence, each part of a group passes its barrier as if it were the whole.
        let items = if is_whole_group { 0..machine.items() } else { items };
        self.order().barrier(items.clone(), is_whole_group, flags, scope);
        self.pixels.fence(items.clone(), flags);
        let site = machine.run.code.site_of_sync_point(id);
        let passed = Some(PassedBarrier { site, epoch: self.order().epoch(), flags, scope });
        if is_whole_group {
            self.last_barrier = passed;
            if scope >= MemoryScope::WorkGroup {
                self.barrier_epochs[id as usize - 1] = self.order().epoch();
            }
        } else {
            let sub_group = self.order().layout().of(items.start as u32);
            let last = &mut self.last_sub_group_barriers;
            last.resize(last.len().max(sub_group + 1), None);
            last[sub_group] = passed;
        }
        let waiting = if is_whole_group { MemoryScope::WorkGroup } else { MemoryScope::SubGroup };
        self.log(machine, items.start as u32, site, Operation::Barrier { flags, scope, waiting });
    }

    pub fn fence(&mut self, machine: &Machine, site: u32, flags: u64, order: u64, scope: u64) {
        let item = machine.item().local;
        let scope = scope_of(scope);
        self.order().fence(item, flags, order, scope);
        if order != RELAXED {
            self.pixels.fence(item as usize..item as usize + 1, flags);
        }
        self.log(machine, item, site, Operation::Fence { flags, order, scope });
    }

    pub fn atomic(&mut self, machine: &Machine, site: u32, address: u64, order: u64, scope: u64, writes: bool) {
        let info = machine.run.code.access_site(site);
        let memory =
            if machine.local_addresses().contains(&address) { MemorySpace::Local } else { MemorySpace::Global };
        let item = machine.item().local;
        let event = AtomicEvent {
            item,
            at: (address, memory),
            order,
            scope: scope_of(scope),
            reads: info.mode.reads(),
            writes,
            is_opencl1: info.is_opencl1,
        };
        // The log tells by the epoch whether an access came before the write.
        if writes && self.log.keeps_more() {
            self.order().start_epoch();
        }
        self.order().atomic(event);
        let is_failed_exchange = info.is_compare_exchange && !writes;
        self.log(machine, item, site, Operation::Atomic { event, is_failed_exchange });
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
        if access.discarded.lanes != 0 {
            return self.check_partly_discarded(machine, reporter, access, event);
        }
        self.history.access(event, access.addresses(), &mut self.conflicts);
        if !self.history.reliances.is_empty() {
            self.report_reliances(machine, reporter, event, access.pointer);
        }
        if !self.conflicts.is_empty() {
            self.report_conflicts(machine, reporter, event, access.pointer);
        } else if access.is_pixel {
            self.pixels.check(machine, reporter, access, cause);
        }
    }

    /// Records an access, for a caller that reports nothing. Also true once the detector has reached its limit.
    #[inline(never)]
    pub fn has_conflict(&mut self, event: AccessEvent, addresses: Range<u64>) -> bool {
        self.history.access(event, addresses, &mut self.conflicts);
        !self.conflicts.is_empty() || self.history.has_overflowed
    }

    fn check_partly_discarded(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        read: MemoryAccess,
        event: AccessEvent,
    ) {
        let Discarded { mut lanes, lane_bytes, .. } = read.discarded;
        let lane_bytes = if lane_bytes == 0 { read.bytes } else { lane_bytes.into() };
        let Range { mut start, end } = read.addresses();
        while start < end {
            let (kind, count) = match lanes {
                0 => (AccessKind::READ, u32::MAX),
                _ if lanes & 1 == 0 => (AccessKind::READ, lanes.trailing_zeros()),
                _ => (AccessKind::DISCARDED_READ, lanes.trailing_ones()),
            };
            let run = start..end.min(start.saturating_add(lane_bytes.saturating_mul(count.into())));
            start = run.end;
            lanes = lanes.unbounded_shr(count);
            let event = AccessEvent { kind, ..event };
            self.history.access(event, run, &mut self.conflicts);
            if !self.history.reliances.is_empty() {
                self.report_reliances(machine, reporter, event, read.pointer);
            }
            if !self.conflicts.is_empty() {
                self.report_conflicts(machine, reporter, event, read.pointer);
            }
        }
    }

    fn separation(&self, machine: &Machine, race: &Race) -> Separation {
        if race.first.item.group != race.second.item.group {
            return Separation::Groups;
        }
        match self.barrier_between(machine, race) {
            _ if race.first.kind.is_atomic() && race.second.kind.is_atomic() => Separation::NarrowScope,
            Some((OrderFlaw::MissingFlag { .. }, site)) => Separation::BarrierWithoutFlag(site),
            Some(_) => Separation::NarrowScope,
            None => Separation::Nothing,
        }
    }

    /// Adds a race's pair to those of its finding, with the barriers that have come between them each time.
    fn note_pair(&self, machine: &Machine, race: &Race, summary: &mut Race) {
        let pair = RacingPair { sites: [race.first.site, race.second.site], separation: race.separation };
        let Separation::BarrierWithoutFlag(last) = race.separation else {
            summary.pairs.entry(pair).or_default();
            return;
        };
        let first_site = machine.run.code.site_of_sync_point(1);
        let is_between = |&site: &u32| self.barrier_epochs[(site - first_site) as usize] > race.epoch;
        let barriers = summary.pairs.entry(pair).or_insert_with(|| {
            let all = first_site..first_site + self.barrier_epochs.len() as u32;
            [last].into_iter().chain(all.filter(|&site| site != last)).collect()
        });
        barriers.retain(|site| *site == last || is_between(site));
    }

    fn report_reliances(&mut self, machine: &Machine, reporter: &mut Reporter, access: AccessEvent, pointer: Pointer) {
        self.relies_on_lockstep = true;
        for earlier in self.history.reliances.drain(..).filter(|_| machine.run.launch.options.strict) {
            let both = [(earlier.item, earlier.site, earlier.kind), (access.item, access.site, access.kind)];
            let [(first, earlier_cause), (second, own_cause)] = both.map(|(local, site, kind)| {
                let (site, cause) = self.symptom_sites.decode(site);
                (RacingAccess { item: WorkItem { group: machine.group, local }, site, kind }, cause)
            });
            let offset = earlier.word + u64::from(earlier.bytes.trailing_zeros()) - pointer.base;
            let reliance =
                Reliance { accesses: [first, second], object: pointer.object, offset, memory: access.memory };
            self.reliances.report(machine, reporter, reliance, own_cause.or(earlier_cause));
        }
    }

    /// The last barrier that both work-items have passed since the first access, and why it has not ordered them.
    fn barrier_between(&self, machine: &Machine, race: &Race) -> Option<Cause> {
        let [first, second] = [race.first.item, race.second.item];
        let [sub_group, other] = [first, second].map(|item| machine.run.info.sub_groups().of(item.local));
        let of_sub_group = self.last_sub_group_barriers.get(sub_group).filter(|_| sub_group == other);
        let barriers = self.last_barrier.iter().chain(of_sub_group.into_iter().flatten());
        let barrier = barriers.filter(|_| first.group == second.group).find(|barrier| barrier.epoch > race.epoch)?;
        let needed = if sub_group == other { MemoryScope::SubGroup } else { MemoryScope::WorkGroup };
        Some((barrier_flaw(barrier.flags, barrier.scope, race.memory, needed)?, barrier.site))
    }

    /// Adds the flaws of the synchronisation that seems meant to order a race.
    fn with_causes(&self, machine: &Machine, race: Race) -> Race {
        let Race { first, second, epoch, memory, .. } = race;
        let line_of = |access: RacingAccess| machine.run.line(machine.run.code.loc(access.site));
        let unordered = Unordered {
            first: first.item,
            epoch,
            second: second.item,
            memory,
            is_on_one_line: line_of(first) == line_of(second),
            first_writes: first.kind.writes(),
            layout: self.history.order.layout(),
            rules: self.history.order.rules(),
        };
        match self.barrier_between(machine, &race) {
            Some((OrderFlaw::MissingFlag { .. }, _)) => race,
            Some(cause) => Race { causes: vec![cause], ..race },
            None if first.kind.is_atomic() && second.kind.is_atomic() => race,
            None => Race { causes: self.log.causes(unordered), ..race },
        }
    }

    #[cold]
    fn report_conflicts(&mut self, machine: &Machine, reporter: &mut Reporter, access: AccessEvent, pointer: Pointer) {
        let (site, own_cause) = self.symptom_sites.decode(access.site);
        let second =
            RacingAccess { item: WorkItem { group: machine.group, local: access.item }, site, kind: access.kind };
        let mut conflicts = std::mem::take(&mut self.conflicts);
        for conflict in &conflicts {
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
                epoch: conflict.epoch,
                separation: Separation::Nothing,
                causes: Vec::new(),
                with_read: !between_writes,
                between_writes,
                between_groups: conflict.group != machine.group,
                same_value: false,
                is_used: ![first.kind, second.kind].contains(&AccessKind::DISCARDED_READ),
                pairs: BTreeMap::new(),
                advice: RaceAdvice::default(),
            };
            let race = Race { separation: self.separation(machine, &race), ..race };
            let may_be_harmless =
                first.kind == AccessKind::WRITE || lockstep::follows_own_write(machine, conflict, &conflicts);
            if second.kind == AccessKind::WRITE && may_be_harmless {
                let size = (conflict.bytes >> skipped).trailing_ones() as usize;
                let mut before = [0; 4];
                machine.data(pointer.object, address, size).read(&mut before[..size]);
                let kept = Kept::read(machine, second.site, second.item.local);
                let read_site = conflict.read_site;
                self.pending_writes.push(PendingWrite { race, cause, address, size, before, kept, read_site });
            } else {
                self.report_race(machine, reporter, race, cause, None);
            }
        }
        conflicts.clear();
        self.conflicts = conflicts;
    }

    #[inline]
    pub fn has_pending_writes(&self) -> bool {
        !self.pending_writes.is_empty()
    }

    #[cold]
    pub fn report_pending_writes(&mut self, machine: &Machine, reporter: &mut Reporter) {
        for pending in std::mem::take(&mut self.pending_writes) {
            let PendingWrite { race, cause, address, size, before, kept, read_site } = pending;
            let same_value = machine.data(race.object, address, size).iter().eq(before.into_iter().take(size));
            if lockstep::loses_update(machine, race.second.site) {
                self.report_race(machine, reporter, Race { with_read: true, ..race }, cause, Some(&kept));
            } else if let Some(read_site) = read_site.filter(|_| same_value) {
                let (site, read_cause) = self.symptom_sites.decode(read_site);
                let first = RacingAccess { site, kind: AccessKind::READ, ..race.first };
                let race = Race { first, with_read: true, between_writes: false, ..race };
                self.report_race(machine, reporter, race, cause.or(read_cause), Some(&kept));
            } else if !same_value || machine.run.launch.options.strict && race.between_writes {
                self.report_race(machine, reporter, Race { same_value, ..race }, cause, Some(&kept));
            }
        }
    }

    /// All races with the write on one line make one finding, and the harmless ones among them another.
    fn report_race(
        &self,
        machine: &Machine,
        reporter: &mut Reporter,
        race: Race,
        follows_from: Option<FindingId>,
        kept: Option<&Kept>,
    ) {
        let run = &machine.run;
        let Race { first, second, object, .. } = race;
        let loc_of = |access: RacingAccess| run.code.loc(access.site);
        let writes = [first, second].into_iter().filter(|access| access.kind.writes());
        let line = writes.map(|write| run.line(loc_of(write))).min().unwrap_or_default();
        let first_alias = run.arguments_aliasing(machine.object(object)).next();
        let subject =
            Subject { line, object: first_alias.or(Some(object)), variable: None, is_harmless: !race.is_used };
        let occurrence = Occurrence {
            follows_from,
            site: Some(second.site),
            ..Occurrence::new(Kind::DataRace, subject, loc_of(second), second.item)
        };
        let occurrence = occurrence.varying_by((first.kind, second.kind, first.item.group == second.item.group));
        let facts = || Facts::Race(self.with_causes(machine, race.clone()).into());
        let id = reporter.add_late(machine, occurrence, kept, facts);
        // A read that comes too early finds memory uninitialised.
        if race.with_read
            && race.is_used
            && machine.object(object).region().is_none_or(|region| !region.allocation.is_all_written())
        {
            let address = machine.descriptor(object).base + race.offset;
            reporter.may_explain_uninit(machine, id, address..address + 1);
        }
        let Facts::Race(example) = &mut reporter.summary_of(id).facts else { return };
        self.note_pair(machine, &race, example);
        example.include(&race);
        let shown = run.line(loc_of(example.first));
        for loc in [first, second].map(loc_of).into_iter().filter(|&loc| run.line(loc) != shown) {
            reporter.also_at(run, id, loc);
        }
    }
}
