//! Enforces the device's limit on global memory.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::order::scheduler;
use crate::settings;

static IN_USE: AtomicU64 = AtomicU64::new(0);

/// Bytes of global memory that count as used until this is dropped or released.
#[derive(Default)]
pub struct MemoryReservation(AtomicU64);

impl MemoryReservation {
    pub fn new(size: usize) -> Option<Self> {
        let size = size as u64;
        let max = settings().limits.global_memory;
        let add = |used: u64| used.checked_add(size).filter(|&sum| sum <= max);
        let reserve = || IN_USE.fetch_update(Relaxed, Relaxed, add).is_ok();
        // Queued commands may be all that keeps released objects alive.
        let is_reserved = reserve() || {
            scheduler::run_ready();
            reserve()
        };
        is_reserved.then(|| Self(size.into()))
    }

    pub fn release(&self) {
        if self.0.load(Relaxed) != 0 {
            IN_USE.fetch_sub(self.0.swap(0, Relaxed), Relaxed);
        }
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.release();
    }
}

/// The reason why an allocation of `size` bytes failed, for an API error.
pub fn explain_out_of_memory(size: usize) -> String {
    let used = IN_USE.load(Relaxed);
    let max = settings().limits.global_memory;
    match used.saturating_add(size as u64) > max {
        true => {
            format!("{size} bytes do not fit in global memory, of which {used} of {max} are in use (--global-memory)")
        }
        false => format!("the system has no room for {size} bytes"),
    }
}
