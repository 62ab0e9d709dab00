//! Detects data races under the OpenCL memory model, from plain events: accesses, barriers, fences and atomics.
//!
//! # Algorithm
//! It is a happens-before detector like FastTrack and ThreadSanitizer, without their vector clocks, which would need
//! an entry for each work-item. Groups run one after another, so time is one counter of *epochs*.
//! - [`history`] keeps, for each 4-byte word, the epoch and work-item of the accesses that a later one could race with.
//! - [`happens_before`] orders two accesses of a group by the last epoch that a barrier has fenced.
//! - [`sync_graph`] logs releases and acquires, and is searched only when two accesses would otherwise race.
//!
//! # What it can miss
//! - Every word with a race gets a conflict, but not every racing pair of accesses does.
//! - It sees one schedule. A release and an acquire order two accesses if they did in that schedule.
//! - An acquire is taken to read all earlier releases to its address, even if a plain store came between.
//! - Of two racing writes, only the later is checked against further reads.
//! - It allows what OpenCL 1.x code relies on and devices provide, as noted in [`happens_before`].
//! - After 2^25 epochs it starts afresh at the next group, and within a group it stops at 2^26. It then sets
//!   [`History::has_overflowed`].
//!
//! [`filter`] is a separate, coarser test for speculative code. It has false positives, and no false negatives.

pub mod filter;
mod happens_before;
mod history;
mod overflow;
mod records;
mod search;
mod sync_graph;

pub use happens_before::{AtomicEvent, HappensBefore};
pub use history::{AccessEvent, Conflict, History};

/// The local id under which a group's asynchronous copies access memory. No work-item has it.
pub const ASYNC_COPY_ITEM: u32 = (1 << 13) - 1;

/// The memories that fences tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySpace {
    Local = 0,
    Global = 1,
    Image = 2,
}

impl MemorySpace {
    const ALL: [Self; 3] = [Self::Local, Self::Global, Self::Image];

    /// Its bit among the fence flags.
    pub fn flag(self) -> u64 {
        1 << self as u64
    }
}

/// What an access does, as far as races go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessKind(u8);

impl AccessKind {
    pub const READ: Self = Self(0);
    pub const WRITE: Self = Self(Self::WRITES);
    /// A plain write that another work-item's has replaced. No access has these bits.
    const OVERWRITTEN: Self = Self(Self::WRITES | Self::ATOMIC_EVERYWHERE);
    const WRITES: u8 = 1;
    const ATOMIC_IN_GROUP: u8 = 2;
    const ATOMIC_EVERYWHERE: u8 = 4;

    pub fn new(writes: bool, atomic_in_group: bool, atomic_everywhere: bool) -> Self {
        let bit = |set, bit| if set { bit } else { 0 };
        let atomic = bit(atomic_in_group, Self::ATOMIC_IN_GROUP) | bit(atomic_everywhere, Self::ATOMIC_EVERYWHERE);
        Self(bit(writes, Self::WRITES) | atomic)
    }

    pub fn writes(self) -> bool {
        self.0 & Self::WRITES != 0
    }

    pub fn is_atomic(self) -> bool {
        self.0 & Self::ATOMIC_IN_GROUP != 0
    }

    pub fn is_device_atomic(self) -> bool {
        self.0 & Self::ATOMIC_EVERYWHERE != 0
    }

    /// Whether the two race when nothing orders them.
    fn conflicts(self, other: Self, same_group: bool) -> bool {
        let atomic = if same_group { Self::ATOMIC_IN_GROUP } else { Self::ATOMIC_EVERYWHERE };
        (self.0 | other.0) & Self::WRITES != 0 && self.0 & other.0 & atomic == 0
    }

    /// Whether this conflicts with everything that `other` does.
    fn covers(self, other: Self) -> bool {
        (self.writes() || !other.writes()) && self.0 & !other.0 & !Self::WRITES == 0
    }
}
