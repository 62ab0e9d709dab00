//! The shadow memory in which speculative code looks for races. Each method aborts if an access may race.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicU32};

use parking_lot::Mutex;

use crate::exec::{Aborted, HookResult, LaneAccess, abort_if};
use crate::memory::Arena;
use crate::races::filter::CellEncoding;

/// The base-2 logarithm of the bytes in a unit, which is tracked as a whole: a word, or a byte if accesses split words.
#[derive(Clone, Copy)]
pub struct Granularity(u32);

impl Granularity {
    pub fn new(splits_words: bool) -> Self {
        Self(if splits_words { 0 } else { 2 })
    }

    /// Calls `visit` with each active lane and each unit of its access, counted from the address `start`.
    #[inline(always)]
    fn each(self, access: LaneAccess, start: u64, mut visit: impl FnMut(u32, usize) -> HookResult) -> HookResult {
        // Most accesses are one unit in every lane.
        let skew = access.addresses.iter().fold(start, |all, address| all | address) & ((1 << self.0) - 1);
        if access.bytes == 1 << self.0 && skew == 0 {
            return access.each(start, |lane, range| visit(lane, range.start >> self.0));
        }
        access.each(start, |lane, range| self.covering(range).try_for_each(|unit| visit(lane, unit)))
    }

    /// The numbers of the units in a range of offsets.
    #[inline]
    fn covering(self, range: Range<usize>) -> Range<usize> {
        range.start >> self.0..(range.end + (1 << self.0) - 1) >> self.0
    }
}

/// A cell of the race filter for each unit.
pub struct Cells {
    cells: Arena,
    granularity: Granularity,
}

impl Cells {
    pub fn new(bytes: usize, granularity: Granularity) -> Option<Self> {
        Some(Self { cells: Arena::new((granularity.covering(0..bytes).len() as u64).checked_mul(4)?)?, granularity })
    }

    #[inline]
    fn all(&self) -> &[AtomicU32] {
        // SAFETY: an arena is aligned and zeroed, and this one is used in no other way.
        unsafe { std::slice::from_raw_parts(self.cells.start() as *const AtomicU32, self.cells.size() as usize / 4) }
    }

    pub fn clear(&mut self) {
        self.cells.bytes().fill(0);
    }

    /// `first` is the mark of lane 0.
    #[inline(always)]
    pub fn mark_local(&self, access: LaneAccess, start: u64, encoding: CellEncoding, first: u32) -> HookResult {
        let cells = self.all();
        self.granularity.each(access, start, |lane, unit| {
            let next = encoding.next_in_group(cells[unit].load(Relaxed), CellEncoding::for_lane(first, lane));
            next.map(|next| cells[unit].store(next, Relaxed)).ok_or(Aborted)
        })
    }

    #[inline(always)]
    pub fn mark_shared(&self, access: LaneAccess, start: u64, encoding: CellEncoding, first: u32) -> HookResult {
        let cells = self.all();
        self.granularity.each(access, start, |lane, unit| {
            let mut old = cells[unit].load(Relaxed);
            while let new = encoding.next(old, CellEncoding::for_lane(first, lane)).ok_or(Aborted)?
                && new != old
                && let Err(changed) = cells[unit].compare_exchange_weak(old, new, Relaxed, Relaxed)
            {
                old = changed;
            }
            Ok(())
        })
    }
}

/// One thread's own cells for an allocation. They need no atomics, and are compared with the other threads' at the end.
pub struct ThreadCells {
    /// Zero outside the blocks in use.
    cells: Vec<u32>,
    granularity: Granularity,
    /// By block. Every access tests it, so it has a byte for each and not a bit.
    in_use: Vec<bool>,
}

const BLOCK: usize = 1024;
/// Cleared cells are kept for the next launch, since fresh pages cost more than all the checking.
static SPARES: Mutex<Vec<Vec<u32>>> = Mutex::new(Vec::new());
const MAX_SPARE_CELLS: usize = 64 << 20;

impl ThreadCells {
    pub const BLOCK_BYTES: usize = BLOCK * size_of::<u32>();

    pub fn new(bytes: usize, granularity: Granularity) -> Self {
        let blocks = granularity.covering(0..bytes).len().div_ceil(BLOCK);
        let mut spares = SPARES.lock();
        let spare = spares.iter().position(|spare| spare.len() >= blocks * BLOCK).map(|at| spares.swap_remove(at));
        Self { cells: spare.unwrap_or_else(|| vec![0; blocks * BLOCK]), granularity, in_use: vec![false; blocks] }
    }

    /// Also aborts when the threads have used up `blocks_left`.
    #[inline(always)]
    pub fn mark(
        &mut self,
        access: LaneAccess,
        start: u64,
        encoding: CellEncoding,
        first: u32,
        blocks_left: &AtomicIsize,
    ) -> HookResult {
        let cells = &mut self.cells[..];
        let in_use = &mut self.in_use[..];
        self.granularity.each(access, start, |lane, unit| {
            let mark = CellEncoding::for_lane(first, lane);
            if !in_use[unit / BLOCK] {
                // Writing first saves a fresh page the extra fault of a read.
                in_use[unit / BLOCK] = true;
                cells[unit] = mark;
                abort_if(blocks_left.fetch_sub(1, Relaxed) <= 0)?;
            }
            encoding.next(cells[unit], mark).map(|next| cells[unit] = next).ok_or(Aborted)
        })
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let blocks = self.cells.chunks(BLOCK).zip(other.cells.chunks(BLOCK)).zip(self.in_use.iter().zip(&other.in_use));
        let mut shared = blocks.filter(|(_, (here, there))| **here && **there);
        shared.any(|((a, b), _)| {
            a.iter().zip(b).fold(false, |conflict, (&a, &b)| conflict | CellEncoding::conflict(a, b))
        })
    }
}

impl Drop for ThreadCells {
    fn drop(&mut self) {
        let mut spares = SPARES.lock();
        if spares.iter().map(Vec::len).sum::<usize>() + self.cells.len() <= MAX_SPARE_CELLS {
            let used = self.cells.chunks_mut(BLOCK).zip(&self.in_use).filter(|(_, in_use)| **in_use);
            used.for_each(|(block, _)| block.fill(0));
            spares.push(std::mem::take(&mut self.cells));
        }
    }
}

/// A bit for each unit that one thread has written. It serves memory that is only written, and mostly once.
pub struct WriteBitmap {
    bits: Vec<u64>,
    granularity: Granularity,
    /// The words of `bits` that may be set.
    used: Range<usize>,
}

impl WriteBitmap {
    pub fn new(bytes: usize, granularity: Granularity) -> Self {
        let words = granularity.covering(0..bytes).len().div_ceil(64);
        Self { bits: vec![0; words], granularity, used: Range { start: words, end: 0 } }
    }

    /// Aborts when some unit was written before.
    #[inline(always)]
    pub fn add(&mut self, access: LaneAccess, start: u64) -> HookResult {
        let bits = &mut self.bits[..];
        let Range { start: mut low, end: mut high } = self.used.clone();
        self.granularity.each(access, start, |_, unit| {
            let word = unit / 64;
            let bit = 1 << (unit % 64);
            low = low.min(word);
            high = high.max(word + 1);
            bits[word] ^= bit;
            abort_if(bits[word] & bit == 0)
        })?;
        self.used = low..high;
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) -> HookResult {
        let mut repeated = 0;
        for word in other.used.clone().filter(|&word| other.bits[word] != 0) {
            repeated |= self.bits[word] & other.bits[word];
            self.bits[word] |= other.bits[word];
        }
        abort_if(repeated != 0)
    }
}
