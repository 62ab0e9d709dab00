//! Happens-before, for groups that run one after another.
//!
//! Time is counted in epochs. A new one starts with each group, barrier and release, so an epoch also identifies the
//! group of an access.

use std::ops::Range;

use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::{
    ACQ_REL, ACQUIRE, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, RELEASE, SCOPE_ALL_DEVICES, SCOPE_DEVICE,
    SCOPE_WORK_GROUP, SEQ_CST,
};

use super::sync_graph::{Release, SyncGraph, SyncNodeId};
use super::{ASYNC_COPY_ITEM, MemorySpace};

pub type Epoch = u32;

/// Who made an access, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessTime {
    pub epoch: Epoch,
    pub item: u32,
}

/// What the barriers of a group or a sub-group have ordered.
#[derive(Clone, Copy, Default)]
struct BarrierEpochs {
    /// By memory: the work-items' accesses before this epoch happen before all their later ones.
    fenced: [Epoch; 3],
}

#[derive(Clone, Copy, Default)]
struct ItemState {
    acquired: SyncNodeId,
    /// What its relaxed atomics have read, which an acquire fence adds to `acquired`.
    observed: SyncNodeId,
    /// What its last release fence lets any later atomic publish.
    fence: Option<Release>,
}

#[derive(Default)]
pub struct HappensBefore {
    layout: SubGroups,
    epoch: Epoch,
    /// The first epoch of each group.
    group_starts: Vec<Epoch>,
    /// The last of those.
    group_start: Epoch,
    group: BarrierEpochs,
    sub_groups: Vec<BarrierEpochs>,
    /// The epoch of the group's last barrier, whatever it fenced.
    last_barrier: Epoch,
    /// Empty unless the kernel has atomics and fences that can order other accesses.
    items: Vec<ItemState>,
    /// The flags of the fences since the last barrier, and whether one had device scope.
    fences: (u64, bool),
    /// What the last barrier lets any later atomic publish, and whether a relaxed C11 one may do so.
    barrier_release: Option<(Release, bool)>,
    sync_graph: SyncGraph,
}

fn is_device(scope: u64) -> bool {
    matches!(scope, SCOPE_DEVICE | SCOPE_ALL_DEVICES)
}

fn acquires(order: u64) -> bool {
    matches!(order, ACQUIRE | ACQ_REL | SEQ_CST)
}

fn releases(order: u64) -> bool {
    matches!(order, RELEASE | ACQ_REL | SEQ_CST)
}

impl HappensBefore {
    pub fn new(layout: SubGroups) -> Self {
        Self { layout, ..Self::default() }
    }

    pub fn layout(&self) -> SubGroups {
        self.layout
    }

    pub fn start_group(&mut self, items: usize, synchronizes: bool) {
        self.epoch += 1;
        self.group_starts.push(self.epoch);
        self.group_start = self.epoch;
        self.group = BarrierEpochs::default();
        self.last_barrier = 0;
        self.fences = (0, false);
        self.barrier_release = None;
        self.sub_groups.clear();
        self.sub_groups.resize(items.div_ceil(self.layout.size()), BarrierEpochs::default());
        self.items.clear();
        self.items.resize(if synchronizes { items } else { 0 }, ItemState::default());
        self.sync_graph.start_group();
    }

