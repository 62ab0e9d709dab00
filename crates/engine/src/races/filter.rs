//! A coarse test for races, with one 32-bit cell for each word or byte, that threads can share.
//!
//! A cell holds the group, epoch, work-item and kind of the last access. An epoch is the time between two barriers of a
//! whole group. No finer order is known, so code that relies on one draws a false positive.

use clsan_ir::memory_model::MemoryScope;

use super::AccessKind;

/// Several work-items of the group have touched it in this epoch, all in the same harmless way.
const MANY: u32 = 1 << 0;
/// The group has also done something else here, so no other group may touch it.
const OWNED: u32 = 1 << 1;
/// Several groups have touched it, all in the same harmless way.
const SHARED: u32 = 1 << 2;
const READ: u32 = 1 << 3;
const ATOMIC: u32 = 2 << 3;
const WRITE: u32 = READ | ATOMIC;
const FLAG_BITS: u32 = 5;

/// How a launch packs a group, an epoch and a work-item into a cell, from the top bit down to the flags.
#[derive(Clone, Copy, Debug)]
pub struct CellEncoding {
    epoch_shift: u32,
    group_shift: u32,
}

impl CellEncoding {
    /// `None` when the ids do not fit.
    pub fn new(groups: u64, items: usize) -> Option<Self> {
        let bits = |count: u64| count.checked_next_power_of_two().map(u64::trailing_zeros);
        let epoch_shift = FLAG_BITS + bits(items as u64)?;
        let group_shift = u32::BITS.checked_sub(bits(groups)?)?;
        (epoch_shift <= group_shift).then_some(Self { epoch_shift, group_shift })
    }

    pub fn max_epoch(self) -> u32 {
        (1 << (self.group_shift - self.epoch_shift)) - 1
    }

    /// The cell of memory that only this access has touched. Epochs past the last count as one, which only adds false
    /// positives.
    #[inline]
    pub fn mark(self, group: u64, epoch: u32, item: u32, kind: AccessKind) -> u32 {
        // An atomic with a narrower scope counts as a plain access.
        let flags = match (kind.is_atomic_in(MemoryScope::WorkGroup), kind.writes()) {
            (true, _) if kind.is_device_atomic() => ATOMIC,
            (true, _) => ATOMIC | OWNED,
            (false, true) => WRITE,
            (false, false) => READ,
        };
        (group << self.group_shift | u64::from(epoch.min(self.max_epoch())) << self.epoch_shift) as u32
            | item << FLAG_BITS
            | flags
    }

    /// The same mark for a later work-item.
    #[inline]
    pub fn for_lane(first: u32, lane: u32) -> u32 {
        first + (lane << FLAG_BITS)
    }

    /// Whether two cells for one unit may race, given that no group has marked both.
    #[inline]
    pub fn conflict(a: u32, b: u32) -> bool {
        a != 0 && b != 0 && ((a ^ b) & WRITE != 0 || a & WRITE == WRITE || (a | b) & OWNED != 0)
    }

    /// Like [`Self::next`] for local memory, which no other group touches, so that earlier epochs do not matter.
    #[inline]
    pub fn next_in_group(self, cell: u32, mark: u32) -> Option<u32> {
        let difference = cell ^ mark;
        if difference >> self.epoch_shift != 0 || cell == 0 {
            Some(mark)
        } else if difference >> FLAG_BITS == 0 && cell & MANY == 0 {
            Some(cell | mark)
        } else {
            (difference & WRITE == 0 && mark & WRITE != WRITE).then_some(cell | MANY)
        }
    }

    /// The cell after the access with this mark, or `None` if that may race.
    #[inline]
    pub fn next(self, cell: u32, mark: u32) -> Option<u32> {
        if cell == 0 || (cell ^ mark) & !WRITE == 0 {
            return Some(cell | mark);
        }
        let difference = u64::from(cell ^ mark);
        let kind = mark & WRITE;
        let is_same_kind = cell & WRITE == kind;
        let is_harmless = is_same_kind && kind != WRITE;
        if cell & SHARED != 0 || difference >> self.group_shift != 0 {
            (is_harmless && (cell | mark) & OWNED == 0).then_some(SHARED | kind)
        } else if difference >> self.epoch_shift != 0 {
            Some(mark | if is_same_kind { cell & OWNED } else { OWNED })
        } else if difference >> FLAG_BITS == 0 && cell & MANY == 0 {
            Some(cell | mark)
        } else {
            is_harmless.then_some(cell | MANY | mark & OWNED)
        }
    }
}
