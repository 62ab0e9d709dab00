//! One thread's checks of what speculative code cannot check inline.

use std::ops::Range;
use std::sync::Arc;

use clsan_ir::ExecutionScope;
use clsan_ir::abi::origin::COMPUTED;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, MemoryScope, ordered_by_barrier};
use clsan_passes::bounds::fits;
use clsan_passes::{Mode, TrackingFlags};

use super::exact::ExactRaces;
use super::plan::{Plan, RaceShadow, TrackedAllocation};
use super::precision::PossibleRace;
use super::race_shadows::{Granularity, LocalCells, ThreadCells, WriteBitmap};
use super::threads::SharedRunState;
use crate::exec::{
    Aborted, AccessRequest, Addresses, AsyncCopy, Elements, Event, HookResult, LaneAccess, Machine, Monitor, Pointer,
    RunContext, UninitStore, Violation, abort_if,
};
use crate::memory::RegionKind;
use crate::races::filter::CellEncoding;
use crate::races::{AccessKind, MemorySpace};

/// One thread's race shadows, by [`TrackedAllocation::number`].
type Shadows<T> = Vec<Option<(Arc<TrackedAllocation>, T)>>;

/// This thread's shadow of an allocation, which is made at its first use.
#[inline(always)]
fn own_shadow<'s, T>(
    shadows: &'s mut Shadows<T>,
    tracked: &Arc<TrackedAllocation>,
    make: impl FnOnce(usize) -> T,
) -> &'s mut T {
    if shadows.len() <= tracked.number {
        shadows.resize_with(tracked.number + 1, || None);
    }
    &mut shadows[tracked.number].get_or_insert_with(|| (tracked.clone(), make(tracked.allocation.size()))).1
}

/// Counts of the barriers that have fenced each memory.
#[derive(Clone, Copy, Default)]
struct Epochs {
    /// In all of this thread's groups, so that a new group need not clear the cells.
    local: u32,
    /// In the running group.
    global: u32,
}

pub struct SpeculativeMonitor<'a> {
    shared: &'a SharedRunState<'a>,
    plan: &'a Plan,
    /// By object.
    tracked: Vec<Option<Arc<TrackedAllocation>>>,
    write_bitmaps: Shadows<WriteBitmap>,
    thread_cells: Shadows<ThreadCells>,
    local_cells: Option<(LocalCells, CellEncoding)>,
    exact: Option<Box<ExactRaces>>,
    epochs: Epochs,
    started_groups: u64,
    /// Whether the abort should end the whole run, and not only its group.
    pub(super) is_fatal: bool,
}

