//! What the hardware watchpoints of all systems have in common.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::stack::StackId;

/// How many debug registers a thread has.
pub const REGISTERS: usize = 4;

/// What to watch for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// A read or a write. The C library reads past the ends of strings, so not all of its reads count.
    Use,
    /// The same, but all of the C library's writes count too.
    UseOrAnyWrite,
    Write,
}

/// Returns whether the watch is over.
pub type Handler = Arc<dyn Fn(StackId) -> bool + Send + Sync>;

pub fn next_number() -> u64 {
    static NUMBERS: AtomicU64 = AtomicU64::new(0);
    NUMBERS.fetch_add(1, Relaxed)
}

/// Unlike a thread's id, it is never given to a later thread.
pub fn thread_number() -> u64 {
    thread_local!(static NUMBER: OnceCell<u64> = const { OnceCell::new() });
    NUMBER.with(|number| *number.get_or_init(next_number))
}