    /// How many groups have started.
    pub fn groups(&self) -> u64 {
        self.group_starts.len() as u64
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn synchronizes(&self) -> bool {
        !self.items.is_empty()
    }

    pub fn is_this_group(&self, epoch: Epoch) -> bool {
        self.group_start <= epoch
    }

    /// No access before this epoch can race with any that is yet to come.
    #[inline]
    pub fn oldest_that_matters(&self, memory: MemorySpace) -> Epoch {
        if memory == MemorySpace::Local { self.group.fenced[memory as usize].max(self.group_start) } else { 0 }
    }

    /// How many groups had run before the one of this epoch.
    pub fn group_of(&self, epoch: Epoch) -> u32 {
        self.group_starts.partition_point(|&start| start <= epoch) as u32 - 1
    }

    /// Whether the group has passed a barrier since an epoch.
    pub fn has_barrier_since(&self, epoch: Epoch) -> bool {
        epoch < self.last_barrier
    }

    /// Whether an access happens before what `item` does now.
    #[inline]
    pub fn is_before(&mut self, then: AccessTime, item: u32, memory: MemorySpace) -> bool {
        if self.is_this_group(then.epoch) {
            let sub_group = self.layout.of(then.item);
            // Asynchronous copies in flight have a check of their own.
            if then.item == item || then.item == ASYNC_COPY_ITEM || then.epoch < self.group.fenced[memory as usize] {
                return true;
            }
            if sub_group == self.layout.of(item) && then.epoch < self.sub_groups[sub_group].fenced[memory as usize] {
                return true;
            }
        }
        let Some(known) = self.acquired_by(item) else { return false };
        let group = self.group_of(then.epoch);
        self.sync_graph.covers(known, group, then, memory)
    }

    /// Whether `item` has acquired through the atomic at this address. It may then reset that with a plain write.
    pub fn has_acquired_from(&mut self, item: u32, address: u64) -> bool {
        self.acquired_by(item).is_some_and(|known| self.sync_graph.reaches(known, address))
    }

    /// Whether an access races with every later one that conflicts with it: its group has ended without releasing it.
    pub fn is_never_released(&self, then: AccessTime) -> bool {
        !self.is_this_group(then.epoch) && !self.sync_graph.may_be_released(self.group_of(then.epoch), then.epoch)
    }

    fn acquired_by(&self, item: u32) -> Option<SyncNodeId> {
        let item = self.items.get(if item == ASYNC_COPY_ITEM { 0 } else { item as usize })?;
        (item.acquired != SyncNodeId::NONE).then_some(item.acquired)
    }

    pub fn group_barrier(&mut self, flags: u64, scope: u64) {
        // Much old code puts a fence before a barrier that names only local memory.
        let (fenced, fenced_widely) = std::mem::take(&mut self.fences);
        let flags = flags | fenced;
        self.epoch += 1;
        self.last_barrier = self.epoch;
        self.group.fence(flags, self.epoch);
        let acquired = self.share_acquired(0..self.items.len());
        if self.synchronizes() && flags & FENCE_GLOBAL != 0 {
            let release = Release { item: 0, own: [0; 2], sub_group: [0; 2], acquired, ..self.release(0, flags, true) };
            self.barrier_release = Some((release, fenced_widely || is_device(scope)));
        }
    }

    pub fn sub_group_barrier(&mut self, items: Range<usize>, flags: u64) {
        self.epoch += 1;
        self.sub_groups[items.start / self.layout.size()].fence(flags | self.fences.0, self.epoch);
        if self.synchronizes() {
            self.share_acquired(items);
        }
    }

    /// Orders the accesses of just these work-items, as if each released one new atomic and then acquired it.
    pub fn partial_barrier(&mut self, items: &[usize]) {
        // No memory has such an address. It is unique, since each release starts a new epoch.
        let address = !u64::from(self.epoch);
        let memory = MemorySpace::Local;
        let scope = SCOPE_WORK_GROUP;
        for order in [RELEASE, ACQUIRE] {
            let reads = order == ACQUIRE;
            let writes = !reads;
            let event = AtomicEvent { item: 0, address, memory, order, scope, reads, writes, is_opencl1: false };
            items.iter().for_each(|&item| self.atomic(AtomicEvent { item: item as u32, ..event }));
        }
    }

    /// A work-item signals a phase of a named barrier (`RELEASE`), or has waited for it (`ACQUIRE`).
    pub fn named_barrier(&mut self, item: usize, phase: u64, order: u64) {
        // No memory has such an address.
        let address = 1 << 62 | phase;
        let memory = MemorySpace::Local;
        let scope = SCOPE_WORK_GROUP;
        let reads = order == ACQUIRE;
        let writes = !reads;
        self.atomic(AtomicEvent { item: item as u32, address, memory, order, scope, reads, writes, is_opencl1: false });
    }

    /// Devices pass on what a work-item has acquired at any barrier, and programs rely on that.
    fn share_acquired(&mut self, items: Range<usize>) -> SyncNodeId {
        let mut all = SyncNodeId::NONE;
        let mut last = SyncNodeId::NONE;
        for item in &self.items[items.clone()] {
            for part in [item.acquired, item.observed].into_iter().filter(|&part| part != SyncNodeId::NONE) {
                if std::mem::replace(&mut last, part) != part {
                    all = self.sync_graph.join(all, part);
                }
            }
        }
        for item in &mut self.items[items] {
            item.acquired = all;
            item.observed = SyncNodeId::NONE;
        }
        all
    }

    pub fn fence(&mut self, item: u32, flags: u64, order: u64, scope: u64) {
        let Some(&ItemState { acquired, observed, .. }) = self.items.get(item as usize) else { return };
        if acquires(order) {
            let state = &mut self.items[item as usize];
            state.acquired = self.sync_graph.join(acquired, observed);
            state.observed = SyncNodeId::NONE;
        }
        if releases(order) {
            self.epoch += 1;
            let release = self.release(item, flags, is_device(scope));
            let earlier = self.items[item as usize].fence;
            self.items[item as usize].fence = Some(earlier.map_or(release, |earlier| release.with_earlier(earlier)));
            self.fences = (self.fences.0 | flags, self.fences.1 || is_device(scope));
        }
    }

    /// An atomic has read or written the address. Those of OpenCL 1.x have no memory order. They are taken to acquire,
    /// and to release what came before a fence or a barrier.
    pub fn atomic(&mut self, event: AtomicEvent) {
        let AtomicEvent { item, address, memory, order, scope, reads, writes, is_opencl1 } = event;
        let at = (address, memory);
        let Some(&state) = self.items.get(item as usize) else { return };
        let device = is_device(scope);
        if reads {
            let state = &mut self.items[item as usize];
            let known = if is_opencl1 || acquires(order) { &mut state.acquired } else { &mut state.observed };
            *known = self.sync_graph.read(*known, at, device);
        }
        if !writes {
            return;
        }
        if releases(order) {
            self.epoch += 1;
            let release = self.release(item, FENCE_LOCAL | FENCE_GLOBAL, device);
            self.sync_graph.publish(at, release, self.epoch);
            // It has also acquired its own release, which a barrier then passes on. DPC++'s reductions rely on that.
            if reads && acquires(order) {
                let state = &mut self.items[item as usize];
                state.acquired = self.sync_graph.read(state.acquired, at, device);
            }
            return;
        }
        let by_barrier =
            self.barrier_release.map(|(release, widely)| Release { device: widely || is_opencl1, ..release });
        for release in [by_barrier, state.fence].into_iter().flatten() {
            self.sync_graph.publish(at, Release { device: release.device && device, ..release }, self.epoch);
        }
    }

    fn release(&self, item: u32, flags: u64, device: bool) -> Release {
        let is_fenced = [flags & FENCE_LOCAL != 0, flags & (FENCE_GLOBAL | FENCE_IMAGE) != 0];
        let if_fenced = |epochs: &[Epoch]| [0, 1].map(|memory| if is_fenced[memory] { epochs[memory] } else { 0 });
        Release {
            group: self.group_starts.len() as u32 - 1,
            item,
            layout: self.layout,
            device,
            own: if_fenced(&[self.epoch; 2]),
            sub_group: if_fenced(&self.sub_groups[self.layout.of(item)].fenced),
            // A device's fence publishes all that the group wrote before its last barrier, whatever that barrier's
            // flags.
            whole_group: if_fenced(&[self.last_barrier; 2]),
            acquired: self.items[item as usize].acquired,
        }
    }
}

#[derive(Clone, Copy)]
pub struct AtomicEvent {
    pub item: u32,
    pub address: u64,
    pub memory: MemorySpace,
    pub order: u64,
    pub scope: u64,
    pub reads: bool,
    pub writes: bool,
    pub is_opencl1: bool,
}

impl BarrierEpochs {
    fn fence(&mut self, flags: u64, epoch: Epoch) {
        // Before OpenCL 2.0 there was no flag for images, and the global one did for them.
        let flags = flags | if flags & FENCE_GLOBAL != 0 { FENCE_IMAGE } else { 0 };
        for memory in MemorySpace::ALL.into_iter().filter(|memory| flags & memory.flag() != 0) {
            self.fenced[memory as usize] = epoch;
        }
    }
}
