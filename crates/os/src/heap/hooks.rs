//! The C allocation functions, for the driver to export. Each forwards to the next allocator and keeps the table.
//!
//! # Safety
//! Each function asks of its caller what the C function of the same name does.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::next::{Allocator, allocator};
use super::table::{
    Entry, {self},
};
use super::{FREE_OBSERVER, FreedBlock, give_back, is_recording, is_tracking, note_vacated, quarantine, retire};
use crate::pages::PAGE;
use crate::stack::StackId;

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

/// The same for a block that is to be freed. If it has been already, the allocator is left to notice that.
#[inline(always)]
fn entry_to_free(block: Pointer) -> Option<Entry> {
    let entry = if is_tracking() { table::allocated_at(block as usize)? } else { return None };
    let is_freed = entry.is_freed();
    if is_freed && quarantine::withdraw(entry) {
        give_back(entry);
    }
    (!is_freed).then_some(entry)
}

/// Gives a pinned block to the observer, which frees it by dropping it.
#[cold]
fn hand_over(entry: Entry, reallocated: bool) {
    // SAFETY: the location is this thread's own. `free` must leave it as it was.
    let errno = unsafe { &mut *libc::__errno_location() };
    let saved = *errno;
    let stack = StackId::of_allocation();
    entry.mark_freed(stack);
    let block = FreedBlock { entry, block: entry.block(), reallocated };
    if let Some(observer) = FREE_OBSERVER.get() {
        (observer.pinned)(block);
    }
    *errno = saved;
}

#[cold]
fn is_claimed(block: Pointer) -> bool {
    FREE_OBSERVER.get().is_some_and(|observer| (observer.foreign)(block as usize, StackId::of_allocation()))
}

/// Without tracking, the call is passed on as a jump. A sanitizer behind us then sees its true caller, by which
/// LeakSanitizer knows the dynamic loader's blocks.
macro_rules! allocating {
    ($(fn $name:ident($($argument:ident),*) of $size:expr;)*) => {$(
        #[inline(always)]
        pub unsafe fn $name($($argument: usize),*) -> Pointer {
            #[inline(never)]
            unsafe extern "C" fn tracked($($argument: usize,)* next: &Allocator) -> Pointer {
                // SAFETY: forwards the call.
                record(unsafe { (next.$name)($($argument),*) }, $size)
            }
            let Some(next) = allocator() else { return null_mut() };
            // SAFETY: forwards the call.
            unsafe { if is_tracking() { tracked($($argument,)* next) } else { (next.$name)($($argument),*) } }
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
        let status = allocator().map_or(libc::ENOMEM, |next| (next.posix_memalign)(result, alignment, size));
        if status == 0 {
            record(*result, size);
        }
        status
    }
}

#[inline(always)]
pub unsafe fn valloc(size: usize) -> Pointer {
    // SAFETY: a page is a valid alignment.
    unsafe { memalign(PAGE, size) }
}

#[inline(always)]
pub unsafe fn pvalloc(size: usize) -> Pointer {
    // SAFETY: a page is a valid alignment.
    unsafe { memalign(PAGE, size.checked_next_multiple_of(PAGE).unwrap_or(usize::MAX)) }
}

#[inline(always)]
pub unsafe fn free(block: Pointer) {
    let Some(next) = allocator().filter(|_| !block.is_null()) else { return };
    match entry_to_free(block) {
        Some(entry) if entry.is_pinned() => hand_over(entry, false),
        Some(entry) => {
            entry.mark_freed(StackId::of_allocation());
            retire(entry);
        }
        None if (block as usize).is_multiple_of(PAGE) && is_claimed(block) => {}
        // SAFETY: forwards the call.
        None => unsafe { (next.free)(block) },
    }
}

/// A program may use as much as it is told, so it is told only what it asked for.
#[inline(always)]
pub unsafe fn malloc_usable_size(block: Pointer) -> usize {
    match Some(block).filter(|block| !block.is_null()).and_then(live_entry) {
        Some(entry) => entry.block().size,
        // SAFETY: forwards the call.
        None => allocator().map_or(0, |next| unsafe { (next.usable_size)(block) }),
    }
}

#[inline(always)]
pub unsafe fn realloc(block: Pointer, size: usize) -> Pointer {
    let Some(next) = allocator() else { return null_mut() };
    let Some(entry) = Some(block).filter(|block| !block.is_null()).and_then(entry_to_free) else {
        // SAFETY: forwards the call.
        return record(unsafe { (next.realloc)(block, size) }, size);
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
    let moved = unsafe { (next.realloc)(block, size) };
    if !moved.is_null() {
        table::insert(moved as usize, size, stack);
    } else if size != 0 {
        entry.mark_live();
    }
    if moved != block {
        note_vacated(&old);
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
            let _lift = crate::guard::unprotect(old.start..old.start + old.size);
            moved.copy_from_nonoverlapping(old.start as Pointer, old.size.min(size));
        }
        if !moved.is_null() || size == 0 {
            hand_over(entry, true);
        }
        moved
    }
}
