//! The memory that fast code looks for races with.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicU32};

use parking_lot::Mutex;

use crate::exec::Arena;
use crate::races::filter::Tokens;

/// The bytes that are watched as one, as a power of two.
#[derive(Clone, Copy)]
pub struct Grain(u32);

impl Grain {
    pub fn new(splits_words: bool) -> Self {
        Self(if splits_words { 0 } else { 2 })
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

    /// For cells that only one thread uses. `None` when the access may race.
    #[inline]
    pub fn mark(&self, range: Range<usize>, tokens: Tokens, mark: u32) -> Option<()> {
        for cell in &self.all()[self.grain.covering(range)] {
            cell.store(tokens.next_in_group(cell.load(Relaxed), mark)?, Relaxed);
        }
        Some(())
    }

    #[inline]
    pub fn mark_shared(&self, range: Range<usize>, tokens: Tokens, mark: u32) -> Option<()> {
        for cell in &self.all()[self.grain.covering(range)] {
            let mut old = cell.load(Relaxed);
            while let new = tokens.next(old, mark)?
                && new != old
                && let Err(changed) = cell.compare_exchange_weak(old, new, Relaxed, Relaxed)
            {
                old = changed;
            }
        }
        Some(())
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
const MOST_SPARE_CELLS: usize = 64 << 20;

impl OwnCells {
    pub fn pieces(bytes: usize, grain: Grain) -> usize {
        grain.covering(0..bytes).len().div_ceil(PIECE)
    }

    pub fn new(bytes: usize, grain: Grain) -> Self {
        let (pieces, mut spares) = (Self::pieces(bytes, grain), SPARES.lock());
        let spare = spares.iter().position(|spare| spare.len() >= pieces * PIECE).map(|at| spares.swap_remove(at));
        Self { cells: spare.unwrap_or_else(|| vec![0; pieces * PIECE]), grain, in_use: vec![false; pieces] }
    }

    /// `None` when the access may race, or the threads have together used all the `allowed` pieces.
    #[inline]
    pub fn mark(&mut self, range: Range<usize>, tokens: Tokens, mark: u32, allowed: &AtomicIsize) -> Option<()> {
        for index in self.grain.covering(range) {
            if !self.in_use[index / PIECE] {
                self.in_use[index / PIECE] = true;
                // Writing first spares a fresh page the fault for reading.
                self.cells[index] = mark;
                (allowed.fetch_sub(1, Relaxed) > 0).then_some(())?;
            }
            self.cells[index] = tokens.next(self.cells[index], mark)?;
        }
        Some(())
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
        if spares.iter().map(Vec::len).sum::<usize>() + self.cells.len() <= MOST_SPARE_CELLS {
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
pub struct Tally {
    bits: Vec<u64>,
    grain: Grain,
    /// The words of `bits` that may be set.
    used: Range<usize>,
}

impl Tally {
    pub fn new(bytes: usize, grain: Grain) -> Self {
        let words = grain.covering(0..bytes).len().div_ceil(64);
        Self { bits: vec![0; words], grain, used: Range { start: words, end: 0 } }
    }

    /// `None` when some grain was written before.
    #[inline]
    pub fn add(&mut self, range: Range<usize>) -> Option<()> {
        let Range { mut start, end } = self.grain.covering(range);
        self.used = self.used.start.min(start / 64)..self.used.end.max(end.div_ceil(64));
        while start < end {
            let count = (end - start).min(64 - start % 64);
            let (word, bits) = (&mut self.bits[start / 64], u64::MAX >> (64 - count) << (start % 64));
            (std::mem::replace(word, *word | bits) & bits == 0).then_some(())?;
            start += count;
        }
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
