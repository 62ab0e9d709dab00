//! One thread's race checks in speculative code: gives each access to the shadow that the plan has chosen for it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clsan_ir::ExecutionScope;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, MemoryScope, ordered_by_barrier};

use super::exact::ExactRaces;
use super::plan::{Plan, RaceShadow, TrackedAllocation};
use super::precision::PossibleRace;
use super::race_shadows::{Granularity, LocalCells, ThreadCells};
use super::store_buffer::StoreBuffer;
use super::turns::Seat;
use super::write_only::{StoreLog, WriteBitmap};
use crate::exec::{Aborted, Event, HookResult, LaneAccess, Machine, RunContext, abort_if};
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

/// Who makes an access, and to which object.
#[derive(Clone, Copy)]
pub struct Accessor<'t> {
    /// The work-item of lane 0.
    pub item: u32,
    pub object: usize,
    /// `None` outside device memory.
    pub tracked: Option<&'t Arc<TrackedAllocation>>,
}

pub struct ThreadRaces<'a> {
    plan: &'a Plan,
    stopping: &'a AtomicBool,
    write_bitmaps: Shadows<WriteBitmap>,
    store_logs: Shadows<StoreLog>,
    thread_cells: Shadows<ThreadCells>,
    local_cells: Option<(LocalCells, CellEncoding)>,
    /// The thread's own for local memory, or the launch's during a turn.
    exact: Option<Box<ExactRaces>>,
    /// Set if groups take turns.
    seat: Option<Seat<'a>>,
    epochs: Epochs,
}

impl<'a> ThreadRaces<'a> {
    pub fn new(plan: &'a Plan, run: &RunContext, seat: Option<Seat<'a>>, stopping: &'a AtomicBool) -> Self {
        let bindings = run.bindings;
        let precision = plan.strategy.precision;
        let is_exact = precision.exact_in_local && !plan.may_conflict.is_clear();
        let conflicting = plan.may_conflict.ones().map(|index| &bindings.objects[index]);
        let splits_words = conflicting.filter(|object| object.is_local()).map(|object| object.usage.splits_words).max();
        let new_cells = |splits| {
            LocalCells::new(bindings.local_bytes as usize, Granularity::new(splits), precision.compares_stores)
        };
        Self {
            plan,
            stopping,
            write_bitmaps: Vec::new(),
            store_logs: Vec::new(),
            thread_cells: Vec::new(),
            local_cells: splits_words.map(new_cells).zip(CellEncoding::new(1, plan.ids_per_group)),
            exact: is_exact.then(|| ExactRaces::new(run).into()),
            seat,
            epochs: Epochs::default(),
        }
    }

    pub fn start_group(&mut self, machine: &Machine) {
        self.epochs.global = 0;
        self.next_local_epoch();
        self.end_turn();
        self.seat.iter().for_each(|seat| seat.start_group(machine.group));
        self.exact.iter_mut().for_each(|exact| exact.start_group(machine));
    }

    /// Local memory needs no more checks.
    pub fn forget_local_memory(&mut self) {
        self.exact.take_if(|_| self.seat.is_none());
    }

    /// The barriers and fences before a turn order nothing that the detector sees, so it does without them.
    #[inline(never)]
    pub fn await_turn(&mut self, machine: &Machine) -> HookResult {
        let (Some(seat), None) = (&mut self.seat, &self.exact) else { return Ok(()) };
        seat.wait(machine.group, self.stopping)?;
        let detector = seat.turns.detector.lock().take().unwrap_or_else(|| ExactRaces::new(&machine.run).into());
        self.exact.insert(detector).start_group(machine);
        Ok(())
    }

    fn end_turn(&mut self) {
        if let (Some(seat), Some(_)) = (&self.seat, &self.exact) {
            *seat.turns.detector.lock() = self.exact.take();
        }
    }

    pub fn should_leave(&self) -> bool {
        self.seat.as_ref().is_some_and(Seat::should_leave)
    }

