//! The memory that fast code looks for races with.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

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
        let mut repeated = 0;
        for grain in self.grain.covering(range) {
            let (word, bit) = (grain / 64, 1 << (grain % 64));
            repeated |= self.bits[word] & bit;
            self.bits[word] |= bit;
            self.used = self.used.start.min(word)..self.used.end.max(word + 1);
        }
        (repeated == 0).then_some(())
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
