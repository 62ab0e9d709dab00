//! Tracks the program's heap blocks: their bounds, where they were allocated, and where they were freed.
//!
//! The hooks forward to glibc's allocator, and record each block in a side table. A freed block is quarantined for a
//! while. A dangling pointer is missed once its memory has been allocated again.

mod address_quarantine;
mod asan;
#[doc(hidden)]
pub mod hooks;
mod quarantine;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use address_quarantine::MMAP_THRESHOLD;
pub use asan::is_in_use as has_address_sanitizer;

pub use super::allocator::Untracked;
use super::allocator::allocator;
use super::stack::{self, StackId};
use super::{modules, pages};
pub use crate::block_table::Block;
use crate::block_table::{self as table, Entry};

static TRACKING: AtomicBool = AtomicBool::new(false);
static HEAP_START: AtomicUsize = AtomicUsize::new(0);
/// Set on a thread while it works for clsan. Rust's thread-locals may allocate, which a hook must not.
static PAUSED_KEY: AtomicU32 = AtomicU32::new(0);
static FREE_OBSERVER: OnceLock<FreeObserver> = OnceLock::new();

pub struct FreeObserver {
    /// Takes over a pinned block.
    pub pinned: fn(FreedBlock),
    /// Gets a page-aligned pointer that is no known block, and returns whether to ignore the call.
    pub foreign: fn(usize, StackId) -> bool,
}

/// Starts tracking, if every allocation passes through the hooks on its way to glibc. With any other allocator some
/// calls bypass them, such as its `operator delete`, and stale records would raise false alarms.
pub fn start_tracking() {
    let load_bias = |address| modules::segment(address).map(|segment| segment.load_bias);
    let glibc = modules::symbol(c"gnu_get_libc_version").and_then(load_bias);
    let mut key = 0;
    stack::prepare();
    if allocator().is_none_or(|real| load_bias(real.malloc as usize) != glibc) {
        return;
    }
    // SAFETY: `key` is writable, an increment of zero only asks where the heap ends, and the probe is freed once.
    unsafe {
        if libc::pthread_key_create(&mut key, None) != 0 {
            return;
        }
        PAUSED_KEY.store(key, Relaxed);
        HEAP_START.store(libc::sbrk(0) as usize, Relaxed);
        TRACKING.store(true, Relaxed);
        // An executable's own `malloc` takes precedence over ours, and ours is used only if the driver was preloaded.
        let Some(malloc) = modules::function::<extern "C" fn(usize) -> usize>(c"malloc") else { return };
        let Some(free) = modules::function::<extern "C" fn(usize)>(c"free") else { return };
        let probe = malloc(1);
        let seen = table::starting_at(probe).is_some();
        free(probe);
        TRACKING.store(seen && table::starting_at(probe).is_none(), Relaxed);
    }
}

#[inline]
pub fn is_tracking() -> bool {
    TRACKING.load(Relaxed)
}

#[inline]
fn is_recording() -> bool {
    // SAFETY: the key exists once tracking has started.
    is_tracking() && unsafe { libc::pthread_getspecific(PAUSED_KEY.load(Relaxed)) }.is_null()
}

/// Until it is dropped, this thread's allocations are not recorded, which keeps the compiler fast.
pub struct Pause(*mut c_void);

impl Pause {
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        if !is_tracking() {
            return Self(std::ptr::null_mut());
        }
        let key = PAUSED_KEY.load(Relaxed);
        // SAFETY: the key exists, and its value is never followed.
        unsafe {
            let before = libc::pthread_getspecific(key);
            libc::pthread_setspecific(key, std::ptr::dangling());
            Self(before)
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if is_tracking() {
            // SAFETY: the key exists.
            unsafe { libc::pthread_setspecific(PAUSED_KEY.load(Relaxed), self.0) };
        }
    }
}

/// Whether an address is in the part of the heap that `brk` grows, which never holds anything else.
#[inline]
pub fn is_in_main_heap(address: usize) -> bool {
    // SAFETY: an increment of zero only asks where the heap ends.
    is_tracking() && (HEAP_START.load(Relaxed)..unsafe { libc::sbrk(0) } as usize).contains(&address)
}

/// The block that holds an address. A freed one is returned only if its memory is certain not to have been reused.
pub fn block_at(address: usize) -> Option<Block> {
    if !is_tracking() {
        return asan::block_near(address).filter(|block| (block.start..block.start + block.size).contains(&address));
    }
    let entry = table::containing(address)?;
    Some(entry.block()).filter(|block| {
        block.freed.is_none()
            || entry.is_pinned()
            || is_in_main_heap(address)
            || (block.start == address && block.size < MMAP_THRESHOLD)
            || address_quarantine::holds(address)
            || !pages::is_mapped(&(address..address + 1))
    })
}

/// Whether a range lies within one live block.
pub fn is_within_block(range: &std::ops::Range<usize>) -> bool {
    let holds = |block: Block| block.freed.is_none() && range.end <= block.start + block.size;
    is_tracking() && table::containing(range.start).is_some_and(|entry| holds(entry.block()))
}

/// The live block that ends at an address, or so shortly before it that no other block can lie there.
pub fn block_just_before(address: usize) -> Option<Block> {
    /// glibc's blocks are this far apart at least, and have a header of 8 bytes.
    const CLOSEST: usize = 32;
    if !is_tracking() {
        return asan::block_near(address).filter(|block| block.start + block.size == address && block.freed.is_none());
    }
    let mut near = [1, 8, 16, 24, CLOSEST].into_iter().filter_map(|back| table::containing(address.checked_sub(back)?));
    let block = near.find(|entry| entry.block().freed.is_none())?.block();
    let next_start = block.start + (block.size + 8).next_multiple_of(16).max(CLOSEST);
    (block.start + block.size..next_start).contains(&address).then_some(block)
}

/// Must follow the call that returned a block to glibc.
#[inline]
fn quarantine_addresses(block: &Block) {
    if block.size >= MMAP_THRESHOLD && FREE_OBSERVER.get().is_some() && !is_in_main_heap(block.start) {
        address_quarantine::reserve(block);
    }
}

/// Releases a freed block to the allocator, through the quarantine once the program uses OpenCL.
#[inline]
fn quarantine_or_release(entry: Entry) {
    entry.set_held(true);
    if let Some(oldest) = if FREE_OBSERVER.get().is_some() { quarantine::exchange(entry) } else { Some(entry) } {
        release(oldest);
    }
}

#[inline]
fn release(entry: Entry) {
    let block = entry.block();
    entry.set_held(false);
    if let Some(real) = allocator() {
        // SAFETY: the program has freed the block, and it has not been released yet.
        unsafe { (real.free)(block.start as *mut c_void) };
        quarantine_addresses(&block);
    }
}

/// Makes `free` pass a live block to the observer, instead of releasing it.
pub fn pin(block: &Block) {
    if let Some(entry) = table::starting_at(block.start) {
        entry.pin();
    }
}

/// The observer runs inside `free`, so nothing that holds a lock it takes may free a block of the program.
pub fn observe_frees(observer: FreeObserver) {
    FREE_OBSERVER.get_or_init(|| observer);
}

/// A pinned block that the program has freed. Its memory stays usable until this is dropped.
pub struct FreedBlock {
    entry: Entry,
    block: Block,
    reallocated: bool,
}

impl FreedBlock {
    pub fn block(&self) -> &Block {
        &self.block
    }

    pub fn was_reallocated(&self) -> bool {
        self.reallocated
    }
}

impl Drop for FreedBlock {
    fn drop(&mut self) {
        quarantine_or_release(self.entry);
    }
}
