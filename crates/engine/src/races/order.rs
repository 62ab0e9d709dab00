//! Happens-before, for groups that run one after another.
//!
//! Time is counted in rounds. A new one starts with each group, barrier and release, so a round also tells the
//! group of an access.

use std::ops::Range;

use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::{
    ACQ_REL, ACQUIRE, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, RELEASE, SCOPE_ALL_DEVICES, SCOPE_DEVICE, SEQ_CST,
};

use super::MemorySpace;
use super::knowledge::{Knowledge, Knows, Release};

pub type Round = u32;

/// Who made an access, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub round: Round,
    pub item: u32,
}

/// What work-items that have met at a barrier have in common.
#[derive(Clone, Copy, Default)]
struct Meeting {
    /// By memory: their accesses before this round are ordered.
    fenced: [Round; 3],
}

#[derive(Clone, Copy, Default)]
struct Item {
    acquired: Knows,
    /// What its relaxed atomics have read, which an acquire fence turns into knowledge.
    observed: Knows,
    /// What its last release fence lets any later atomic publish.
    fence: Option<Release>,
}

#[derive(Default)]
pub struct Order {
    pub division: SubGroups,
    round: Round,
    /// The first round of each group.
    group_starts: Vec<Round>,
    /// The last of those.
    group_start: Round,
    group: Meeting,
    sub_groups: Vec<Meeting>,
    /// The round of the group's last barrier, whatever it fenced.
    last_barrier: Round,
    /// Empty unless the kernel has atomics and fences that can order other accesses.
    items: Vec<Item>,
    /// The flags of the fences since the last barrier, and whether one had device scope.
    fences: (u64, bool),
    /// What the last barrier lets any later atomic publish, and whether a relaxed C11 one may do so.
    barrier_release: Option<(Release, bool)>,
    knowledge: Knowledge,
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

impl Order {
    pub fn start_group(&mut self, items: usize, synchronizes: bool) {
        self.round += 1;
        self.group_starts.push(self.round);
        self.group_start = self.round;
        (self.group, self.last_barrier, self.fences, self.barrier_release) = Default::default();
        self.sub_groups.clear();
        self.sub_groups.resize(items.div_ceil(self.division.size()), Meeting::default());
        self.items.clear();
        self.items.resize(if synchronizes { items } else { 0 }, Item::default());
        self.knowledge.start_group();
    }

    /// How many groups have started.
    pub fn groups(&self) -> u64 {
        self.group_starts.len() as u64
    }

    pub fn round(&self) -> Round {
        self.round
    }

    pub fn synchronizes(&self) -> bool {
        !self.items.is_empty()
    }

    pub fn is_this_group(&self, round: Round) -> bool {
        self.group_start <= round
    }

    /// No access before this round can race with any that is yet to come.
    #[inline]
    pub fn oldest_that_matters(&self, memory: MemorySpace) -> Round {
        if memory == MemorySpace::Local { self.group.fenced[memory as usize].max(self.group_start) } else { 0 }
    }

    /// How many groups had run before the one of this round.
    pub fn group_of(&self, round: Round) -> u32 {
        self.group_starts.partition_point(|&start| start <= round) as u32 - 1
    }

    /// Whether the group has met at a barrier since a round.
    pub fn has_met_since(&self, round: Round) -> bool {
        round < self.last_barrier
    }

    /// Whether an access happens before what `item` does now.
    #[inline]
    pub fn is_before(&mut self, then: Moment, item: u32, memory: MemorySpace) -> bool {
        if self.is_this_group(then.round) {
            let sub_group = self.division.of(then.item);
            // Copies that are still on their way have a check of their own.
            if then.item == item
                || then.item == crate::races::ASYNC_COPY_ITEM
                || then.round < self.group.fenced[memory as usize]
            {
                return true;
            }
            if sub_group == self.division.of(item) && then.round < self.sub_groups[sub_group].fenced[memory as usize] {
                return true;
            }
        }
        let Some(known) = self.known_by(item) else { return false };
        let group = self.group_of(then.round);
        self.knowledge.covers(known, group, then, memory)
    }

    /// Whether `item` has acquired through the atomic at this address. It may then reset that with a plain write.
    pub fn has_acquired_from(&mut self, item: u32, address: u64) -> bool {
        self.known_by(item).is_some_and(|known| self.knowledge.reaches(known, address))
    }

    /// Whether an access races with every later one that conflicts with it: its group has ended without releasing it.
    pub fn is_never_released(&self, then: Moment) -> bool {
        !self.is_this_group(then.round) && !self.knowledge.may_be_released(self.group_of(then.round), then.round)
    }

    fn known_by(&self, item: u32) -> Option<Knows> {
        let item = self.items.get(if item == crate::races::ASYNC_COPY_ITEM { 0 } else { item as usize })?;
        (item.acquired != Knows::NOTHING).then_some(item.acquired)
    }

