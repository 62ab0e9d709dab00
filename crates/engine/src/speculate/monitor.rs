//! One thread's checks of what speculative code cannot check inline.

use std::ops::Range;
use std::sync::Arc;

use clsan_ir::ExecutionScope;
use clsan_ir::abi::origin::COMPUTED;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL};
use clsan_passes::{Mode, SiteKind, TrackingFlags};

use super::plan::{Plan, RaceShadow, TrackedAllocation};
use super::race_shadows::{Cells, Granularity, ThreadCells, WriteBitmap};
use super::{SharedRunState, copies};
use crate::exec::{
    Aborted, AccessRequest, Addresses, AsyncCopy, Bindings, HookResult, LaneAccess, Machine, Monitor, SpinDetector,
    UninitStore, abort_if,
};
use crate::memory::RegionKind;
use crate::races::AccessKind;
use crate::races::filter::CellEncoding;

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
    shared: &'a SharedRunState,
    pub(super) plan: &'a Plan,
    spin: SpinDetector,
    /// By object.
    tracked: Vec<Option<Arc<TrackedAllocation>>>,
    write_bitmaps: Shadows<WriteBitmap>,
    thread_cells: Shadows<ThreadCells>,
    local_cells: Option<(Cells, CellEncoding)>,
    epochs: Epochs,
    pub(super) in_flight: Vec<AsyncCopy>,
    /// How many events the group's copies have returned.
    pub(super) events: u64,
}

impl Monitor for SpeculativeMonitor<'_> {
    fn start_group(&mut self, _: &mut Machine) {
        self.epochs.global = 0;
        self.events = 0;
        self.next_local_epoch();
    }

    fn end_group(&mut self, _: &Machine) -> HookResult {
        abort_if(!self.in_flight.is_empty())
    }

    #[inline]
    fn register_objects(&mut self, machine: &mut Machine) {
        for index in self.tracked.len()..machine.objects.bound.len() {
            let object = machine.object(index);
            let tracked = self.plan.tracked_for(object);
            let may_conflict = match &tracked {
                Some(tracked) => object.may_race() && !matches!(tracked.races, RaceShadow::None),
                None => index >= self.plan.may_conflict.len() || self.plan.may_conflict[index],
            };
            let has_shadow = tracked.as_ref().is_some_and(|tracked| tracked.has_shadow);
            let flags = self
                .plan
                .tracking
                .get(index)
                .copied()
                .unwrap_or(TrackingFlags { reads: has_shadow, ..TrackingFlags::ALL });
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
        abort_if(store.origin & COMPUTED != 0 || !uses_shadow)
    }

    fn poll(&mut self, machine: &Machine, site: u32, state: u64) -> HookResult {
        let has_state = matches!(machine.run.code.site(site).kind, SiteKind::Loop { has_state: true, .. });
        abort_if(has_state && self.spin.is_stuck(machine, site, state))?;
        self.shared.check_deadline(machine, Some(site))
    }

    fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>) -> HookResult {
        let point = machine.sync_point(id);
        abort_if(machine.first_with_other_flags(point, items.clone()).is_some())?;
        let is_whole_group = machine.scope_of(id) == ExecutionScope::WorkGroup;
        let flags = if is_whole_group { machine.sync_argument(point, items.start, 0) } else { 0 };
        if flags & FENCE_LOCAL != 0 {
            self.next_local_epoch();
        }
        if flags & FENCE_GLOBAL != 0 {
            self.epochs.global = self.epochs.global.saturating_add(1);
        }
        Ok(())
    }

    fn start_copy(&mut self, machine: &mut Machine, id: u32, size: u64, items: Range<usize>) -> HookResult {
        copies::start(self, machine, id, size, items)
    }

    fn wait_for_copies(&mut self, machine: &mut Machine, id: u32, items: Range<usize>) -> HookResult {
        copies::wait(self, machine, id, items)
    }
}

