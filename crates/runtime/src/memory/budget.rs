//! Holds the program to the device's global memory.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::order::scheduler;
use crate::settings;

static IN_USE: AtomicU64 = AtomicU64::new(0);

/// Bytes of global memory that are taken until this is dropped or given back.
#[derive(Default)]
pub struct Share(AtomicU64);

impl Share {
    pub fn take(size: usize) -> Option<Self> {
        let size = size as u64;
        let most = settings().limits.global_memory;
        let add = |used: u64| used.checked_add(size).filter(|&sum| sum <= most);
        let take = || IN_USE.fetch_update(Relaxed, Relaxed, add).is_ok();
        // Queued commands may be all that keeps released objects alive.
        let is_taken = take() || {
            scheduler::run_ready();
            take()
        };
        is_taken.then(|| Self(size.into()))
    }

    pub fn give_back(&self) {
        if self.0.load(Relaxed) != 0 {
            IN_USE.fetch_sub(self.0.swap(0, Relaxed), Relaxed);
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.give_back();
    }
}

/// Why there was no memory for `size` bytes.
pub fn explain_no_room(size: usize) -> String {
    let used = IN_USE.load(Relaxed);
    let most = settings().limits.global_memory;
    match used.saturating_add(size as u64) > most {
        true => {
            format!("{size} bytes do not fit in global memory, of which {used} of {most} are in use (--global-memory)")
        }
        false => format!("the system has no room for {size} bytes"),
    }
}
