//! Tracks the program's heap blocks: their bounds, where they were allocated, and where they were freed.
//!
//! The system's hooks forward to its allocator, and record each block in a side table. A freed block is quarantined for
//! a while. A dangling pointer is missed once its memory has been allocated again.

mod address_quarantine;
mod asan;
pub(crate) mod frees;
mod lent;
mod quarantine;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;

pub use asan::is_in_use as has_address_sanitizer;
pub use frees::{FreeObserver, FreedBlock, observe_frees, pin};
pub use lent::LentText;

pub use super::allocator::Untracked;
use super::pages;
pub use crate::block_table::Block;
use crate::block_table::{self as table, Entry};
use crate::sys::host::heap::{MMAP_THRESHOLD, next_block_start, users_part};
pub use crate::sys::host::heap::{Pause, WHY_UNTRACKED, is_in_main_heap, is_mapped_heap, start_tracking};

/// Setting it publishes the hooks' own state, since a library's constructor may have started threads by then.
pub(crate) static TRACKING: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_tracking() -> bool {
    TRACKING.load(Acquire)
}

/// The block that holds an address. A freed one is returned only if its memory is certain not to have been reused.
pub fn block_at(address: usize) -> Option<Block> {
    if !is_tracking() {
        return asan::block_near(address).filter(|block| (block.start..block.start + block.size).contains(&address));
    }
    let entry = table::containing(address)?;
    let block = Some(users_part(entry)).filter(|block| address.wrapping_sub(block.start) < block.size.max(1))?;
    let is_certain = block.freed.is_none()
        || entry.is_pinned()
        || is_in_main_heap(address)
        || (block.start == address && block.size < MMAP_THRESHOLD)
        || address_quarantine::holds(address)
        || !pages::is_mapped(&(address..address + 1));
    is_certain.then_some(block)
}

/// Whether a range lies within one live block.
pub fn is_within_block(range: &Range<usize>) -> bool {
    let holds = |block: Block| block.freed.is_none() && range.end <= block.start + block.size;
    is_tracking() && table::containing(range.start).is_some_and(|entry| holds(users_part(entry)))
}

/// The live block that ends at an address, or so shortly before it that no other block can lie there.
pub fn block_just_before(address: usize) -> Option<Block> {
    if !is_tracking() {
        return asan::block_near(address).filter(|block| block.start + block.size == address && block.freed.is_none());
    }
    let mut near = [1, 8, 16, 24, 32].into_iter().filter_map(|back| table::containing(address.checked_sub(back)?));
    let entry: Entry = near.find(|entry| !entry.is_freed())?;
    let block = users_part(entry);
    (block.start + block.size..next_block_start(&entry.block())).contains(&address).then_some(block)
}