    pub fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope) {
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

    pub fn event(&mut self, machine: &Machine, event: Event) {
        if let Some(exact) = &mut self.exact {
            exact.event(machine, event);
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
    pub fn check(
        &mut self,
        machine: &Machine,
        by: Accessor,
        kind: AccessKind,
        access: LaneAccess,
    ) -> Result<(), PossibleRace> {
        self.mark(machine, by, self.epochs, kind, access).map_err(|Aborted| match by.tracked {
            None => PossibleRace::Local(kind),
            Some(tracked) if tracked.races.is_write_only() => PossibleRace::RepeatedWrite,
            Some(_) => PossibleRace::Global(kind),
        })
    }

    /// An asynchronous copy conflicts with all that work-items have done in this epoch, as a write would. Its mark then
    /// moves to the previous epoch, since they may all use the memory after the wait.
    pub fn check_copy(&mut self, machine: &Machine, by: Accessor, access: LaneAccess) -> HookResult {
        self.mark(machine, by, self.epochs, AccessKind::WRITE, access)?;
        if by.tracked.is_some_and(|tracked| tracked.races.is_write_only()) {
            return Ok(());
        }
        let previous = Epochs { local: self.epochs.local.wrapping_sub(1), global: self.epochs.global.wrapping_sub(1) };
        self.mark(machine, by, previous, AccessKind::WRITE, access)
    }

    #[inline(always)]
    fn mark(
        &mut self,
        machine: &Machine,
        by: Accessor,
        epochs: Epochs,
        kind: AccessKind,
        access: LaneAccess,
    ) -> HookResult {
        let Accessor { item, object, tracked } = by;
        let precision = self.plan.strategy.precision;
        let Some(tracked) = tracked else {
            abort_if(!machine.object(object).is_local())?;
            if precision.exact_in_local {
                return self.exact.as_mut().ok_or(Aborted)?.access(item, kind, MemorySpace::Local, access);
            }
            let (cells, encoding) = self.local_cells.as_mut().ok_or(Aborted)?;
            let first = encoding.mark(0, epochs.local, item, kind);
            return cells.mark(access, machine.local_addresses().start, *encoding, first);
        };
        let start = tracked.allocation.as_ptr() as u64;
        let first = |encoding: &CellEncoding| encoding.mark(machine.group, epochs.global, item, kind);
        match &tracked.races {
            RaceShadow::None => Ok(()),
            RaceShadow::Exact => {
                abort_if(machine.object(object).region().is_some_and(|region| region.kind == RegionKind::Image))?;
                self.await_turn(machine)?;
                self.exact.as_mut().ok_or(Aborted)?.access(item, kind, MemorySpace::Global, access)
            }
            RaceShadow::SharedCells(cells, encoding) => cells.mark_shared(access, start, *encoding, first(encoding)),
            RaceShadow::ThreadCells { granularity, encoding, blocks_left, .. } => {
                let new_cells = |bytes| ThreadCells::new(bytes, *granularity, precision.compares_stores);
                let cells = own_shadow(&mut self.thread_cells, tracked, new_cells);
                cells.mark(access, start, *encoding, first(encoding), blocks_left)
            }
            RaceShadow::WriteBitmaps(granularity, _) => self.write_bitmap(tracked, *granularity).add(access, start),
            RaceShadow::StoreLogs(granularity, _) => self.store_log(tracked, *granularity).add(access, start),
        }
    }

    #[inline(always)]
    fn write_bitmap(&mut self, tracked: &Arc<TrackedAllocation>, granularity: Granularity) -> &mut WriteBitmap {
        own_shadow(&mut self.write_bitmaps, tracked, |bytes| WriteBitmap::new(bytes, granularity))
    }

    #[inline(always)]
    fn store_log(&mut self, tracked: &Arc<TrackedAllocation>, granularity: Granularity) -> &mut StoreLog {
        own_shadow(&mut self.store_logs, tracked, |bytes| StoreLog::new(bytes, granularity))
    }

    /// Checks the stores to the object at `base`, and empties their buffer.
    #[inline(never)]
    pub fn check_buffered(
        &mut self,
        tracked: &Arc<TrackedAllocation>,
        base: u64,
        buffer: &mut StoreBuffer,
    ) -> HookResult {
        let start = tracked.allocation.as_ptr() as u64;
        match tracked.races {
            RaceShadow::WriteBitmaps(granularity, _) => {
                let bitmap = self.write_bitmap(tracked, granularity);
                buffer.drain(base, |store| bitmap.add(store, start))
            }
            RaceShadow::StoreLogs(granularity, _) => {
                let log = self.store_log(tracked, granularity);
                buffer.drain(base, |store| log.add(store, start))
            }
            _ => {
                buffer.clear();
                Ok(())
            }
        }
    }

    /// Ends the thread's turns, and compares its accesses with those of the threads that have finished.
    pub fn finish(&mut self) -> Result<(), PossibleRace> {
        self.end_turn();
        self.seat.take().into_iter().for_each(Seat::leave);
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
                Some(merged) => merged.merge(&bitmap).map_err(|Aborted| PossibleRace::RepeatedWrite)?,
                none => *none = Some(bitmap),
            }
        }
        for (tracked, log) in self.store_logs.drain(..).flatten() {
            let RaceShadow::StoreLogs(_, finished) = &tracked.races else { continue };
            finished.lock().push(log);
        }
        Ok(())
    }
}
