//! Keeps the latest freed blocks from the allocator. It would give their bytes out again at once, and a stale pointer
//! would look like a good one. Lock-free, and never calls `malloc`.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::table::{Entry, Slot};
use super::vacated;

struct Ring<const N: usize> {
    entries: [AtomicPtr<Slot>; N],
    next: AtomicUsize,
}

/// Together they hold 73 MiB at most, and far less for usual sizes.
static SMALL: Ring<1024> = Ring::new();
static MEDIUM: Ring<64> = Ring::new();
static LARGE: Ring<2> = Ring::new();
const MAX_SMALL: usize = 1 << 10;
/// glibc maps larger blocks on their own whatever has come before, and [`vacated`] deals with those.
const MAX_LARGE: usize = 32 << 20;

impl<const N: usize> Ring<N> {
    const fn new() -> Self {
        Self { entries: [const { AtomicPtr::new(std::ptr::null_mut()) }; N], next: AtomicUsize::new(0) }
    }

    #[inline]
    fn exchange(&self, entry: Entry) -> Option<Entry> {
        // Two threads that take the same place only shorten one block's stay.
        let index = self.next.load(Relaxed) % N;
        self.next.store(index + 1, Relaxed);
        // SAFETY: the ring holds only null and what `as_ptr` gave.
        unsafe { Entry::from_ptr(self.entries[index].swap(entry.as_ptr(), AcqRel)) }
    }
}

/// Takes in a freed block, and gives the one that is to go to the allocator now.
#[inline]
pub fn exchange(entry: Entry) -> Option<Entry> {
    let block = entry.block();
    match block.size {
        ..MAX_SMALL => SMALL.exchange(entry),
        MAX_SMALL..vacated::SMALLEST => MEDIUM.exchange(entry),
        vacated::SMALLEST..MAX_LARGE if super::is_in_main_heap(block.start) => LARGE.exchange(entry),
        _ => Some(entry),
    }
}

/// Takes a block out, and says whether it was there.
#[cold]
pub fn withdraw(entry: Entry) -> bool {
    let mut places = SMALL.entries.iter().chain(&MEDIUM.entries).chain(&LARGE.entries);
    places.any(|place| place.compare_exchange(entry.as_ptr(), std::ptr::null_mut(), AcqRel, Acquire).is_ok())
}