impl Monitor for SpeculativeMonitor<'_> {
    fn start_group(&mut self, machine: &mut Machine) {
        self.epochs.global = 0;
        self.next_local_epoch();
        self.started_groups += 1;
        if self.started_groups == 2 {
            for object in self.plan.strategy.alike_in_groups.ones() {
                let descriptor = machine.objects.descriptor_mut(object);
                descriptor.tracked_reads = 0;
                descriptor.tracked_writes = 0;
            }
            let is_all_checked = self.plan.may_conflict.is_subset(&self.plan.strategy.alike_in_groups);
            self.exact.take_if(|_| is_all_checked && !self.plan.strategy.precision.exact_in_global);
        }
        self.exact.iter_mut().for_each(|exact| exact.start_group(machine));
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
            let if_found_by_address = TrackingFlags { reads: has_shadow, ..TrackingFlags::ALL };
            let flags = self.plan.tracking.get(index).unwrap_or(&if_found_by_address);
            let descriptor = machine.objects.descriptor_mut(index);
            descriptor.tracked_reads = (flags.reads || may_conflict).into();
            descriptor.tracked_writes = (flags.writes || may_conflict).into();
            self.tracked.push(tracked);
        }
    }

    #[inline(always)]
    fn track(&mut self, machine: &Machine, site: u32, object: usize, access: LaneAccess) -> HookResult {
        self.track_access(machine, object, machine.run.code.access_kind(site), access)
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

    fn poll(&mut self, machine: &Machine, site: u32) -> HookResult {
        self.shared.check_deadline(machine, Some(site))
    }

    fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope) {
        if let Some(exact) = &mut self.exact {
            exact.barrier(machine, id, items, flags, scope);
        }
        let flags = if machine.scope_of(id) == ExecutionScope::WorkGroup { flags } else { 0 };
        let flags = ordered_by_barrier(flags, scope, MemoryScope::WorkGroup, machine.run.info.has_one_memory_order());
        if flags & FENCE_LOCAL != 0 {
            self.next_local_epoch();
        }
        if flags & FENCE_GLOBAL != 0 {
            self.epochs.global = self.epochs.global.saturating_add(1);
        }
    }

    fn event(&mut self, machine: &mut Machine, event: Event) {
        if let Some(exact) = &mut self.exact {
            exact.event(machine, event);
        }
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
        let bindings = run.bindings;
        let precision = plan.strategy.precision;
        let is_exact = precision.exact_in_global || precision.exact_in_local && !plan.may_conflict.is_clear();
        let conflicting = plan.may_conflict.ones().map(|index| &bindings.objects[index]);
        let splits_words = conflicting.filter(|object| object.is_local()).map(|object| object.usage.splits_words).max();
        let new_cells = |splits| {
            LocalCells::new(bindings.local_bytes as usize, Granularity::new(splits), precision.compares_stores)
        };
        let cells = splits_words.map(new_cells);
        Self {
            shared,
            plan,
            tracked: Vec::new(),
            write_bitmaps: Vec::new(),
            thread_cells: Vec::new(),
            local_cells: cells.zip(CellEncoding::new(1, plan.ids_per_group)),
            exact: is_exact.then(|| ExactRaces::new(run).into()),
            epochs: Epochs::default(),
            started_groups: 0,
            is_fatal: false,
        }
    }

    fn next_local_epoch(&mut self) {
        let Some((cells, encoding)) = &mut self.local_cells else { return };
        self.epochs.local += 1;
        if self.epochs.local > encoding.max_epoch() {
            cells.clear();
            self.epochs.local = 0;
        }
    }

    #[inline(always)]
    fn track_access(&mut self, machine: &Machine, object: usize, kind: AccessKind, access: LaneAccess) -> HookResult {
        check_copies_in_flight(machine, kind.writes(), access)?;
        if self.check_races(machine, object, machine.context.item as u32, self.epochs, kind, access).is_err() {
            let race = match self.tracked[object].as_ref().map(|tracked| &tracked.races) {
                None => PossibleRace::Local(kind),
                Some(RaceShadow::WriteBitmaps(..)) => PossibleRace::RepeatedWrite,
                Some(_) => PossibleRace::Global(kind),
            };
            return Err(self.abort_for(&machine.run, race));
        }
        self.prepare_memory(object, kind.writes(), access)
    }

    #[cold]
    fn abort_for(&mut self, run: &RunContext, race: PossibleRace) -> Aborted {
        let precision = self.plan.strategy.precision;
        if let Some(refinement) = precision.refined(&run.prepared.usage, &run.launch.options, race) {
            self.shared.suggest(refinement);
            self.is_fatal = true;
        }
        Aborted
    }

    /// An asynchronous copy conflicts with all that work-items have done in this epoch, as a write would. Its mark then
    /// moves to the previous epoch, since they may all use the memory after the wait.
    fn track_copy(&mut self, machine: &Machine, object: usize, writes: bool, access: LaneAccess) -> HookResult {
        let descriptor = machine.descriptor(object);
        if descriptor.tracked_reads | descriptor.tracked_writes == 0 {
            return Ok(());
        }
        let copy_id = self.plan.ids_per_group as u32 - 1;
        check_copies_in_flight(machine, writes, access)?;
        self.check_races(machine, object, copy_id, self.epochs, AccessKind::WRITE, access)?;
        if !self.tracked[object].as_ref().is_some_and(|tracked| matches!(tracked.races, RaceShadow::WriteBitmaps(..))) {
            let previous =
                Epochs { local: self.epochs.local.wrapping_sub(1), global: self.epochs.global.wrapping_sub(1) };
            self.check_races(machine, object, copy_id, previous, AccessKind::WRITE, access)?;
        }
        self.prepare_memory(object, writes, access)
    }

    fn copy_bytes(&mut self, machine: &Machine, to: Pointer, from: Pointer, bytes: u64) -> HookResult {
        self.track_copy(machine, from.object, false, LaneAccess::scalar(&from.address, bytes, true))?;
        self.track_copy(machine, to.object, true, LaneAccess::scalar(&to.address, bytes, true))?;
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

    /// `item` is the work-item of lane 0.
    #[inline(always)]
    fn check_races(
        &mut self,
        machine: &Machine,
        object: usize,
        item: u32,
        epochs: Epochs,
        kind: AccessKind,
        access: LaneAccess,
    ) -> HookResult {
        let Some(tracked) = &self.tracked[object] else {
            if self.plan.strategy.precision.exact_in_local && machine.object(object).is_local() {
                return self.exact.as_mut().ok_or(Aborted)?.access(item, kind, MemorySpace::Local, access);
            }
            let (cells, encoding) =
                self.local_cells.as_mut().filter(|_| machine.object(object).is_local()).ok_or(Aborted)?;
            let first = encoding.mark(0, epochs.local, item, kind);
            return cells.mark(access, machine.local_addresses().start, *encoding, first);
        };
        let start = tracked.allocation.as_ptr() as u64;
        let first = |encoding: &CellEncoding| encoding.mark(machine.group, epochs.global, item, kind);
        match &tracked.races {
            RaceShadow::None => Ok(()),
            RaceShadow::Exact => {
                abort_if(machine.object(object).region().is_some_and(|region| region.kind == RegionKind::Image))?;
                self.exact.as_mut().ok_or(Aborted)?.access(item, kind, MemorySpace::Global, access)
            }
            RaceShadow::SharedCells(cells, encoding) => cells.mark_shared(access, start, *encoding, first(encoding)),
            RaceShadow::ThreadCells { granularity, encoding, blocks_left, .. } => {
                let new_cells =
                    |bytes| ThreadCells::new(bytes, *granularity, self.plan.strategy.precision.compares_stores);
                let cells = own_shadow(&mut self.thread_cells, tracked, new_cells);
                cells.mark(access, start, *encoding, first(encoding), blocks_left)
            }
            RaceShadow::WriteBitmaps(granularity, _) => {
                // Scattered stores miss the cache. Without this they would do so one by one, between the bitmap's stores.
                access.addresses.iter().for_each(|&address| clsan_os::arch::prefetch_for_write(address));
                own_shadow(&mut self.write_bitmaps, tracked, |bytes| WriteBitmap::new(bytes, *granularity))
                    .add(access, start)
            }
        }
    }

    /// Saves what is about to be overwritten, and prepares its shadow.
    #[inline(always)]
    fn prepare_memory(&self, object: usize, writes: bool, access: LaneAccess) -> HookResult {
        let flags = self.plan.tracking.get(object).unwrap_or(&TrackingFlags::ALL);
        let is_needed = if writes { flags.writes } else { flags.reads };
        let Some(tracked) = self.tracked[object].as_ref().filter(|_| is_needed) else { return Ok(()) };
        access.each(tracked.allocation.as_ptr() as u64, |_, range| {
            tracked.undo.iter().filter(|_| writes).for_each(|undo| undo.save(range.clone()));
            if tracked.has_shadow {
                tracked.allocation.prepare_shadow(range, access.poisons && writes);
            }
            Ok(())
        })
    }

    /// Compares this thread's accesses with those of the threads that have finished.
    pub(super) fn finish(mut self, run: &RunContext) -> HookResult {
        self.exact.iter().try_for_each(|exact| exact.verdict())?;
        self.merge_shadows().map_err(|race| self.abort_for(run, race))
    }

    fn merge_shadows(&mut self) -> Result<(), PossibleRace> {
        for (tracked, mut cells) in self.thread_cells.drain(..).flatten() {
            let RaceShadow::ThreadCells { finished, encoding, .. } = &tracked.races else { continue };
            let races_by_itself = cells.flush(*encoding).is_err();
            let mut finished = finished.lock();
            if races_by_itself || finished.iter().any(|other| other.conflicts_with(&cells)) {
                return Err(PossibleRace::Global(AccessKind::WRITE));
            }
            finished.push(cells);
        }
        for (tracked, bitmap) in self.write_bitmaps.drain(..).flatten() {
            let RaceShadow::WriteBitmaps(_, merged) = &tracked.races else { continue };
            match &mut *merged.lock() {
                Some(merged) => merged.merge(&bitmap).map_err(|_| PossibleRace::RepeatedWrite)?,
                none => *none = Some(bitmap),
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn check_copies_in_flight(machine: &Machine, writes: bool, access: LaneAccess) -> HookResult {
    machine.copies_in_flight.iter().try_for_each(|copy| {
        access.each(0, |_, range| abort_if(copy.conflict_with(range.start as u64..range.end as u64, writes).is_some()))
    })
}
