//! What atomics and fences add to one of OpenCL's two happens-before relations: that of local or of global memory.

use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, MemoryScope, SEQ_CST, acquires, releases};

use super::sync_graph::{Location, Release, SyncGraph, SyncNodeId};
use super::{ASYNC_COPY_ITEM, AccessTime, AtomicEvent, Epoch, MemorySpace, Rules};

/// The running epoch, and those up to which barriers have ordered a work-item's sub-group and group.
#[derive(Clone, Copy)]
pub struct Epochs {
    pub now: Epoch,
    pub sub_group: Epoch,
    pub whole_group: Epoch,
    /// That of the group's last barrier, whatever it fenced.
    pub last_barrier: Epoch,
}

/// A release fence, which any later atomic write of its work-item publishes.
#[derive(Clone, Copy)]
struct ReleaseFence {
    release: Release,
    last_barrier: Epoch,
    /// It also works through an atomic in the other memory.
    names_both: bool,
}

#[derive(Clone, Default)]
struct ItemState {
    acquired: SyncNodeId,
    /// What its atomics have read without acquiring it, in this memory and in the other.
    observed: [SyncNodeId; 2],
    /// None has both a narrower scope and fewer flags than a later one.
    fences: Vec<ReleaseFence>,
}

impl ItemState {
    fn is_blank(&self) -> bool {
        self.acquired == SyncNodeId::NONE && self.observed == [SyncNodeId::NONE; 2] && self.fences.is_empty()
    }
}

pub struct Relation {
    memory: MemorySpace,
    layout: SubGroups,
    rules: Rules,
    graph: SyncGraph,
    /// Empty unless the kernel has atomics and fences that can order other accesses.
    items: Vec<ItemState>,
    /// What the last barrier with `CLK_GLOBAL_MEM_FENCE` lets an atomic of OpenCL 1.x publish.
    barrier_release: Option<Release>,
    /// Whether such an atomic has acquired something in this group.
    has_opencl1_acquire: bool,
}

fn names_both(flags: u64) -> bool {
    flags & FENCE_LOCAL != 0 && flags & FENCE_GLOBAL != 0
}

impl Relation {
    pub fn new(memory: MemorySpace, layout: SubGroups, rules: Rules) -> Self {
        let graph = SyncGraph::default();
        Self { memory, layout, rules, graph, items: Vec::new(), barrier_release: None, has_opencl1_acquire: false }
    }

    pub fn memory(&self) -> MemorySpace {
        self.memory
    }

    /// With no `items`, atomics and fences have no effect.
    pub fn start_group(&mut self, items: usize) {
        if self.memory == MemorySpace::Local && self.is_in_use() {
            self.graph = SyncGraph::default();
        }
        // Mostly few have synchronised. Leaving the others unwritten keeps them in the caches of all threads.
        self.items.iter_mut().filter(|item| !item.is_blank()).for_each(|item| *item = ItemState::default());
        self.items.resize(items, ItemState::default());
        self.barrier_release = None;
        self.has_opencl1_acquire = false;
        if self.is_in_use() {
            self.graph.start_group();
        }
    }

    pub fn is_in_use(&self) -> bool {
        !self.items.is_empty()
    }

    /// Images have no atomics, and go with global memory.
    pub fn is_named_by(&self, flags: u64) -> bool {
        flags & if self.memory == MemorySpace::Local { FENCE_LOCAL } else { FENCE_GLOBAL | FENCE_IMAGE } != 0
    }

    #[inline]
    fn acquired_by(&self, item: u32) -> Option<SyncNodeId> {
        let item = self.items.get(if item == ASYNC_COPY_ITEM { 0 } else { item as usize })?;
        (item.acquired != SyncNodeId::NONE).then_some(item.acquired)
    }

    /// Whether `item` has acquired an access. `group` gives the group that made it.
    #[inline]
    pub fn has_acquired(&mut self, item: u32, then: AccessTime, group: impl FnOnce() -> u32) -> bool {
        let Some(known) = self.acquired_by(item) else { return false };
        let group = if self.memory == MemorySpace::Local { self.graph.group() } else { group() };
        self.graph.covers(known, group, then)
    }

    pub fn has_acquired_from(&mut self, item: u32, at: Location) -> bool {
        self.acquired_by(item).is_some_and(|known| self.graph.reaches(known, at))
    }

    pub fn may_be_released(&self, group: u32, epoch: Epoch) -> bool {
        self.is_in_use() && self.graph.may_be_released(group, epoch)
    }

    /// Whether a barrier passes on what was acquired even if its flags do not name this memory. Devices do, and both
    /// OpenCL 1.x code and DPC++'s reductions rely on that.
    pub fn passes_any_barrier(&self) -> bool {
        self.rules.has_one_order || self.has_opencl1_acquire
    }