impl<'a> SpeculativeMonitor<'a> {
    pub(super) fn new(shared: &'a SharedRunState, plan: &'a Plan, bindings: &Bindings) -> Self {
        let conflicting = plan.may_conflict.ones().map(|index| &bindings.objects[index]);
        let splits_words = conflicting.filter(|object| object.is_local()).map(|object| object.usage.splits_words).max();
        let cells = splits_words.and_then(|splits| Cells::new(bindings.local_bytes as usize, Granularity::new(splits)));
        Self {
            shared,
            plan,
            spin: SpinDetector::default(),
            tracked: Vec::new(),
            write_bitmaps: Vec::new(),
            thread_cells: Vec::new(),
            local_cells: cells.zip(CellEncoding::new(1, plan.ids_per_group)),
            epochs: Epochs::default(),
            in_flight: Vec::new(),
            events: 0,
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
        self.check_copies_in_flight(kind.writes(), access)?;
        self.check_races(machine, object, machine.context.item as u32, self.epochs, kind, access)?;
        self.prepare_memory(object, kind.writes(), access)
    }

    /// An asynchronous copy conflicts with all that work-items have done in this epoch, as a write would. Its mark then
    /// moves to the previous epoch, since they may all use the memory after the wait.
    pub(super) fn track_copy(
        &mut self,
        machine: &Machine,
        object: usize,
        writes: bool,
        access: LaneAccess,
    ) -> HookResult {
        let descriptor = machine.descriptor(object);
        if descriptor.tracked_reads | descriptor.tracked_writes == 0 {
            return Ok(());
        }
        let copy_id = self.plan.ids_per_group as u32 - 1;
        self.check_copies_in_flight(writes, access)?;
        self.check_races(machine, object, copy_id, self.epochs, AccessKind::WRITE, access)?;
        if !self.tracked[object].as_ref().is_some_and(|tracked| matches!(tracked.races, RaceShadow::WriteBitmaps(..))) {
            let previous =
                Epochs { local: self.epochs.local.wrapping_sub(1), global: self.epochs.global.wrapping_sub(1) };
            self.check_races(machine, object, copy_id, previous, AccessKind::WRITE, access)?;
        }
        self.prepare_memory(object, writes, access)
    }

    #[inline(always)]
    fn check_copies_in_flight(&self, writes: bool, access: LaneAccess) -> HookResult {
        self.in_flight.iter().try_for_each(|copy| {
            access.each(0, |_, range| {
                abort_if(copy.conflict_with(range.start as u64..range.end as u64, writes).is_some())
            })
        })
    }

    pub(super) fn has_shadow(&self, object: usize) -> bool {
        self.tracked[object].as_ref().is_none_or(|tracked| tracked.has_shadow)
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
            let (cells, encoding) =
                self.local_cells.as_ref().filter(|_| machine.object(object).is_local()).ok_or(Aborted)?;
            return cells.mark_local(
                access,
                machine.local_addresses().start,
                *encoding,
                encoding.mark(0, epochs.local, item, kind),
            );
        };
        let start = tracked.allocation.as_ptr() as u64;
        let first = |encoding: &CellEncoding| encoding.mark(machine.group, epochs.global, item, kind);
        match &tracked.races {
            RaceShadow::None => Ok(()),
            RaceShadow::SharedCells(cells, encoding) => cells.mark_shared(access, start, *encoding, first(encoding)),
            RaceShadow::ThreadCells { granularity, encoding, blocks_left, .. } => {
                let cells = own_shadow(&mut self.thread_cells, tracked, |bytes| ThreadCells::new(bytes, *granularity));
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
    pub(super) fn finish(self) -> HookResult {
        for (tracked, cells) in self.thread_cells.into_iter().flatten() {
            let RaceShadow::ThreadCells { finished, .. } = &tracked.races else { continue };
            let mut finished = finished.lock();
            abort_if(finished.iter().any(|other| other.conflicts_with(&cells)))?;
            finished.push(cells);
        }
        for (tracked, bitmap) in self.write_bitmaps.into_iter().flatten() {
            let RaceShadow::WriteBitmaps(_, merged) = &tracked.races else { continue };
            match &mut *merged.lock() {
                Some(merged) => merged.merge(&bitmap)?,
                none => *none = Some(bitmap),
            }
        }
        Ok(())
    }
}
