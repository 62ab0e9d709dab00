//! Happens-before, for groups that run one after another.
//!
//! Time is counted in epochs. A new one starts with each group, barrier, step and release, so an epoch also identifies
//! the group of an access.

use std::ops::Range;

use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::{
    ACQUIRE, FENCE_GLOBAL, FENCE_IMAGE, MemoryScope, RELEASE, SEQ_CST, acquires, ordered_by_barrier, releases,
};

use super::lockstep::Lockstep;
use super::relation::{Epochs, Relation};
use super::{ASYNC_COPY_ITEM, AccessTime, AtomicEvent, Epoch, MemorySpace, Rules};

/// By memory: barriers have put the accesses of a group or a sub-group before this epoch before all its later ones.
type Fenced = [Epoch; 3];

pub struct HappensBefore {
    layout: SubGroups,
    rules: Rules,
    epoch: Epoch,
    /// The first epoch of each group.
    group_starts: Vec<Epoch>,
    /// The last of those.
    group_start: Epoch,
    items: usize,
    group: Fenced,
    sub_groups: Vec<Fenced>,
    /// The epoch of the group's last barrier, whatever it fenced.
    last_barrier: Epoch,
    /// The flags that the fences since then add to the next barrier.
    fence_flags: u64,
    /// Those of local and of global memory.
    relations: [Relation; 2],
    lockstep: Lockstep,
}

fn relation_of(memory: MemorySpace) -> usize {
    usize::from(memory != MemorySpace::Local)
}

impl HappensBefore {
    pub fn new(layout: SubGroups, rules: Rules) -> Self {
        Self {
            layout,
            rules,
            epoch: 0,
            group_starts: Vec::new(),
            group_start: 0,
            items: 0,
            group: Fenced::default(),
            sub_groups: Vec::new(),
            last_barrier: 0,
            fence_flags: 0,
            relations: [MemorySpace::Local, MemorySpace::Global].map(|memory| Relation::new(memory, layout, rules)),
            lockstep: Lockstep::default(),
        }
    }

    pub fn layout(&self) -> SubGroups {
        self.layout
    }

    pub fn rules(&self) -> Rules {
        self.rules
    }

    pub fn start_group(&mut self, items: usize) {
        self.start_epoch();
        self.group_starts.push(self.epoch);
        self.group_start = self.epoch;
        self.items = items;
        self.group = Fenced::default();
        self.last_barrier = 0;
        self.fence_flags = 0;
        self.lockstep.start_group();
        self.sub_groups.clear();
        self.sub_groups.resize(items.div_ceil(self.layout.size()), Fenced::default());
        let Rules { synchronizes, has_local_memory, .. } = self.rules;
        for (relation, is_in_use) in self.relations.iter_mut().zip([synchronizes && has_local_memory, synchronizes]) {
            relation.start_group(if is_in_use { items } else { 0 });
        }
    }