    pub fn group_barrier(&mut self, flags: u64, scope: u64) {
        // Much old code puts a fence before a barrier that names only local memory.
        let (fenced, fenced_widely) = std::mem::take(&mut self.fences);
        let flags = flags | fenced;
        self.round += 1;
        self.last_barrier = self.round;
        self.group.fence(flags, self.round);
        let acquired = self.share_knowledge(0..self.items.len());
        if self.synchronizes() && flags & FENCE_GLOBAL != 0 {
            let release = Release { item: 0, own: [0; 2], sub_group: [0; 2], acquired, ..self.release(0, flags, true) };
            self.barrier_release = Some((release, fenced_widely || is_device(scope)));
        }
    }

    pub fn sub_group_barrier(&mut self, items: Range<usize>, flags: u64) {
        self.round += 1;
        self.sub_groups[items.start / self.division.size()].fence(flags | self.fences.0, self.round);
        if self.synchronizes() {
            self.share_knowledge(items);
        }
    }

    /// Devices pass on what a work-item has acquired at any barrier, and programs rely on that.
    fn share_knowledge(&mut self, items: Range<usize>) -> Knows {
        let mut all = Knows::NOTHING;
        let mut last = Knows::NOTHING;
        for item in &self.items[items.clone()] {
            for part in [item.acquired, item.observed].into_iter().filter(|&part| part != Knows::NOTHING) {
                if std::mem::replace(&mut last, part) != part {
                    all = self.knowledge.join(all, part);
                }
            }
        }
        self.items[items].iter_mut().for_each(|item| (item.acquired, item.observed) = (all, Knows::NOTHING));
        all
    }

    pub fn fence(&mut self, item: u32, flags: u64, order: u64, scope: u64) {
        let Some(&Item { acquired, observed, .. }) = self.items.get(item as usize) else { return };
        if acquires(order) {
            let state = &mut self.items[item as usize];
            (state.acquired, state.observed) = (self.knowledge.join(acquired, observed), Knows::NOTHING);
        }
        if releases(order) {
            self.round += 1;
            let release = self.release(item, flags, is_device(scope));
            let earlier = self.items[item as usize].fence;
            self.items[item as usize].fence = Some(earlier.map_or(release, |earlier| release.with_earlier(earlier)));
            self.fences = (self.fences.0 | flags, self.fences.1 || is_device(scope));
        }
    }

    /// An atomic has read or written the address. Those of OpenCL 1.x have no orders, and are taken to acquire, and
    /// to release what a fence or a barrier came after.
    pub fn atomic(&mut self, item: u32, at: (u64, MemorySpace), (order, scope): (u64, u64), does: Atomic) {
        let Some(&state) = self.items.get(item as usize) else { return };
        let device = is_device(scope);
        if does.reads {
            let state = &mut self.items[item as usize];
            let known = if does.is_opencl1 || acquires(order) { &mut state.acquired } else { &mut state.observed };
            *known = self.knowledge.read(*known, at, device);
        }
        if !does.writes {
            return;
        }
        if releases(order) {
            self.round += 1;
            let release = self.release(item, FENCE_LOCAL | FENCE_GLOBAL, device);
            self.knowledge.publish(at, release, self.round);
            // It has also acquired its own release, which a barrier then passes on. DPC++'s reductions rely on that.
            if does.reads && acquires(order) {
                let state = &mut self.items[item as usize];
                state.acquired = self.knowledge.read(state.acquired, at, device);
            }
            return;
        }
        let by_barrier =
            self.barrier_release.map(|(release, widely)| Release { device: widely || does.is_opencl1, ..release });
        for release in [by_barrier, state.fence].into_iter().flatten() {
            self.knowledge.publish(at, Release { device: release.device && device, ..release }, self.round);
        }
    }

    fn release(&self, item: u32, flags: u64, device: bool) -> Release {
        let is_fenced = [flags & FENCE_LOCAL != 0, flags & (FENCE_GLOBAL | FENCE_IMAGE) != 0];
        let if_fenced = |rounds: &[Round]| [0, 1].map(|memory| if is_fenced[memory] { rounds[memory] } else { 0 });
        Release {
            group: self.group_starts.len() as u32 - 1,
            item,
            division: self.division,
            device,
            own: if_fenced(&[self.round; 2]),
            sub_group: if_fenced(&self.sub_groups[self.division.of(item)].fenced),
            // A device's fence pushes out all that the group wrote before it last met, whatever that barrier named.
            whole_group: if_fenced(&[self.last_barrier; 2]),
            acquired: self.items[item as usize].acquired,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub reads: bool,
    pub writes: bool,
    pub is_opencl1: bool,
}

impl Meeting {
    fn fence(&mut self, flags: u64, round: Round) {
        // Before OpenCL 2.0 there was no flag for images, and the global one did for them.
        let flags = flags | if flags & FENCE_GLOBAL != 0 { FENCE_IMAGE } else { 0 };
        for memory in MemorySpace::ALL.into_iter().filter(|memory| flags & memory.flag() != 0) {
            self.fenced[memory as usize] = round;
        }
    }
}
