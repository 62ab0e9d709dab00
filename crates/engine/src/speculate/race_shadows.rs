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

    pub(super) fn unit_bytes(self) -> usize {
        1 << self.0
    }

    /// Calls `visit` with each active lane and each unit of its access, counted from the address `start`.
    #[inline(always)]
    pub(super) fn each(
        self,
        access: LaneAccess,
        start: u64,
        mut visit: impl FnMut(u32, usize) -> HookResult,
    ) -> HookResult {
        // Most accesses are one unit in every lane.
        let skew = access.addresses.iter().fold(start, |all, address| all | address) & ((1 << self.0) - 1);
        if access.bytes == 1 << self.0 && skew == 0 {
            return access.each(start, |lane, range| visit(lane, range.start >> self.0));
        }
        access.each(start, |lane, range| self.covering(range).try_for_each(|unit| visit(lane, unit)))
    }

    /// Like [`Self::each`], and also passes what a plain store puts in the unit, if that is known.
    #[inline(always)]
    pub(super) fn each_with_value(
        self,
        access: LaneAccess,
        start: u64,
        mut visit: impl FnMut(u32, usize, Option<u32>) -> HookResult,
    ) -> HookResult {
        let unit_bytes = 1 << self.0;
        // A closure that borrowed `access` would put it in memory on every path.
        let values = access.values;
        let skew = access.addresses.iter().fold(start, |all, address| all | address) as usize % unit_bytes;
        if access.bytes == unit_bytes as u64 && skew == 0 {
            let value = move |lane: u32| values.map(|values| values[lane as usize] as u32);
            return access.each(start, move |lane, range| visit(lane, range.start >> self.0, value(lane)));
        }
        access.each(start, move |lane, range| {
            let has_whole_units = (range.start | range.end) % unit_bytes == 0;
            let value = values.filter(|_| has_whole_units).map(|values| values[lane as usize]);
            self.covering(range).enumerate().try_for_each(|(position, unit)| {
                let part =
                    |value: u64| (value >> (8 * unit_bytes * position)) as u32 & u32::MAX >> (32 - 8 * unit_bytes);
                visit(lane, unit, value.map(part))
            })
        })
    }

    /// The numbers of the units in a range of offsets.
    #[inline]
    pub(super) fn covering(self, range: Range<usize>) -> Range<usize> {
        range.start >> self.0..(range.end + (1 << self.0) - 1) >> self.0
    }
}

/// The cells for a group's local memory, each followed by a value if stores are compared.
pub struct LocalCells {
    cells: Vec<u32>,
    granularity: Granularity,
    has_values: bool,
}

impl LocalCells {
    pub fn new(bytes: usize, granularity: Granularity, has_values: bool) -> Self {
        Self { cells: vec![0; granularity.covering(0..bytes).len() << u32::from(has_values)], granularity, has_values }
    }

    pub fn clear(&mut self) {
        self.cells.fill(0);
    }

    /// `first` is the mark of lane 0.
    #[inline(always)]
    pub fn mark(&mut self, access: LaneAccess, start: u64, encoding: CellEncoding, first: u32) -> HookResult {
        let cells = &mut self.cells[..];
        if self.has_values {
            let (cells, _) = cells.as_chunks_mut();
            return self.granularity.each_with_value(access, start, |lane, unit, value| {
                let next = encoding.next_in_group_with_value(cells[unit], CellEncoding::for_lane(first, lane), value);
                next.map(|next| cells[unit] = next).ok_or(Aborted)
            });
        }
        self.granularity.each(access, start, |lane, unit| {
            let next = encoding.next_in_group(cells[unit], CellEncoding::for_lane(first, lane));
            next.map(|next| cells[unit] = next).ok_or(Aborted)
        })
    }
}

/// A cell of the race filter for each unit, which all threads share.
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
    /// Zero outside the blocks in use. With `has_values`, each is followed by a value.
    cells: Vec<u32>,
    granularity: Granularity,
    has_values: bool,
    /// By block. Every access tests it, so it has a byte for each and not a bit.
    in_use: Vec<bool>,
    /// With `has_values`: the unit, the mark and the value of each access whose cell is still being fetched. Stores
    /// of one value are mostly scattered, and would wait for the memory one by one.
    pending: Vec<(usize, u32, Option<u32>)>,
}

const MAX_PENDING: usize = 64;
const BLOCK: usize = 1024;
/// Cleared cells are kept for the next launch, since fresh pages cost more than all the checking.
static SPARES: Mutex<Vec<Vec<u32>>> = Mutex::new(Vec::new());
const MAX_SPARE_CELLS: usize = 64 << 20;

impl ThreadCells {
    pub const BLOCK_BYTES: usize = BLOCK * size_of::<u32>();

    pub fn new(bytes: usize, granularity: Granularity, has_values: bool) -> Self {
        let blocks = (granularity.covering(0..bytes).len() << u32::from(has_values)).div_ceil(BLOCK);
        let mut spares = SPARES.lock();
        let spare = spares.iter().position(|spare| spare.len() >= blocks * BLOCK).map(|at| spares.swap_remove(at));
        Self {
            cells: spare.unwrap_or_else(|| vec![0; blocks * BLOCK]),
            granularity,
            has_values,
            in_use: vec![false; blocks],
            pending: Vec::new(),
        }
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
        if self.has_values {
            self.granularity.each_with_value(access, start, |lane, unit, value| {
                if !std::mem::replace(&mut in_use[2 * unit / BLOCK], true) {
                    abort_if(blocks_left.fetch_sub(1, Relaxed) <= 0)?;
                }
                clsan_os::arch::prefetch_for_write(&raw const cells[2 * unit] as u64);
                self.pending.push((unit, CellEncoding::for_lane(first, lane), value));
                Ok(())
            })?;
            return if self.pending.len() < MAX_PENDING { Ok(()) } else { self.flush(encoding) };
        }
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

    /// Marks the pending accesses. Call it before [`Self::conflicts_with`].
    pub fn flush(&mut self, encoding: CellEncoding) -> HookResult {
        let (cells, _) = self.cells.as_chunks_mut();
        self.pending.drain(..).try_for_each(|(unit, mark, value)| {
            encoding.next_with_value(cells[unit], mark, value).map(|next| cells[unit] = next).ok_or(Aborted)
        })
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let blocks = self.cells.chunks(BLOCK).zip(other.cells.chunks(BLOCK)).zip(self.in_use.iter().zip(&other.in_use));
        let mut shared = blocks.filter(|(_, (here, there))| **here && **there);
        shared.any(|((a, b), _)| match self.has_values {
            false => a.iter().zip(b).fold(false, |conflict, (&a, &b)| conflict | CellEncoding::conflict(a, b)),
            true => {
                let pairs = a.as_chunks().0.iter().zip(b.as_chunks().0);
                pairs.fold(false, |conflict, (&a, &b)| conflict | CellEncoding::conflict_with_values(a, b))
            }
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
