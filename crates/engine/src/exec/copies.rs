//! Asynchronous copies and the waits for them. A copy is carried out at once, and is in flight until the group waits.

use std::ops::Range;

use clsan_diagnostic::problem::kernel::CopyArgument::{self, Count, Destination, Event, EventList, Source, Stride};
use clsan_passes::SyncPoint;
use clsan_passes::bounds::fits;
use smallvec::SmallVec;

use super::{AccessRequest, HookResult, Machine, Monitor, Pointer, Violation, Worker};

const EVENT_SIZE: u64 = 8;
/// In the order of [`clsan_ir::SyncOp::AsyncCopy`].
const ARGUMENTS: [CopyArgument; 6] = [Destination, Source, Count, Stride, Stride, Event];

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct Elements {
    pub first: Pointer,
    pub count: u64,
    pub size: u64,
    /// Bytes from one to the next.
    pub step: u64,
}

impl Elements {
    pub fn get(&self, index: u64) -> Pointer {
        Pointer { address: self.first.address.wrapping_add(index.wrapping_mul(self.step)), ..self.first }
    }

    fn overlaps(&self, addresses: Range<u64>) -> bool {
        let skipped = (addresses.start + 1).saturating_sub(self.first.address.saturating_add(self.size));
        let index = skipped.div_ceil(self.step.max(1));
        index < self.count && self.get(index).address < addresses.end
    }
}

#[derive(Clone, Copy)]
pub struct AsyncCopy {
    pub site: u32,
    event: u64,
    pub target: Elements,
    pub source: Elements,
}

impl AsyncCopy {
    /// `Some` if an access conflicts with the copy in flight: true at the copy's target, false at its source.
    pub fn conflict_with(&self, addresses: Range<u64>, writes: bool) -> Option<bool> {
        let in_target = self.target.overlaps(addresses.clone());
        (in_target || writes && self.source.overlaps(addresses)).then_some(in_target)
    }
}

impl Machine<'_> {
    /// The pointer whose address and object are in these arguments. Its base follows its object.
    fn sync_pointer(&self, point: &SyncPoint, item: usize, [address, object]: [usize; 2]) -> Pointer {
        let [address, object, base] = [address, object, object + 1].map(|at| self.sync_argument(point, item, at));
        Pointer { address, object: self.objects.index_at(object), base }
    }

    /// `None` unless each event is initialised, and is 0 or one that a copy of the group returned.
    fn read_events(&self, list: Pointer, bytes: usize) -> Option<SmallVec<[u64; 4]>> {
        let is_uninit = self.run.code.variant.uninit && !self.shadow(list.object, list.address, bytes).is_zero();
        let events = self.data(list.object, list.address, bytes).blocks().map(u64::from_ne_bytes);
        events.map(|event| (!is_uninit && event <= self.copy_events).then_some(event)).collect()
    }
}

impl<M: Monitor> Worker<'_, M> {
    /// Makes the copy, of elements of this size, with the first work-item's arguments.
    pub(super) fn start_copy(&mut self, id: u32, size: u64, items: Range<usize>) -> HookResult {
        let Self { machine, monitor, .. } = self;
        let point = machine.sync_point(id);
        let site = machine.run.code.site_of_sync_point(id);
        let first = items.start;
        for item in items.clone().skip(1) {
            if let Some(at) = (0..ARGUMENTS.len()).find(|&at| machine.differ_in(point, at, first, item)) {
                monitor.violation(machine, Violation::DifferingCopyArgument { site, item, argument: ARGUMENTS[at] })?;
            }
        }
        let [count, target_stride, source_stride, mut event] =
            [2, 3, 4, 5].map(|at| machine.sync_argument(point, first, at));
        if count > 1 && target_stride.min(source_stride) == 0 {
            monitor.violation(machine, Violation::ZeroStride { site })?;
        }
        let [target, source] = [([0, 6], target_stride), ([1, 8], source_stride)].map(|(at, stride)| Elements {
            first: machine.sync_pointer(point, first, at),
            count,
            size,
            step: stride.wrapping_mul(size),
        });
        // The event 0 asks for a new one.
        if event == 0 {
            machine.copy_events += 1;
            event = machine.copy_events;
        }
        let copy = AsyncCopy { site, event, target, source };
        machine.context.item = first as u64;
        monitor.copy(machine, copy)?;
        monitor.accesses_done(machine);
        machine.copies_in_flight.extend(machine.run.code.variant.races.then_some(copy));
        items.for_each(|item| machine.write_results(item, &[event]));
        Ok(())
    }

    pub(super) fn wait_for_copies(&mut self, id: u32, items: Range<usize>) -> HookResult {
        let Self { machine, monitor, .. } = self;
        let point = machine.sync_point(id);
        let site = machine.run.code.site_of_sync_point(id);
        let mut first_list = None;
        for item in items {
            machine.context.item = item as u64;
            let list = machine.sync_pointer(point, item, [1, 2]);
            let bytes = (machine.sync_argument(point, item, 0) as i32).max(0) as u64 * EVENT_SIZE;
            if bytes == 0 {
                continue;
            }
            let is_readable = fits(list.offset(), bytes, machine.descriptor(list.object).readable)
                || monitor.invalid_read(machine, AccessRequest { site, pointer: list, bytes, poisons: false })?;
            let Some(events) = is_readable.then(|| machine.read_events(list, bytes as usize)).flatten() else {
                if is_readable {
                    monitor.violation(machine, Violation::UnknownEvent { site })?;
                }
                // The wait may have been meant for any copy.
                machine.copies_in_flight.clear();
                continue;
            };
            machine.copies_in_flight.retain(|copy| !events.contains(&copy.event));
            if *first_list.get_or_insert_with(|| events.clone()) != events {
                monitor.violation(machine, Violation::DifferingCopyArgument { site, item, argument: EventList })?;
            }
        }
        Ok(())
    }
}