    /// Lets each of these work-items acquire what any of them has.
    pub fn share_acquired(&mut self, items: impl Iterator<Item = usize> + Clone) {
        let mut all = SyncNodeId::NONE;
        let mut last = SyncNodeId::NONE;
        for item in items.clone().map(|item| &self.items[item]).filter(|item| item.acquired != SyncNodeId::NONE) {
            if std::mem::replace(&mut last, item.acquired) != item.acquired {
                all = self.graph.join(all, item.acquired);
            }
        }
        items.for_each(|item| self.items[item].acquired = all);
    }

    /// Whether each work-item has passed a release fence with device scope after an epoch.
    pub fn have_all_fenced_since(&self, epoch: Epoch) -> bool {
        let is_wanted = |fence: &ReleaseFence| fence.release.scope == MemoryScope::Device && fence.release.own > epoch;
        self.items.iter().all(|item| item.fences.iter().any(is_wanted))
    }

    /// The group has passed a barrier that names global memory.
    pub fn note_global_barrier(&mut self, epochs: Epochs) {
        self.barrier_release = Some(Release { own: 0, sub_group: 0, ..self.release(0, MemoryScope::Device, epochs) });
    }

    /// The flags name this memory.
    pub fn acquire_fence(&mut self, item: usize, flags: u64, scope: MemoryScope) {
        let ItemState { acquired, observed, .. } = &mut self.items[item];
        for observed in &mut observed[..if names_both(flags) { 2 } else { 1 }] {
            let gained = self.graph.within(*observed, scope);
            *acquired = self.graph.join(*acquired, gained);
            if scope == MemoryScope::Device {
                *observed = SyncNodeId::NONE;
            }
        }
    }

    /// The flags name this memory.
    pub fn release_fence(&mut self, item: usize, flags: u64, scope: MemoryScope, epochs: Epochs) {
        let release = self.release(item as u32, scope, epochs);
        let new = ReleaseFence { release, last_barrier: epochs.last_barrier, names_both: names_both(flags) };
        let fences = &mut self.items[item].fences;
        fences.retain(|old| old.release.scope > scope || old.names_both && !new.names_both);
        fences.push(new);
    }

    /// The atomics of OpenCL 1.x have no memory order. They are taken to acquire, and to release to the whole device
    /// what came before a fence or a barrier. If the event releases, a new epoch has begun.
    pub fn atomic(&mut self, event: AtomicEvent, epochs: Epochs) {
        let AtomicEvent { item, at, order, scope, reads, writes, is_opencl1 } = event;
        let is_lenient = is_opencl1 || self.rules.has_one_order;
        let is_in_this_memory = is_lenient || at.1 == self.memory;
        let orders_this_memory = is_in_this_memory || order == SEQ_CST;
        let does_acquire = reads && orders_this_memory && (is_opencl1 || acquires(order));
        let does_release = orders_this_memory && releases(order);
        if reads {
            let ItemState { acquired, observed, .. } = &mut self.items[item as usize];
            let known = if does_acquire { acquired } else { &mut observed[usize::from(!is_in_this_memory)] };
            *known = self.graph.read(*known, at, self.layout.of(item), scope);
            self.has_opencl1_acquire |= is_opencl1 && *known != SyncNodeId::NONE;
        }
        if !writes {
            return;
        }
        // Whoever acquires a lock gets the earlier releases through the last holder's. Keeping them in one log saves
        // the search a walk along all holders.
        let acquired = self.items[item as usize].acquired;
        let hands_on_all = |graph: &mut SyncGraph| {
            does_release && scope == MemoryScope::Device && graph.has_acquired_all(acquired, at)
        };
        if !reads && !hands_on_all(&mut self.graph) {
            self.graph.end_release_sequences(at, item, epochs.now);
        }
        // A device's fence publishes all that the group wrote before its last barrier, whatever that barrier's flags.
        let widened = |release: Release, last_barrier| Release {
            whole_group: if is_lenient { last_barrier } else { release.whole_group },
            ..release
        };
        if does_release {
            self.graph.publish(at, widened(self.release(item, scope, epochs), epochs.last_barrier), epochs.now);
            // It has also acquired its own release, which a barrier then passes on. DPC++'s reductions rely on that.
            if does_acquire && is_lenient {
                let acquired = &mut self.items[item as usize].acquired;
                *acquired = self.graph.read(*acquired, at, self.layout.of(item), scope);
            }
            return;
        }
        if let Some(release) = self.barrier_release.filter(|_| is_opencl1) {
            self.graph.publish(at, release, epochs.now);
        }
        for fence in self.items[item as usize].fences.iter().filter(|fence| is_in_this_memory || fence.names_both) {
            let scope = if is_opencl1 { scope } else { scope.min(fence.release.scope) };
            self.graph.publish(at, Release { scope, ..widened(fence.release, fence.last_barrier) }, epochs.now);
        }
    }

    fn release(&self, item: u32, scope: MemoryScope, Epochs { now, sub_group, whole_group, .. }: Epochs) -> Release {
        let acquired = self.items[item as usize].acquired;
        let group = self.graph.group();
        Release { group, item, layout: self.layout, scope, own: now, sub_group, whole_group, acquired }
    }
}
