//! One thread's checks of what speculative code cannot check inline.

use std::ops::Range;
use std::sync::Arc;

use clsan_ir::abi::origin::COMPUTED;
use clsan_ir::memory_model::MemoryScope;
use clsan_passes::bounds::fits;
use clsan_passes::{Mode, TrackingFlags};

use super::plan::{Plan, RaceShadow, TrackedAllocation};
use super::precision::{PossibleRace, Precision};
use super::races::{Accessor, ThreadRaces};
use super::store_buffer::StoreBuffer;
use super::threads::SharedRunState;
use crate::exec::{
    Aborted, AccessRequest, Addresses, AsyncCopy, Elements, Event, Footprint, HookResult, LaneAccess, Machine, Monitor,
    Pointer, RunContext, UninitStore, Violation, abort_if,
};
use crate::memory::RegionKind;
use crate::races::AccessKind;

pub struct SpeculativeMonitor<'a> {
    shared: &'a SharedRunState<'a>,
    plan: &'a Plan,
    /// By object.
    tracked: Vec<Option<Arc<TrackedAllocation>>>,
    pub(super) races: ThreadRaces<'a>,
    /// By object.
    store_buffers: Vec<Option<StoreBuffer>>,
    /// `None` unless the caller has asked for it.
    footprint: Option<Footprint>,
    started_groups: u64,
    /// Whether the abort should end the whole run, and not only its group.
    pub(super) is_fatal: bool,
}

