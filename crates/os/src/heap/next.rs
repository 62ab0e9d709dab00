//! The allocator that the program would have used without clsan.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::next::Next;

type Pointer = *mut c_void;

pub struct Allocator {
    pub malloc: unsafe extern "C" fn(usize) -> Pointer,
    pub calloc: unsafe extern "C" fn(usize, usize) -> Pointer,
    pub realloc: unsafe extern "C" fn(Pointer, usize) -> Pointer,
    pub free: unsafe extern "C" fn(Pointer),
    pub memalign: unsafe extern "C" fn(usize, usize) -> Pointer,
    pub aligned_alloc: unsafe extern "C" fn(usize, usize) -> Pointer,
    pub posix_memalign: unsafe extern "C" fn(*mut Pointer, usize, usize) -> c_int,
    pub usable_size: unsafe extern "C" fn(Pointer) -> usize,
}

static NEXT: OnceLock<Allocator> = OnceLock::new();

/// `None` only for calls that `dlsym` makes while it is being asked, which it can do without. The first call comes
/// before there is a second thread, since starting one allocates.
#[inline]
pub fn allocator() -> Option<&'static Allocator> {
    match NEXT.get() {
        None => find(),
        found => found,
    }
}

/// Cannot unwind, which lets the hooks end in a jump.
#[cold]
#[inline(never)]
extern "C" fn find() -> Option<&'static Allocator> {
    static SEARCHING: AtomicBool = AtomicBool::new(false);
    if SEARCHING.swap(true, Relaxed) {
        return None;
    }
    // SAFETY: each field has the type of the function that it is named for.
    Some(NEXT.get_or_init(|| unsafe {
        Allocator {
            malloc: Next::new(c"malloc").get(),
            calloc: Next::new(c"calloc").get(),
            realloc: Next::new(c"realloc").get(),
            free: Next::new(c"free").get(),
            memalign: Next::new(c"memalign").get(),
            aligned_alloc: Next::new(c"aligned_alloc").get(),
            posix_memalign: Next::new(c"posix_memalign").get(),
            usable_size: Next::new(c"malloc_usable_size").get(),
        }
    }))
}

/// The allocator for clsan's own data, which bypasses the hooks.
pub struct Untracked;

const EMERGENCY_BYTES: usize = 64 << 20;
static EMERGENCY_START: AtomicUsize = AtomicUsize::new(0);
static EMERGENCY_USED: AtomicUsize = AtomicUsize::new(0);
static EMERGENCY: AtomicBool = AtomicBool::new(false);

/// Runs `work` with [`Untracked`] leaving the heap alone, since a crash may have left it locked or damaged.
pub(crate) fn without_heap(work: impl FnOnce()) {
    if EMERGENCY_START.load(Relaxed) == 0 {
        EMERGENCY_START.store(crate::pages::reserve(EMERGENCY_BYTES).map_or(0, |start| start as usize), Relaxed);
    }
    EMERGENCY.store(EMERGENCY_START.load(Relaxed) != 0, Relaxed);
    work();
    EMERGENCY.store(false, Relaxed);
}

#[inline]
fn in_emergency() -> bool {
    EMERGENCY.load(Relaxed)
}

/// Whether a block may be handed back to the C allocator.
#[inline]
fn is_returnable(block: *mut u8) -> bool {
    let start = EMERGENCY_START.load(Relaxed);
    start == 0 || !in_emergency() && !(start..start + EMERGENCY_BYTES).contains(&(block as usize))
}

#[cold]
fn emergency_block(layout: Layout) -> *mut u8 {
    let size = layout.size() + layout.align();
    let offset = EMERGENCY_USED.fetch_add(size, Relaxed);
    if offset + size > EMERGENCY_BYTES {
        return null_mut();
    }
    (EMERGENCY_START.load(Relaxed) + offset).next_multiple_of(layout.align()) as *mut u8
}

/// Whether `malloc` aligns a block well enough. Some allocators align small blocks only to their size.
fn suits_malloc(align: usize, size: usize) -> bool {
    align <= 16 && align <= size
}

// SAFETY: blocks come from the C allocator with the size and alignment asked for, or from unused reserved memory.
unsafe impl GlobalAlloc for Untracked {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if in_emergency() {
            return emergency_block(layout);
        }
        let Some(next) = allocator() else { return null_mut() };
        // SAFETY: a layout's alignment is a power of two.
        unsafe {
            match suits_malloc(layout.align(), layout.size()) {
                true => (next.malloc)(layout.size()).cast(),
                false => (next.memalign)(layout.align(), layout.size()).cast(),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and only a new block of this size is written.
        unsafe {
            if let Some(next) = allocator().filter(|_| !in_emergency() && suits_malloc(layout.align(), layout.size())) {
                return (next.calloc)(layout.size(), 1).cast();
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        if let Some(next) = allocator().filter(|_| is_returnable(block)) {
            // SAFETY: the block came from this allocator.
            unsafe { (next.free)(block.cast()) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and the copy fits both blocks.
        unsafe {
            if let Some(next) = allocator().filter(|_| is_returnable(block) && suits_malloc(layout.align(), size)) {
                return (next.realloc)(block.cast(), size).cast();
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
