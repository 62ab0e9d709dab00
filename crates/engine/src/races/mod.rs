//! Detects data races under the OpenCL memory model, from plain events: accesses, barriers, fences and atomics.
//!
//! # Algorithm
//! It is a happens-before detector like FastTrack and ThreadSanitizer, without their vector clocks, which would need
//! an entry for each work-item. Groups run one after another, so time is one counter of *epochs*.
//! - [`history`] keeps, for each 4-byte word, the epoch and work-item of the accesses that a later one could race with.
//! - [`happens_before`] orders two accesses of a group by the last epoch that a barrier has fenced.
//! - [`lockstep`] orders two accesses of a sub-group by its steps, on a device that runs it in lockstep.
//! - [`relation`] applies the rules of atomics and fences, once for local and once for global memory.
//! - [`sync_graph`] logs releases and acquires, and is searched only when two accesses would otherwise race.
//! - [`causes`] tells which scope, flag or order has left a race.
//!
//! # Where it departs from the specification
//! - Two scopes need not be the same. It is enough that each holds both work-items.
//! - It allows what OpenCL 1.x code and DPC++ rely on and devices provide, as noted in [`happens_before`] and
//!   [`relation`].
//!
//! # What it can miss
//! - Every word with a race gets a conflict, but not every racing pair of accesses does.
//! - It sees one schedule. A release and an acquire order two accesses if they did in that schedule.
//! - Only an atomic store ends a release sequence. A plain one races with the atomics, or is ordered with them.
//! - Of two racing writes, only the later is checked against further reads.
//! - A write replaces the reads of earlier epochs, so their race with another group's write of the same value is lost.
//! - After 2^25 epochs it starts afresh at the next group, and within a group it stops at 2^26. It then sets
//!   [`History::has_overflowed`].
//!
//! [`filter`] is a separate, coarser test for speculative code. It has false positives, and no false negatives.

pub mod causes;
pub mod filter;
mod happens_before;
mod history;
mod lockstep;
mod overflow;
mod records;
mod relation;
mod search;
mod sync_graph;
mod updates;

use clsan_ir::memory_model::MemoryScope;
pub use happens_before::HappensBefore;
pub use history::{AccessEvent, Conflict, History};

pub type Epoch = u32;

/// Who made an access, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessTime {
    pub epoch: Epoch,
    pub item: u32,
}

/// What the detector knows of a kernel beforehand.
#[derive(Clone, Copy)]
pub struct Rules {
    /// As in SYCL, an atomic orders local and global memory alike, wherever it is.
    pub has_one_order: bool,
    /// Whether atomics or fences may order other accesses.
    pub synchronizes: bool,
    pub has_local_memory: bool,
    /// Whether a barrier or an atomic may tell a work-item's own sub-group from the rest of its group.
    pub has_sub_group_scope: bool,
    /// The narrowest scope of its atomics on local memory, and on global memory.
    pub narrowest_atomics: [MemoryScope; 2],
}

#[derive(Clone, Copy)]
pub struct AtomicEvent {
    pub item: u32,
    /// Its address, and the memory that it is in.
    pub at: (u64, MemorySpace),
    /// For a compare-exchange, that of its outcome.
    pub order: u64,
    pub scope: MemoryScope,
    pub reads: bool,
    pub writes: bool,
    pub is_opencl1: bool,
}

/// The local id under which a group's asynchronous copies access memory. No work-item has it.
pub const ASYNC_COPY_ITEM: u32 = (1 << 13) - 1;

/// The memories that fences tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// What an access does, as far as races go. Bit 0 is set if it writes. The bits above are 0 for a plain access, and
/// one more than the scope for an atomic one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessKind(u8);

impl AccessKind {
    pub const READ: Self = Self(0);
    pub const WRITE: Self = Self(1);
    /// A plain read whose value is never used. It covers no other read, so no race that matters can hide behind it.
    pub const DISCARDED_READ: Self = Self(14);
    /// In a record, a plain write that has replaced its work-item's read. No access has these bits.
    const UPDATE: Self = Self(13);
    /// A plain write that another work-item's has replaced. No access has these bits.
    const OVERWRITTEN: Self = Self(15);

    /// `scope` is that of an atomic.
    #[inline]
    pub fn new(writes: bool, scope: Option<MemoryScope>) -> Self {
        Self(u8::from(writes) | scope.map_or(0, |scope| scope as u8 + 1) << 1)
    }

    pub fn writes(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn is_atomic(self) -> bool {
        self.is_atomic_in(MemoryScope::WorkItem)
    }

    pub fn is_device_atomic(self) -> bool {
        self.is_atomic_in(MemoryScope::Device)
    }

    /// Whether it is atomic, with this scope or a wider one.
    #[inline]
    pub fn is_atomic_in(self, scope: MemoryScope) -> bool {
        self.atomicity() > scope as u8
    }

    #[inline]
    fn atomicity(self) -> u8 {
        if self == Self::DISCARDED_READ { 0 } else { self.0 >> 1 }
    }

    /// Whether the two race when nothing orders them. `scope` is the narrowest that holds their work-items.
    fn conflicts(self, other: Self, scope: MemoryScope) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic_in(scope) && other.is_atomic_in(scope))
    }

    /// Whether this conflicts with everything that `other` does.
    fn covers(self, other: Self) -> bool {
        (self.writes() || !other.writes())
            && self.atomicity() <= other.atomicity()
            && (self != Self::DISCARDED_READ || other == self)
    }
}
