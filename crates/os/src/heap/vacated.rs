//! Keeps the addresses of the latest large blocks out of use after glibc has unmapped them. The next mapping would
//! take their place otherwise, and a stale pointer would look like a good one.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::Block;
use crate::pages::{
    PAGE, {self},
};

/// glibc maps a block on its own only from this size on.
pub const SMALLEST: usize = 128 << 10;
const COUNT_BITS: u32 = 18;

/// Each holds the number of its first page above its count of pages, or 0.
static RESERVED: [AtomicU64; 8] = [const { AtomicU64::new(0) }; 8];
static RESERVATIONS: AtomicUsize = AtomicUsize::new(0);

fn unpack(word: u64) -> Range<usize> {
    let start = (word >> COUNT_BITS) as usize * PAGE;
    start..start + (word % (1 << COUNT_BITS)) as usize * PAGE
}

/// Reserves the pages of a block that was just freed, if they are gone. Touching them faults, as it would have.
#[cold]
pub fn reserve(block: &Block) {
    let pages = pages::outer(&(block.start..block.start + block.size));
    if (pages.len() / PAGE) >> COUNT_BITS != 0 || !pages::occupy(&pages) {
        return;
    }
    let word = ((pages.start / PAGE) << COUNT_BITS | (pages.len() / PAGE)) as u64;
    let oldest = unpack(RESERVED[RESERVATIONS.fetch_add(1, Relaxed) % RESERVED.len()].swap(word, Relaxed));
    if !oldest.is_empty() {
        // SAFETY: the pages are a reservation that nobody else can take from the table now.
        unsafe { libc::munmap(oldest.start as *mut _, oldest.len()) };
    }
}

pub fn holds(address: usize) -> bool {
    RESERVED.iter().any(|word| unpack(word.load(Relaxed)).contains(&address))
}
