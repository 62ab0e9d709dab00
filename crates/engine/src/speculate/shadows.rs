//! The memory that fast code looks for races with.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicU32};

use parking_lot::Mutex;

use super::Lanes;
use crate::memory::Arena;
use crate::races::filter::Tokens;

/// The bytes that are watched as one, as a power of two.
#[derive(Clone, Copy)]
pub struct Grain(u32);

impl Grain {
    pub fn new(splits_words: bool) -> Self {
        Self(if splits_words { 0 } else { 2 })
    }

    /// Calls `visit` with each running lane and each grain of its access, counted from the address `start`.
    #[inline(always)]
    fn each(self, lanes: Lanes, start: u64, mut visit: impl FnMut(u32, usize) -> Option<()>) -> Option<()> {
        // Most accesses are one grain in every lane.
        let skew = lanes.addresses.iter().fold(start, |all, address| all | address) & ((1 << self.0) - 1);
        if lanes.bytes == 1 << self.0 && skew == 0 {
            return lanes.each(start, |lane, range| visit(lane, range.start >> self.0));
        }
        lanes.each(start, |lane, range| self.covering(range).try_for_each(|grain| visit(lane, grain)))
    }

    /// The numbers of the grains in a range of offsets.
    #[inline]
    fn covering(self, range: Range<usize>) -> Range<usize> {
        range.start >> self.0..(range.end + (1 << self.0) - 1) >> self.0
    }
}

/// A cell of the race filter for each grain.
pub struct Cells {
    cells: Arena,
    grain: Grain,
}

impl Cells {
    pub fn new(bytes: usize, grain: Grain) -> Option<Self> {
        Some(Self { cells: Arena::new((grain.covering(0..bytes).len() as u64).checked_mul(4)?)?, grain })
    }

    #[inline]
    fn all(&self) -> &[AtomicU32] {
        // SAFETY: an arena is aligned and zeroed, and this one is used in no other way.
        unsafe { std::slice::from_raw_parts(self.cells.start() as *const AtomicU32, self.cells.size() as usize / 4) }
    }

    pub fn clear(&mut self) {
        self.cells.bytes().fill(0);
    }

    /// For local memory. `None` when the access may race.
    #[inline(always)]
    pub fn mark(&self, lanes: Lanes, start: u64, tokens: Tokens, first: u32) -> Option<()> {
        let cells = self.all();
        self.grain.each(lanes, start, |lane, grain| {
            let next = tokens.next_in_group(cells[grain].load(Relaxed), Tokens::for_lane(first, lane));
            next.map(|next| cells[grain].store(next, Relaxed))
        })
    }

    #[inline(always)]
    pub fn mark_shared(&self, lanes: Lanes, start: u64, tokens: Tokens, first: u32) -> Option<()> {
        let cells = self.all();
        self.grain.each(lanes, start, |lane, grain| {
            let mut old = cells[grain].load(Relaxed);
            while let new = tokens.next(old, Tokens::for_lane(first, lane))?
                && new != old
                && let Err(changed) = cells[grain].compare_exchange_weak(old, new, Relaxed, Relaxed)
            {
                old = changed;
            }
            Some(())
        })
    }
}

/// One thread's own cells for an allocation. They need no atomics, and are compared with the other threads' at the end.
pub struct OwnCells {
    /// Zero outside the pieces in use.
    cells: Vec<u32>,
    grain: Grain,
    /// By piece.
    in_use: Vec<bool>,
}

const PIECE: usize = 1024;
/// Cleared cells are kept for the next launch, since fresh pages cost more than all the checking.
static SPARES: Mutex<Vec<Vec<u32>>> = Mutex::new(Vec::new());
const MAX_SPARE_CELLS: usize = 64 << 20;

impl OwnCells {
    pub const PIECE_BYTES: usize = PIECE * size_of::<u32>();

    fn pieces(bytes: usize, grain: Grain) -> usize {
        grain.covering(0..bytes).len().div_ceil(PIECE)
    }

    pub fn new(bytes: usize, grain: Grain) -> Self {
        let pieces = Self::pieces(bytes, grain);
        let mut spares = SPARES.lock();
        let spare = spares.iter().position(|spare| spare.len() >= pieces * PIECE).map(|at| spares.swap_remove(at));
        Self { cells: spare.unwrap_or_else(|| vec![0; pieces * PIECE]), grain, in_use: vec![false; pieces] }
    }

    /// `None` when the access may race, or the threads have together used all the `allowed` pieces.
    #[inline(always)]
    pub fn mark(&mut self, lanes: Lanes, start: u64, tokens: Tokens, first: u32, allowed: &AtomicIsize) -> Option<()> {
        let cells = &mut self.cells[..];
        let in_use = &mut self.in_use[..];
        self.grain.each(lanes, start, |lane, grain| {
            let mark = Tokens::for_lane(first, lane);
            if !in_use[grain / PIECE] {
                // Writing first spares a fresh page the fault for reading.
                (in_use[grain / PIECE], cells[grain]) = (true, mark);
                (allowed.fetch_sub(1, Relaxed) > 0).then_some(())?;
            }
            tokens.next(cells[grain], mark).map(|next| cells[grain] = next)
        })
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        let pieces = self.cells.chunks(PIECE).zip(other.cells.chunks(PIECE)).zip(self.in_use.iter().zip(&other.in_use));
        let mut shared = pieces.filter(|(_, (here, there))| **here && **there);
        shared.any(|((a, b), _)| a.iter().zip(b).fold(false, |clash, (&a, &b)| clash | Tokens::clash(a, b)))
    }
}

impl Drop for OwnCells {
    fn drop(&mut self) {
        let mut spares = SPARES.lock();
        if spares.iter().map(Vec::len).sum::<usize>() + self.cells.len() <= MAX_SPARE_CELLS {
            self.cells
                .chunks_mut(PIECE)
                .zip(&self.in_use)
                .filter(|piece| *piece.1)
                .for_each(|(piece, _)| piece.fill(0));
            spares.push(std::mem::take(&mut self.cells));
        }
    }
}

/// A bit for each grain that one thread has written. It serves memory that is only written, and mostly once.
pub struct WriteBitmap {
    bits: Vec<u64>,
    grain: Grain,
    /// The words of `bits` that may be set.
    used: Range<usize>,
}

impl WriteBitmap {
    pub fn new(bytes: usize, grain: Grain) -> Self {
        let words = grain.covering(0..bytes).len().div_ceil(64);
        Self { bits: vec![0; words], grain, used: Range { start: words, end: 0 } }
    }

    /// `None` when some grain was written before.
    #[inline(always)]
    pub fn add(&mut self, lanes: Lanes, start: u64) -> Option<()> {
        let bits = &mut self.bits[..];
        let Range { start: mut low, end: mut high } = self.used.clone();
        self.grain.each(lanes, start, |_, grain| {
            let word = grain / 64;
            let bit = 1 << (grain % 64);
            (low, high) = (low.min(word), high.max(word + 1));
            bits[word] ^= bit;
            (bits[word] & bit != 0).then_some(())
        })?;
        self.used = low..high;
        Some(())
    }

    pub fn merge(&mut self, other: &Self) -> Option<()> {
        let mut repeated = 0;
        for word in other.used.clone().filter(|&word| other.bits[word] != 0) {
            repeated |= self.bits[word] & other.bits[word];
            self.bits[word] |= other.bits[word];
        }
        (repeated == 0).then_some(())
    }
}