impl Monitor for SpeculativeMonitor<'_> {
    fn start_group(&mut self, machine: &mut Machine) {
        self.started_groups += 1;
        if self.started_groups == 2 {
            for object in self.plan.strategy.amplified.alike_in_groups.ones() {
                let descriptor = machine.objects.descriptor_mut(object);
                descriptor.tracked_reads = 0;
                descriptor.tracked_writes = 0;
            }
            if self.plan.may_conflict.is_subset(&self.plan.strategy.amplified.alike_in_groups) {
                self.races.forget_local_memory();
            }
        }
        self.races.start_group(machine);
    }

    #[inline]
    fn register_objects(&mut self, machine: &mut Machine) {
        for index in self.tracked.len()..machine.objects.bound.len() {
            let object = machine.object(index);
            let tracked = self.plan.tracked_for(object);
            let may_conflict = match &tracked {
                Some(tracked) => object.may_race() && !matches!(tracked.races, RaceShadow::None),
                None => index >= self.plan.tracking.len() || self.plan.may_conflict[index],
            };
            let has_shadow = tracked.as_ref().is_some_and(|tracked| tracked.has_shadow);
            let if_found_by_address =
                TrackingFlags { reads: has_shadow || self.footprint.is_some(), ..TrackingFlags::ALL };
            let flags = self.plan.tracking.get(index).unwrap_or(&if_found_by_address);
            let descriptor = machine.objects.descriptor_mut(index);
            descriptor.tracked_reads = (flags.reads || may_conflict).into();
            descriptor.tracked_writes = (flags.writes || may_conflict).into();
            let buffer = flags.buffers_stores.then(StoreBuffer::new);
            descriptor.store_buffer = buffer.as_ref().map_or(0, StoreBuffer::address);
            self.store_buffers.push(buffer);
            self.tracked.push(tracked);
        }
    }

    #[inline(always)]
    fn track(&mut self, machine: &Machine, site: u32, object: usize, access: LaneAccess) -> HookResult {
        self.track_access(machine, object, machine.run.code.access_kind(site), access)
    }

    fn flush_stores(&mut self, machine: &Machine, object: usize) -> HookResult {
        let (Some(tracked), Some(buffer)) = (&self.tracked[object], &mut self.store_buffers[object]) else {
            return Ok(());
        };
        let result = self.races.check_buffered(tracked, machine.descriptor(object).base, buffer);
        result.map_err(|Aborted| self.abort_for(&machine.run, PossibleRace::RepeatedWrite))
    }

    fn access_pixel(&mut self, machine: &Machine, mode: Mode, request: AccessRequest) -> HookResult<bool> {
        let AccessRequest { pointer: pixel, bytes, poisons, .. } = request;
        let descriptor = machine.descriptor(pixel.object);
        let (kind, accessible, tracking) = match mode.writes() {
            true => (AccessKind::WRITE, descriptor.writable, descriptor.tracked_writes),
            false => (AccessKind::READ, descriptor.readable, descriptor.tracked_reads),
        };
        abort_if(accessible == 0)?;
        if tracking != 0 {
            self.track_access(machine, pixel.object, kind, LaneAccess::scalar(&pixel.address, bytes, poisons))?;
        }
        Ok(true)
    }

    /// In device memory, allows only a plain copy to bytes whose shadow is in use.
    fn stored_uninit(&mut self, machine: &Machine, store: UninitStore, to: Addresses) -> HookResult {
        let Some(region) = machine.object(store.object).region() else { return Ok(()) };
        let tracked = self.tracked[store.object].as_ref().ok_or(Aborted)?;
        let start = (to.data - tracked.allocation.as_ptr() as u64) as usize;
        let uses_shadow =
            tracked.has_shadow && region.kind != RegionKind::Image && !tracked.allocation.is_written(start..start + 1);
        abort_if(store.origin & COMPUTED != 0 || !uses_shadow || machine.run.launch.addresses.is_stale(0..u64::MAX))
    }

    fn await_turn(&mut self, machine: &Machine) -> HookResult {
        self.races.await_turn(machine)
    }

    fn poll(&mut self, machine: &Machine, site: u32) -> HookResult {
        self.shared.check_deadline(machine, Some(site))
    }

    fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope) {
        self.races.barrier(machine, id, items, flags, scope);
    }

    fn event(&mut self, machine: &mut Machine, event: Event) {
        self.races.event(machine, event);
    }

    /// A launch ends at a hang or a trap, so the groups after that one must not run.
    fn violation(&mut self, _: &Machine, violation: Violation) -> HookResult {
        use Violation::{Livelock, Spin, Trap, Unsupported};
        self.is_fatal = matches!(violation, Spin { .. } | Livelock { .. } | Trap { .. } | Unsupported { .. });
        Err(Aborted)
    }

    fn copy(&mut self, machine: &mut Machine, AsyncCopy { target, source, .. }: AsyncCopy) -> HookResult {
        let Elements { count, size, .. } = target;
        let Some(last) = count.checked_sub(1) else { return Ok(()) };
        let is_inside =
            |end: Elements, limit| fits(end.first.offset(), end.step.saturating_mul(last).saturating_add(size), limit);
        abort_if(!is_inside(target, machine.descriptor(target.first.object).writable))?;
        abort_if(!is_inside(source, machine.descriptor(source.first.object).readable))?;
        let is_contiguous = target.step == size && source.step == size;
        let (runs, bytes) = if is_contiguous { (1, count * size) } else { (count, size) };
        (0..runs).try_for_each(|run| self.copy_bytes(machine, target.get(run), source.get(run), bytes))
    }
}

impl<'a> SpeculativeMonitor<'a> {
    pub(super) fn new(shared: &'a SharedRunState<'a>, plan: &'a Plan, run: &RunContext) -> Self {
        Self {
            shared,
            plan,
            tracked: Vec::new(),
            store_buffers: Vec::new(),
            races: ThreadRaces::new(plan, run, shared.turns.as_ref().map(|turns| turns.join()), &shared.stopping),
            footprint: Footprint::if_requested(run.launch),
            started_groups: 0,
            is_fatal: false,
        }
    }

    #[inline(always)]
    fn track_access(&mut self, machine: &Machine, object: usize, kind: AccessKind, access: LaneAccess) -> HookResult {
        check_copies_in_flight(machine, kind.writes(), access)?;
        let by = Accessor { item: machine.context.item as u32, object, tracked: self.tracked[object].as_ref() };
        if let Err(race) = self.races.check(machine, by, kind, access) {
            return Err(self.abort_for(&machine.run, race));
        }
        self.prepare_memory(machine, object, kind, access)
    }

