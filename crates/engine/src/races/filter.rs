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
/// Every access was a plain store of one value. With [`SHARED`], some of them race, and so that must stay true. Other
/// cells never have these flags together.
const ONE_VALUE: u32 = WRITE | MANY;

/// A cell, and the value that was stored first.
pub type ValueCell = [u32; 2];

/// Whether the cell says that all accesses have stored this value.
#[inline]
fn holds_only([cell, stored]: ValueCell, value: Option<u32>) -> bool {
    cell & ONE_VALUE == ONE_VALUE && value == Some(stored)
}

/// The cell after an access, which stores `value` if it is a plain store. `next` is the rule for other cells.
#[inline]
fn next_with_value(old: ValueCell, value: Option<u32>, next: impl Fn(u32) -> Option<u32>) -> Option<ValueCell> {
    let [cell, stored] = old;
    let plain = if cell & (ONE_VALUE | SHARED) == ONE_VALUE { cell & !MANY } else { cell };
    match value {
        Some(value) if cell == 0 => Some([next(0)? | MANY, value]),
        _ if holds_only(old, value) => Some([next(plain).unwrap_or(cell | SHARED) | MANY, stored]),
        _ => Some([next(plain)?, stored]),
    }
}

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

    /// The same for cells with values.
    #[inline]
    pub fn conflict_with_values(a: ValueCell, b: ValueCell) -> bool {
        Self::conflict(a[0], b[0]) && !(holds_only(a, Some(b[1])) && holds_only(b, Some(a[1])))
    }

    /// Like [`Self::next_in_group`], but plain stores of one value do not race.
    #[inline]
    pub fn next_in_group_with_value(self, cell: ValueCell, mark: u32, value: Option<u32>) -> Option<ValueCell> {
        let is_of_this_epoch = (cell[0] ^ mark) >> self.epoch_shift == 0;
        next_with_value(if is_of_this_epoch { cell } else { [0; 2] }, value, |cell| self.next_in_group(cell, mark))
    }

    /// Like [`Self::next`], but plain stores of one value do not race.
    #[inline]
    pub fn next_with_value(self, cell: ValueCell, mark: u32, value: Option<u32>) -> Option<ValueCell> {
        next_with_value(cell, value, |cell| self.next(cell, mark))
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
