//! Hooks for the C allocation functions. Each forwards to the real allocator and updates the block table.
//!
//! # Safety
//! Each function has the preconditions of the C function of the same name.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use nix::errno::Errno;

use super::{
    FREE_OBSERVER, FreedBlock, is_recording, is_tracking, quarantine, quarantine_addresses, quarantine_or_release,
    release,
};
use crate::block_table::{self as table, Entry};
use crate::linux::allocator::{Allocator, allocator};
use crate::linux::pages;
use crate::linux::stack::StackId;

type Pointer = *mut c_void;

#[inline(always)]
fn record(block: Pointer, size: usize) -> Pointer {
    if !block.is_null() && is_recording() {
        table::insert(block as usize, size, StackId::of_allocation());
    }
    block
}

#[inline(always)]
fn live_entry(block: Pointer) -> Option<Entry> {
    if is_tracking() { table::starting_at(block as usize) } else { None }
}

/// The same for a block that is being freed. A double free is left for the allocator to detect.
#[inline(always)]
fn entry_to_free(block: Pointer) -> Option<Entry> {
    let entry = if is_tracking() { table::allocated_at(block as usize)? } else { return None };
    let is_freed = entry.is_freed();
    if is_freed && quarantine::withdraw(entry) {
        release(entry);
    }
    (!is_freed).then_some(entry)
}

/// Gives a pinned block to the observer, which frees it by dropping it.
#[cold]
fn pass_to_observer(entry: Entry, reallocated: bool) {
    // `free` must preserve `errno`.
    let errno = Errno::last_raw();
    let stack = StackId::of_allocation();
    entry.mark_freed(stack);
    let block = FreedBlock { entry, block: entry.block(), reallocated };
    if let Some(observer) = FREE_OBSERVER.get() {
        (observer.pinned)(block);
    }
    Errno::set_raw(errno);
}

#[cold]
fn is_claimed(block: Pointer) -> bool {
    FREE_OBSERVER.get().is_some_and(|observer| (observer.foreign)(block as usize, StackId::of_allocation()))
}

/// Without tracking, the hook ends in a tail call. A sanitizer's allocator then sees its true caller, by which
/// LeakSanitizer recognises the dynamic loader's blocks.
macro_rules! allocating {
    ($(fn $name:ident($($argument:ident),*) of $size:expr;)*) => {$(
        #[inline(always)]
        pub unsafe fn $name($($argument: usize),*) -> Pointer {
            #[inline(never)]
            unsafe extern "C" fn tracked($($argument: usize,)* real: &Allocator) -> Pointer {
                // SAFETY: forwards the call.
                record(unsafe { (real.$name)($($argument),*) }, $size)
            }
            let Some(real) = allocator() else { return null_mut() };
            // SAFETY: forwards the call.
            unsafe { if is_tracking() { tracked($($argument,)* real) } else { (real.$name)($($argument),*) } }
        }
    )*};
}

allocating! {
    fn malloc(size) of size;
    fn calloc(count, size) of count.wrapping_mul(size);
    fn memalign(alignment, size) of size;
    fn aligned_alloc(alignment, size) of size;
}

#[inline(always)]
pub unsafe fn posix_memalign(result: *mut Pointer, alignment: usize, size: usize) -> c_int {
    // SAFETY: forwards the call, which sets `result` when it succeeds.
    unsafe {
        let status = allocator().map_or(libc::ENOMEM, |real| (real.posix_memalign)(result, alignment, size));
        if status == 0 {
            record(*result, size);
        }
        status
    }
}

#[inline(always)]
pub unsafe fn valloc(size: usize) -> Pointer {
    // SAFETY: a page is a valid alignment.
    unsafe { memalign(pages::size(), size) }
}

#[inline(always)]
pub unsafe fn pvalloc(size: usize) -> Pointer {
    // SAFETY: a page is a valid alignment.
    unsafe { memalign(pages::size(), size.checked_next_multiple_of(pages::size()).unwrap_or(usize::MAX)) }
}

#[inline(always)]
pub unsafe fn free(block: Pointer) {
    let Some(real) = allocator().filter(|_| !block.is_null()) else { return };
    match entry_to_free(block) {
        Some(entry) if entry.is_pinned() => pass_to_observer(entry, false),
        Some(entry) => {
            entry.mark_freed(StackId::of_allocation());
            quarantine_or_release(entry);
        }
        None if pages::round_down(block as usize) == block as usize && is_claimed(block) => {}
        // SAFETY: forwards the call.
        None => unsafe { (real.free)(block) },
    }
}

/// A program may use as many bytes as this returns, so it returns only the size that was asked for.
#[inline(always)]
pub unsafe fn malloc_usable_size(block: Pointer) -> usize {
    match Some(block).filter(|block| !block.is_null()).and_then(live_entry) {
        Some(entry) => entry.block().size,
        // SAFETY: forwards the call.
        None => allocator().map_or(0, |real| unsafe { (real.usable_size)(block) }),
    }
}

#[inline(always)]
pub unsafe fn realloc(block: Pointer, size: usize) -> Pointer {
    let Some(real) = allocator() else { return null_mut() };
    let Some(entry) = Some(block).filter(|block| !block.is_null()).and_then(entry_to_free) else {
        // SAFETY: forwards the call.
        return record(unsafe { (real.realloc)(block, size) }, size);
    };
    if entry.is_pinned() {
        // SAFETY: `block` is live with the size in its entry.
        return unsafe { move_pinned(entry, size) };
    }
    // Once the call returns, another thread may already have been given the old address.
    let old = entry.block();
    let stack = StackId::of_allocation();
    entry.mark_freed(stack);
    // SAFETY: forwards the call.
    let moved = unsafe { (real.realloc)(block, size) };
    if !moved.is_null() {
        table::insert(moved as usize, size, stack);
    } else if size != 0 {
        entry.mark_live();
    }
    if moved != block {
        quarantine_addresses(&old);
    }
    moved
}

/// Reallocates by copying, so that OpenCL can go on using the old block.
#[cold]
unsafe fn move_pinned(entry: Entry, size: usize) -> Pointer {
    let old = entry.block();
    // SAFETY: the copy fits both blocks.
    unsafe {
        let moved = if size == 0 { null_mut() } else { malloc(size) };
        if !moved.is_null() {
            let _unprotected = crate::linux::guard::unprotect(old.start..old.start + old.size);
            moved.copy_from_nonoverlapping(old.start as Pointer, old.size.min(size));
        }
        if !moved.is_null() || size == 0 {
            pass_to_observer(entry, true);
        }
        moved
    }
}