    #[cold]
    fn abort_for(&mut self, run: &RunContext, race: PossibleRace) -> Aborted {
        self.suggest(self.plan.strategy.precision.refined(&run.prepared.usage, &run.launch.options, race));
        Aborted
    }

    pub(super) fn suggest(&mut self, refinement: Option<Precision>) {
        if let Some(refinement) = refinement {
            self.shared.suggest(refinement);
            self.is_fatal = true;
        }
    }

    fn track_copy(&mut self, machine: &Machine, object: usize, kind: AccessKind, access: LaneAccess) -> HookResult {
        let descriptor = machine.descriptor(object);
        if descriptor.tracked_reads | descriptor.tracked_writes == 0 {
            return Ok(());
        }
        check_copies_in_flight(machine, kind.writes(), access)?;
        let by = Accessor { item: self.plan.ids_per_group as u32 - 1, object, tracked: self.tracked[object].as_ref() };
        self.races.check_copy(machine, by, access)?;
        self.prepare_memory(machine, object, kind, access)
    }

    fn copy_bytes(&mut self, machine: &Machine, to: Pointer, from: Pointer, bytes: u64) -> HookResult {
        self.track_copy(machine, from.object, AccessKind::READ, LaneAccess::scalar(&from.address, bytes, true))?;
        self.track_copy(machine, to.object, AccessKind::WRITE, LaneAccess::scalar(&to.address, bytes, true))?;
        let size = bytes as usize;
        machine.data(to.object, to.address, size).copy_from(machine.data(from.object, from.address, size));
        if machine.run.code.variant.uninit {
            let shadow = machine.shadow(from.object, from.address, size);
            if self.tracked[to.object].as_ref().is_some_and(|tracked| !tracked.has_shadow) {
                return abort_if(!shadow.is_zero());
            }
            machine.shadow(to.object, to.address, size).copy_from(shadow);
        }
        Ok(())
    }

    /// Records the bytes, saves what is about to be overwritten, and prepares its shadow.
    #[inline(always)]
    fn prepare_memory(&mut self, machine: &Machine, object: usize, kind: AccessKind, access: LaneAccess) -> HookResult {
        let writes = kind.writes();
        let flags = self.plan.tracking.get(object).unwrap_or(&TrackingFlags::ALL);
        let is_needed = if writes { flags.writes } else { flags.reads };
        let Some(tracked) = self.tracked[object].as_ref().filter(|_| is_needed) else { return Ok(()) };
        let region = machine.object(object).region().ok_or(Aborted)?;
        let poisons = access.poisons && writes;
        let undo = tracked.undo.as_ref().filter(|_| writes);
        let mut record = self.footprint.as_mut().map(|it| it.recorder(object, region, writes, kind.is_device_atomic()));
        access.each_run(tracked.allocation.as_ptr() as u64, |range| {
            record.iter_mut().for_each(|record| record(range.clone()));
            undo.iter().for_each(|undo| undo.save(range.clone()));
            if tracked.has_shadow {
                tracked.allocation.prepare_shadow(range, poisons);
            }
        });
        Ok(())
    }

    /// Hands over what this thread has seen.
    pub(super) fn finish(mut self, machine: &Machine) -> HookResult {
        (0..self.store_buffers.len()).try_for_each(|object| self.flush_stores(machine, object))?;
        self.races.finish().map_err(|race| self.abort_for(&machine.run, race))?;
        self.shared.footprints.lock().extend(self.footprint);
        Ok(())
    }
}

#[inline(always)]
fn check_copies_in_flight(machine: &Machine, writes: bool, access: LaneAccess) -> HookResult {
    machine.copies_in_flight.iter().try_for_each(|copy| {
        access.each(0, |_, range| abort_if(copy.conflict_with(range.start as u64..range.end as u64, writes).is_some()))
    })
}
