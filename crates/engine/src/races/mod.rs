//! Data races, by the OpenCL memory model.
//!
//! [`order`] knows which accesses happen before which, and [`history`] keeps the accesses that a later one could
//! still race with. Every word that has a race gets a conflict, though not every racing pair does. [`filter`] is a quick test for fast code that may doubt without cause,
//! but never misses a race.

pub mod filter;
mod history;
mod knowledge;
mod order;
mod overflow;
mod records;
mod search;

use clsan_passes::AccessSite;
pub use history::{Access, Conflict, History};
pub use order::{Atomic, Order};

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

    pub fn of(site: &AccessSite) -> Self {
        Self::new(site.mode.writes(), site.atomic_scope.is_some(), site.is_device_atomic())
    }

    pub fn new(writes: bool, atomic_in_group: bool, atomic_everywhere: bool) -> Self {
        let bit = |set, bit| if set { bit } else { 0 };
        Self(
            bit(writes, Self::WRITES)
                | bit(atomic_in_group, Self::ATOMIC_IN_GROUP)
                | bit(atomic_everywhere, Self::ATOMIC_EVERYWHERE),
        )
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
