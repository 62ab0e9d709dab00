//! Decodes the arguments of asynchronous copies and of waits for them.

use std::ops::Range;

use clsan_passes::SyncPoint;

use super::{Machine, Pointer};

const EVENT_SIZE: u64 = 8;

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
    /// 0 asks for a new event.
    pub event: u64,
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

    /// The copy that one work-item has asked for.
    pub fn async_copy(&self, point: &SyncPoint, item: usize, size: u64) -> AsyncCopy {
        let [count, target_stride, source_stride, event] = [2, 3, 4, 5].map(|at| self.sync_argument(point, item, at));
        let [target, source] = [([0, 6], target_stride), ([1, 8], source_stride)].map(|(at, stride)| Elements {
            first: self.sync_pointer(point, item, at),
            count,
            size,
            step: stride.wrapping_mul(size),
        });
        AsyncCopy { event, target, source }
    }

    /// The position of the first argument of a copy in which two work-items differ.
    pub fn differing_argument(&self, point: &SyncPoint, one: usize, other: usize) -> Option<usize> {
        (0..6).find(|&at| self.differ_in(point, at, one, other))
    }

    /// The list of events that a work-item waits for, and its size in bytes.
    pub fn event_list(&self, point: &SyncPoint, item: usize) -> (Pointer, u64) {
        let count = self.sync_argument(point, item, 0) as i32;
        (self.sync_pointer(point, item, [1, 2]), count.max(0) as u64 * EVENT_SIZE)
    }

    /// Whether each event in a list is initialised, and is 0 or one of the `issued` that the group's copies returned.
    pub fn are_valid_events(&self, list: Pointer, bytes: u64, issued: u64) -> bool {
        let is_tracked = self.run.code.variant.uninit;
        (!is_tracked || self.shadow(list.object, list.address, bytes as usize).is_zero())
            && self.events_at(list, bytes).all(|event| event <= issued)
    }

    pub fn events_at(&self, list: Pointer, bytes: u64) -> impl Iterator<Item = u64> {
        self.data(list.object, list.address, bytes as usize).blocks().map(u64::from_ne_bytes)
    }
}
