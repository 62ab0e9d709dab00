//! A quick test for races, with one cell for each word or byte, that threads can share.
//!
//! A cell tells who touched its memory last and how. It knows barriers of whole groups and nothing else, so it
//! doubts code that relies on finer order.

use super::AccessKind;

const MANY: u32 = 1 << 0;
/// The group has also done something else here, so no other group may touch it.
const OWNED: u32 = 1 << 1;
/// Several groups have touched it, all in the same harmless way.
const SHARED: u32 = 1 << 2;
const READ: u32 = 1 << 3;
const ATOMIC: u32 = 2 << 3;
const WRITE: u32 = READ | ATOMIC;
const FLAG_BITS: u32 = 5;

/// How a launch packs a group, a phase between barriers and a work-item into a cell.
#[derive(Clone, Copy, Debug)]
pub struct Tokens {
    phase_shift: u32,
    group_shift: u32,
}

impl Tokens {
    /// `None` when the ids do not fit.
    pub fn new(groups: u64, items: usize) -> Option<Self> {
        let bits = |count: u64| count.checked_next_power_of_two().map(u64::trailing_zeros);
        let phase_shift = FLAG_BITS + bits(items as u64)?;
        let group_shift = u32::BITS.checked_sub(bits(groups)?)?;
        (phase_shift <= group_shift).then_some(Self { phase_shift, group_shift })
    }

    pub fn last_phase(self) -> u32 {
        (1 << (self.group_shift - self.phase_shift)) - 1
    }

    /// The part of a token that a group's work-items share. Phases past the last count as one, which only adds doubt.
    pub fn phase(self, group: u64, phase: u32) -> u32 {
        (group << self.group_shift | u64::from(phase.min(self.last_phase())) << self.phase_shift) as u32
    }

    /// The cell of memory that only this access has touched.
    #[inline]
    pub fn mark(phase: u32, item: u32, class: AccessKind) -> u32 {
        let kind = match (class.is_atomic(), class.writes()) {
            (true, _) if class.is_device_atomic() => ATOMIC,
            (true, _) => ATOMIC | OWNED,
            (false, true) => WRITE,
            (false, false) => READ,
        };
        phase | item << FLAG_BITS | kind
    }

    /// The same mark for a later work-item.
    #[inline]
    pub fn for_lane(first: u32, lane: u32) -> u32 {
        first + (lane << FLAG_BITS)
    }

    /// Whether two cells for one place may race, when no group has been in both.
    #[inline]
    pub fn clash(a: u32, b: u32) -> bool {
        a != 0 && b != 0 && ((a ^ b) & WRITE != 0 || a & WRITE == WRITE || (a | b) & OWNED != 0)
    }

    /// Like [`Self::next`] for local memory, where no other group ever comes, and earlier phases leave no trace.
    #[inline]
    pub fn next_in_group(self, cell: u32, mark: u32) -> Option<u32> {
        let difference = cell ^ mark;
        if difference >> self.phase_shift != 0 || cell == 0 {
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
        let is_alike = cell & WRITE == kind;
        let is_harmless = is_alike && kind != WRITE;
        if cell & SHARED != 0 || difference >> self.group_shift != 0 {
            (is_harmless && (cell | mark) & OWNED == 0).then_some(SHARED | kind)
        } else if difference >> self.phase_shift != 0 {
            Some(mark | if is_alike { cell & OWNED } else { OWNED })
        } else if difference >> FLAG_BITS == 0 && cell & MANY == 0 {
            Some(cell | mark)
        } else {
            is_harmless.then_some(cell | MANY | mark & OWNED)
        }
    }
}
