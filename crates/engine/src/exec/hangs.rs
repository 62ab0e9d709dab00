//! Detects loops that can never end, by noticing that their state repeats.

use std::hash::{DefaultHasher, Hasher};

use super::{InterruptFlag, Machine};
use crate::api::WorkItem;

/// Detects a loop without barriers whose iterations all have the same state.
#[derive(Default)]
pub struct SpinDetector {
    /// The site, state and work-item of the last poll.
    last: (u32, u64, WorkItem),
    repeats: u32,
    /// In lockstep, work-items poll in turn. This has the last poll of each, by linear local id.
    last_by_item: Vec<Option<(u32, u64, WorkItem)>>,
    /// The first of the work-items that have repeated their polls.
    first_repeating: u32,
}

impl SpinDetector {
    /// One repeat would do, but hashes may collide, and another thread may be about to end the wait.
    const MAX_REPEATS: u32 = 100_000;

    pub fn is_repeating(&self) -> bool {
        self.repeats > 0
    }

    pub(super) fn is_stuck(&mut self, site: u32, state: u64, item: WorkItem) -> bool {
        let poll = (site, state, item);
        self.repeats = if std::mem::replace(&mut self.last, poll) == poll { self.repeats + 1 } else { 0 };
        self.repeats >= Self::MAX_REPEATS
    }

    /// The same for code in lockstep, which is stuck when all that poll repeat themselves. It blames the first of them.
    fn is_stuck_in_lockstep(&mut self, site: u32, state: Option<u64>, item: WorkItem) -> bool {
        let local = item.local as usize;
        self.last_by_item.resize(self.last_by_item.len().max(local + 1), None);
        let poll = state.map(|state| (site, state, item));
        let is_repeated = std::mem::replace(&mut self.last_by_item[local], poll) == poll && poll.is_some();
        self.repeats = if is_repeated { self.repeats + 1 } else { 0 };
        self.first_repeating = if self.repeats > 1 { self.first_repeating.min(item.local) } else { item.local };
        self.repeats >= Self::MAX_REPEATS && item.local == self.first_repeating
    }
}

impl Machine<'_> {
    /// Call at each poll of code in lockstep. `state` is the loop's, if it has one.
    pub(super) fn is_stuck_in_lockstep(&mut self, site: u32, state: Option<u64>) -> bool {
        let is_stuck = self.spin.is_stuck_in_lockstep(site, state, self.item());
        // Steps make a loop too slow to repeat itself often enough while a periodic flag is set.
        let flag = if self.spin.is_repeating() { InterruptFlag::always_set() } else { self.interrupt_flag };
        self.context.interrupt_flag = flag.address();
        is_stuck
    }
}

/// A search for a cycle begins at this barrier of a group, and again whenever the count has doubled.
const FIRST_SEARCH: u64 = 1 << 12;
/// The longest cycle that a search finds, in barriers.
const MAX_PERIOD: u64 = 64;

/// Detects livelock, in the manner of Brent's cycle detection. At a barrier, a group's whole state is its private and
/// local memory and the device memory that it can write. If their hashes repeat, the loop is infinite.
#[derive(Default)]
pub struct BarrierLivelockDetector {
    barriers: u64,
    search: Option<CycleSearch>,
}

struct CycleSearch {
    group_hash: u64,
    /// The barrier by which the hash must repeat.
    deadline: u64,
    /// Device memory may be large, so it is hashed only once the group's own memory has repeated.
    device_hash: Option<u64>,
}

impl BarrierLivelockDetector {
    /// Call each time the group passes a sync point.
    #[inline]
    pub fn is_stuck(&mut self, machine: &Machine) -> bool {
        self.barriers += 1;
        self.barriers >= FIRST_SEARCH && self.search(machine)
    }

    fn search(&mut self, machine: &Machine) -> bool {
        let deadline = self.barriers + MAX_PERIOD;
        let Some(search) = self.search.take().filter(|search| self.barriers <= search.deadline) else {
            if self.barriers.is_power_of_two() {
                self.search = Some(CycleSearch { group_hash: machine.hash_group_state(), deadline, device_hash: None });
            }
            return false;
        };
        if machine.hash_group_state() != search.group_hash {
            self.search = Some(search);
            return false;
        }
        let device_hash = Some(hash_device_memory(machine));
        if search.device_hash.is_none() {
            self.search = Some(CycleSearch { deadline, device_hash, ..search });
        }
        search.device_hash == device_hash
    }
}

fn hash_device_memory(machine: &Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    let written = machine.objects.bound.iter().filter(|object| object.usage.writes && object.is_accessible());
    written.filter_map(|object| object.region()).for_each(|region| region.bytes().hash_into(&mut hasher));
    hasher.finish()
}
