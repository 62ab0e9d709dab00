//! The program's heap blocks: their bounds, where they were allocated, and when they are freed.

mod asan;
pub mod hooks;
mod next;
mod quarantine;
mod table;
mod vacated;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

pub use asan::is_in_use as has_address_sanitizer;
pub use next::Untracked;
pub(crate) use next::without_heap;
pub use table::Block;
use table::Entry;

use crate::stack::StackId;
use crate::{modules, pages};

static TRACKING: AtomicBool = AtomicBool::new(false);
static HEAP_START: AtomicUsize = AtomicUsize::new(0);
/// Set on a thread while it works for clsan. Rust's thread-locals may allocate, which a hook must not.
static PAUSED_KEY: AtomicU32 = AtomicU32::new(0);
static FREE_OBSERVER: OnceLock<FreeObserver> = OnceLock::new();

pub struct FreeObserver {
    /// Takes over a pinned block.
    pub pinned: fn(FreedBlock),
    /// Is asked about a page-aligned pointer that is no known block, and says whether to ignore the call.
    pub foreign: fn(usize, StackId) -> bool,
}

/// Starts recording, if every allocation passes through the hooks on its way to glibc. With any other allocator
/// some calls go round them, such as its `operator delete`, and stale records would raise false alarms.
pub fn start_tracking() {
    let load_bias = |address| modules::segment(address).map(|segment| segment.load_bias);
    let glibc = modules::symbol(c"gnu_get_libc_version").and_then(load_bias);
    let mut key = 0;
    crate::stack::prepare();
    if next::allocator().is_none_or(|next| load_bias(next.malloc as usize) != glibc) {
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
        // An executable's own `malloc` comes before ours, and ours is not in line at all unless we were preloaded.
        let (Some(malloc), Some(free)) = (modules::symbol(c"malloc"), modules::symbol(c"free")) else { return };
        let probe = std::mem::transmute::<usize, extern "C" fn(usize) -> usize>(malloc)(1);
        let seen = table::starting_at(probe).is_some();
        std::mem::transmute::<usize, extern "C" fn(usize)>(free)(probe);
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

/// While it lives, this thread's blocks go unrecorded, which spares the compiler the cost.
pub struct Pause(*mut c_void);

impl Pause {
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

impl Default for Pause {
    fn default() -> Self {
        Self::new()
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

/// The block that holds an address. A freed one is given only when its memory has surely found no other use.
pub fn block_at(address: usize) -> Option<Block> {
    if !is_tracking() {
        return asan::block_near(address).filter(|block| (block.start..block.start + block.size).contains(&address));
    }
    let entry = table::containing(address)?;
    Some(entry.block()).filter(|block| {
        block.freed.is_none()
            || entry.is_pinned()
            || is_in_main_heap(address)
            || (block.start == address && block.size < vacated::SMALLEST)
            || vacated::holds(address)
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
    let next = block.start + (block.size + 8).next_multiple_of(16).max(CLOSEST);
    (block.start + block.size..next).contains(&address).then_some(block)
}

/// Follows the call in which glibc got a block back.
#[inline]
fn note_vacated(block: &Block) {
    if block.size >= vacated::SMALLEST && FREE_OBSERVER.get().is_some() && !is_in_main_heap(block.start) {
        vacated::reserve(block);
    }
}

/// Gives a freed block back to the allocator, after a stay in quarantine once the program uses OpenCL.
#[inline]
fn retire(entry: Entry) {
    entry.set_held(true);
    if let Some(oldest) = if FREE_OBSERVER.get().is_some() { quarantine::exchange(entry) } else { Some(entry) } {
        give_back(oldest);
    }
}

#[inline]
fn give_back(entry: Entry) {
    let block = entry.block();
    entry.set_held(false);
    if let Some(next) = next::allocator() {
        // SAFETY: the program gave the block up, and it has not been passed on.
        unsafe { (next.free)(block.start as *mut c_void) };
        note_vacated(&block);
    }
}

/// Has a live block given to the observer when the program frees it.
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
        retire(self.entry);
    }
}
