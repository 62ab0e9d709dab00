//! Finds the heap block around any address, without locks and without touching the blocks.
//!
//! Blocks are sorted into levels by size. A level cuts the address space into granules no larger than its smallest
//! block, so at most one live block starts in each, and has a slot for every granule. Its largest block spans 32
//! granules, which bounds the search backwards from an address. A freed block keeps its slot until another takes it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::arch::ADDRESS_BITS;
use crate::sparse::LazyTable;
use crate::stack_depot::{ID_BITS, StackId};

/// The granule of each level, as a power of two. Tracked blocks are at least 32 bytes apart.
const LEVELS: [u32; 7] = [5, 10, 15, 20, 25, 30, 35];
const CHUNK_BITS: u32 = 20;
const STACK_MASK: u64 = (1 << ID_BITS) - 1;
const PINNED: u64 = 1 << 63;
const HEAP_SHIFT: u32 = 61;
/// How many heaps the table tells apart.
pub const HEAPS: usize = 4;

pub struct Slot {
    /// In the high bits, the start in units of 16 bytes. In the low bits, the stack that freed the block, or 0.
    start: AtomicU64,
    /// From the top: `PINNED`, the heap, the size, and the stack that allocated the block. On a freed block, `PINNED`
    /// means that it is held back from the allocator.
    size: AtomicU64,
}

type Chunk = LazyTable<Slot, { 1 << CHUNK_BITS }>;

// SAFETY: a chunk of zeroes is one that is not mapped yet, and a slot of zeroes is an empty one.
static CHUNKS: LazyTable<Chunk, { 2 << (ADDRESS_BITS - LEVELS[0] - CHUNK_BITS) }> = unsafe { LazyTable::new() };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: usize,
    pub size: usize,
    pub allocated: StackId,
    pub freed: Option<StackId>,
}