    /// How many groups have started.
    pub fn groups(&self) -> u64 {
        self.group_starts.len() as u64
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn start_epoch(&mut self) {
        self.epoch += 1;
    }

    pub fn is_this_group(&self, epoch: Epoch) -> bool {
        self.group_start <= epoch
    }

    /// The narrowest scope that holds both `item` and the work-item of an earlier access, if they are two.
    #[inline]
    pub fn scope_holding(&self, then: AccessTime, item: u32) -> MemoryScope {
        if !self.is_this_group(then.epoch) {
            MemoryScope::Device
        } else if self.layout.of(then.item) != self.layout.of(item) {
            MemoryScope::WorkGroup
        } else {
            MemoryScope::SubGroup
        }
    }

    /// No access before this epoch can race with any that is yet to come.
    #[inline]
    pub fn oldest_that_matters(&self, memory: MemorySpace) -> Epoch {
        if memory == MemorySpace::Local { self.group[memory as usize].max(self.group_start) } else { 0 }
    }

    /// How many groups had run before the one of this epoch.
    pub fn group_of(&self, epoch: Epoch) -> u32 {
        group_of(&self.group_starts, epoch)
    }

    /// Whether an access happens before what `item` does now.
    #[inline]
    pub fn is_before(&mut self, then: AccessTime, item: u32, memory: MemorySpace) -> bool {
        if self.is_this_group(then.epoch) {
            let sub_group = self.layout.of(then.item);
            // Asynchronous copies in flight have a check of their own.
            if then.item == item || then.item == ASYNC_COPY_ITEM || then.epoch < self.group[memory as usize] {
                return true;
            }
            if sub_group == self.layout.of(item) && then.epoch < self.sub_groups[sub_group][memory as usize] {
                return true;
            }
        }
        self.relations[relation_of(memory)].has_acquired(item, then, || group_of(&self.group_starts, then.epoch))
    }

    /// Whether lockstep puts an access before what `item` does now. Images have caches, which it does not update.
    #[inline]
    pub fn is_before_in_lockstep(&self, then: AccessTime, item: u32, memory: MemorySpace) -> bool {
        let [earlier_lane, lane] = [then.item, item].map(|item| item as usize & (self.layout.size() - 1));
        memory != MemorySpace::Image
            && self.scope_holding(then, item) == MemoryScope::SubGroup
            && self.lockstep.is_before(self.layout.of(item), earlier_lane, then.epoch, lane)
    }

    /// Work-items of the sub-group that starts with `first` pass a step. Each has a bit in `lanes`.
    pub fn step(&mut self, first: usize, lanes: u64) {
        self.start_epoch();
        self.lockstep.step(self.layout.of(first as u32), lanes, self.epoch);
        let items = (0..self.layout.size()).filter(|lane| lanes >> lane & 1 != 0).map(|lane| first + lane);
        let relations = self.relations.iter_mut().filter(|relation| relation.is_in_use());
        relations.for_each(|relation| relation.share_acquired(items.clone()));
    }

    /// Whether `item` has acquired through the atomic at this address. It may then reset that with a plain write.
    pub fn has_acquired_from(&mut self, item: u32, address: u64, memory: MemorySpace) -> bool {
        self.relations.iter_mut().any(|relation| relation.has_acquired_from(item, (address, memory)))
    }

    /// Whether an access races with every later one that conflicts with it: its group has ended without releasing it.
    pub fn is_never_released(&self, then: AccessTime) -> bool {
        let global = &self.relations[relation_of(MemorySpace::Global)];
        !self.is_this_group(then.epoch) && !global.may_be_released(self.group_of(then.epoch), then.epoch)
    }

    fn epochs(&self, item: usize, memory: MemorySpace) -> Epochs {
        let sub_group = self.layout.of(item as u32);
        let in_lockstep = self.lockstep.ordered_until(sub_group, item & (self.layout.size() - 1));
        Epochs {
            now: self.epoch,
            sub_group: self.sub_groups[sub_group][memory as usize].max(in_lockstep),
            whole_group: self.group[memory as usize],
            last_barrier: self.last_barrier,
        }
    }

    /// `items` pass a barrier: the whole group, or else a sub-group or a part of one. It is a release fence and an
    /// acquire fence in each of them, with its flags and its scope.
    pub fn barrier(&mut self, items: Range<usize>, is_whole_group: bool, flags: u64, scope: MemoryScope) {
        // Much old code puts a fence before a barrier that names only local memory.
        let flags = flags | self.fence_flags;
        // Before OpenCL 2.0 there was no flag for images, and the global one did for them.
        let flags = flags | if flags & FENCE_GLOBAL != 0 { FENCE_IMAGE } else { 0 };
        let waiting = if is_whole_group { MemoryScope::WorkGroup } else { MemoryScope::SubGroup };
        let has_one_order = self.rules.has_one_order;
        let ordered_in = |within| {
            if within <= waiting { ordered_by_barrier(flags, scope, within, has_one_order) } else { 0 }
        };
        let [in_sub_group, in_group] = [MemoryScope::SubGroup, MemoryScope::WorkGroup].map(ordered_in);
        let previous_barrier = self.last_barrier;
        self.start_epoch();
        if is_whole_group {
            self.last_barrier = self.epoch;
            self.fence_flags = 0;
        }
        let size = self.layout.size();
        for memory in MemorySpace::ALL {
            if in_group & memory.flag() != 0 {
                self.group[memory as usize] = self.epoch;
            } else if in_sub_group & memory.flag() != 0 {
                let sub_groups = &mut self.sub_groups[items.start / size..items.end.div_ceil(size)];
                sub_groups.iter_mut().for_each(|fenced| fenced[memory as usize] = self.epoch);
            }
        }
        for index in 0..self.relations.len() {
            let relation = &mut self.relations[index];
            if !relation.is_in_use() {
                continue;
            }
            let memory = relation.memory();
            let is_named = flags & memory.flag() != 0;
            // Among those that wait, the barrier itself orders all that its fences would.
            if is_named && scope > waiting {
                items.clone().for_each(|item| relation.acquire_fence(item, flags, scope));
            }
            if in_group & memory.flag() != 0 || relation.passes_any_barrier() {
                relation.share_acquired(items.clone());
            } else if in_sub_group & memory.flag() != 0 {
                items
                    .clone()
                    .step_by(size)
                    .for_each(|first| relation.share_acquired(first..items.end.min(first + size)));
            }
            // If each work-item has flushed its writes to the device, any of them may now tell other groups so.
            let is_flushed = in_group & memory.flag() != 0 && relation.have_all_fenced_since(previous_barrier);
            let scope = if is_flushed { MemoryScope::Device } else { scope };
            for item in items.clone().take_while(|_| is_named && scope > waiting) {
                let epochs = self.epochs(item, memory);
                self.relations[index].release_fence(item, flags, scope, epochs);
            }
            if memory == MemorySpace::Global && in_group & FENCE_GLOBAL != 0 {
                let epochs = self.epochs(0, memory);
                self.relations[index].note_global_barrier(epochs);
            }
        }
    }

    /// Orders all that the group has done so far.
    pub fn order_whole_group(&mut self) {
        self.barrier(0..self.items, true, u64::MAX, MemoryScope::WorkGroup);
    }

    /// Orders the accesses of just these work-items, as if each released one new atomic and then acquired it.
    pub fn partial_barrier(&mut self, items: &[usize]) {
        // No memory has such an address. It is unique, since each release starts a new epoch.
        let address = !u64::from(self.epoch);
        for order in [RELEASE, ACQUIRE] {
            items.iter().for_each(|&item| self.imaginary_atomic(item, address, order));
        }
    }

    /// A work-item signals a phase of a named barrier (`RELEASE`), or has waited for it (`ACQUIRE`).
    pub fn named_barrier(&mut self, item: usize, phase: u64, order: u64) {
        // No memory has such an address.
        self.imaginary_atomic(item, 1 << 62 | phase, order);
    }

    /// A release is an update here, so that it ends no release sequence.
    fn imaginary_atomic(&mut self, item: usize, address: u64, order: u64) {
        self.atomic(AtomicEvent {
            item: item as u32,
            at: (address, MemorySpace::Local),
            order,
            scope: MemoryScope::WorkGroup,
            reads: true,
            writes: order == RELEASE,
            is_opencl1: false,
        });
    }

    pub fn fence(&mut self, item: u32, flags: u64, order: u64, scope: MemoryScope) {
        if scope == MemoryScope::WorkItem {
            return;
        }
        if releases(order) {
            self.start_epoch();
            // `mem_fence` and `write_mem_fence` are such fences.
            let may_be_opencl1 = scope == MemoryScope::WorkGroup && order != SEQ_CST;
            if may_be_opencl1 || self.rules.has_one_order && scope >= MemoryScope::WorkGroup {
                self.fence_flags |= flags;
            }
        }
        for index in 0..self.relations.len() {
            let epochs = self.epochs(item as usize, self.relations[index].memory());
            let relation = &mut self.relations[index];
            let applies = relation.is_in_use() && relation.is_named_by(flags);
            if applies && acquires(order) {
                relation.acquire_fence(item as usize, flags, scope);
            }
            if applies && releases(order) {
                relation.release_fence(item as usize, flags, scope, epochs);
            }
        }
    }

    /// An atomic has read or written its location.
    pub fn atomic(&mut self, event: AtomicEvent) {
        if event.writes && releases(event.order) {
            self.start_epoch();
        }
        for index in 0..self.relations.len() {
            if self.relations[index].is_in_use() {
                let epochs = self.epochs(event.item as usize, self.relations[index].memory());
                self.relations[index].atomic(event, epochs);
            }
        }
    }
}

fn group_of(group_starts: &[Epoch], epoch: Epoch) -> u32 {
    group_starts.partition_point(|&start| start <= epoch) as u32 - 1
}