/// A handle to a block's slot.
#[derive(Clone, Copy)]
pub struct Entry(&'static Slot);

impl Entry {
    pub fn block(self) -> Block {
        let start = self.0.start.load(Acquire);
        let size = self.0.size.load(Relaxed) % (1 << HEAP_SHIFT);
        let stack = |word| StackId((word & STACK_MASK) as u32);
        Block {
            start: (start >> ID_BITS << 4) as usize,
            size: (size >> ID_BITS) as usize,
            allocated: stack(size),
            freed: (start & STACK_MASK != 0).then(|| stack(start)),
        }
    }

    /// The number of the heap that the block came from.
    pub fn heap(self) -> usize {
        (self.0.size.load(Relaxed) >> HEAP_SHIFT) as usize % HEAPS
    }

    pub fn as_ptr(self) -> *mut Slot {
        std::ptr::from_ref(self.0).cast_mut()
    }

    /// # Safety
    /// The pointer must be null or come from [`Self::as_ptr`].
    pub unsafe fn from_ptr(slot: *mut Slot) -> Option<Self> {
        // SAFETY: slots are never unmapped.
        unsafe { slot.as_ref() }.map(Self)
    }

    pub fn pin(self) {
        self.0.size.fetch_or(PINNED, Relaxed);
    }

    /// Says whether a freed block is held back from the allocator. No other thread may change the block meanwhile.
    #[inline]
    pub fn set_held(self, is_held: bool) {
        self.0.size.store(self.0.size.load(Relaxed) & !PINNED | if is_held { PINNED } else { 0 }, Relaxed);
    }

    #[inline]
    pub fn is_freed(self) -> bool {
        self.0.start.load(Acquire) & STACK_MASK != 0
    }

    #[inline]
    pub fn is_pinned(self) -> bool {
        self.0.size.load(Relaxed) & PINNED != 0
    }

    #[inline]
    pub fn mark_freed(self, stack: StackId) {
        self.0.start.store(self.0.start.load(Relaxed) | u64::from(stack.0.max(1)), Release);
    }

    pub fn mark_live(self) {
        self.0.start.fetch_and(!STACK_MASK, Release);
    }
}

/// The chunk and slot of a granule. The leading 1 bit keeps the levels apart.
#[inline]
fn position(level: u32, granule: usize) -> (usize, usize) {
    let index = 1 << (ADDRESS_BITS - level) | granule;
    (index >> CHUNK_BITS, index % (1 << CHUNK_BITS))
}

#[inline]
fn entry(level: u32, granule: usize) -> Option<Entry> {
    let (chunk, slot) = position(level, granule);
    Some(Entry(&CHUNKS.get()?.get(chunk)?.get()?[slot]))
}

#[inline]
pub fn insert(start: usize, size: usize, heap: usize, allocated: StackId) -> Option<()> {
    let level = *LEVELS.get(((size | 32).ilog2() / 5 - 1) as usize)?;
    let (chunk, slot) = position(level, start >> level);
    let slot = &CHUNKS.get_or_map()?.get(chunk)?.get_or_map()?[slot];
    slot.size.store((heap as u64) << HEAP_SHIFT | (size as u64) << ID_BITS | u64::from(allocated.0), Relaxed);
    slot.start.store((start as u64) >> 4 << ID_BITS, Release);
    Some(())
}

/// The live block that starts at an address.
#[inline]
pub fn starting_at(start: usize) -> Option<Entry> {
    let wanted = (start as u64) >> 4 << ID_BITS;
    LEVELS.iter().filter_map(|&level| entry(level, start >> level)).find(|entry| entry.0.start.load(Acquire) == wanted)
}

/// The block that starts at an address, if it is live or has been freed but is held back from the allocator.
#[inline]
pub fn allocated_at(start: usize) -> Option<Entry> {
    let is_wanted = |entry: &Entry| {
        entry.0.start.load(Acquire) >> ID_BITS == start as u64 >> 4 && (!entry.is_freed() || entry.is_pinned())
    };
    LEVELS.iter().filter_map(|&level| entry(level, start >> level)).find(is_wanted)
}

/// The live or held block that holds an address or, failing that, the freed one that starts nearest before it.
pub fn containing(address: usize) -> Option<Entry> {
    if address >> ADDRESS_BITS != 0 {
        return None;
    }
    let mut freed: Option<Entry> = None;
    for level in LEVELS {
        let last = address >> level;
        let first = last.saturating_sub(32);
        if entry(level, first).is_none() && entry(level, last).is_none() {
            continue;
        }
        for entry in (first..=last).rev().filter_map(|granule| entry(level, granule)) {
            let block = entry.block();
            if block.start == 0 || !(block.start..block.start + block.size.max(1)).contains(&address) {
                continue;
            }
            if block.freed.is_none() || entry.is_pinned() {
                return Some(entry);
            }
            if freed.is_none_or(|other| other.block().start < block.start) {
                freed = Some(entry);
            }
        }
    }
    freed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_blocks_of_every_level_from_their_ends() {
        let mut start = 0x1000_0000_0010;
        for size in [1, 31, 32, 1023, 1024, 32767, 32768, 5 << 20, 3 << 30] {
            insert(start, size, HEAPS - 1, StackId(7));
            assert_eq!(starting_at(start).map(Entry::heap), Some(HEAPS - 1));
            let block = Some(Block { start, size, allocated: StackId(7), freed: None });
            assert_eq!(containing(start).map(Entry::block), block);
            assert_eq!(containing(start + size - 1).map(Entry::block), block);
            assert_eq!(starting_at(start).map(Entry::block), block);
            assert!(containing(start + size).is_none());
            start += (size + 32).next_multiple_of(16);
        }
    }

    #[test]
    fn a_live_block_hides_the_freed_ones_under_it() {
        let start = 0x2000_0000_0000;
        insert(start + 64, 40, 0, StackId(2));
        starting_at(start + 64).unwrap().mark_freed(StackId(3));
        assert!(starting_at(start + 64).is_none());
        assert_eq!(containing(start + 70).unwrap().block().freed, Some(StackId(3)));
        insert(start, 5000, 0, StackId(4));
        assert_eq!(containing(start + 70).unwrap().block().allocated, StackId(4));
    }
}
