//! The size of the device's global memory: what the device reports, and the limit that it enforces.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::order::scheduler;
use crate::{findings, settings};

static IN_USE: AtomicU64 = AtomicU64::new(0);
/// Set when the program asks for a size that the user has not chosen.
static WAS_ASKED: AtomicBool = AtomicBool::new(false);

/// A program that has this much in use may be sizing its work by the device.
const LARGE_USE: u64 = 512 << 20;

/// The size of global memory that the device reports. Unless the user has chosen it, it follows the machine's memory,
/// and a program that needs more may still allocate up to the limit.
pub fn reported_size() -> u64 {
    static SHARE: LazyLock<Option<u64>> = LazyLock::new(|| {
        let is_chosen = std::env::var_os(clsan_ipc::settings::variable("global-memory")).is_some();
        clsan_os::process::machine_memory().filter(|_| !is_chosen).map(share_of)
    });
    WAS_ASKED.fetch_or(SHARE.is_some(), Relaxed);
    settings().limits.global_memory.min(SHARE.unwrap_or(u64::MAX))
}

pub fn reported_max_allocation() -> u64 {
    settings().limits.max_allocation.min(reported_size())
}

/// A program that fills the device takes over three times as much, with its own copies and the checks' shadows.
fn share_of(machine_memory: u64) -> u64 {
    // The system keeps some, so a machine of 16 GiB reports a little less.
    1 << (machine_memory / 7).max(LARGE_USE).ilog2()
}

fn note_large_use() {
    static WAS_SENT: AtomicBool = AtomicBool::new(false);
    if IN_USE.load(Relaxed) >= LARGE_USE && WAS_ASKED.load(Relaxed) && !WAS_SENT.swap(true, Relaxed) {
        findings::notice(
            "the program took over 512M of global memory, and the checks need several times as much; if it sizes its \
             work by the device, `--global-memory 256M` makes the run smaller and faster",
        );
    }
}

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
        note_large_use();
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

#[test]
fn the_device_reports_an_eighth_of_the_machine() {
    let shares = [1_000, 3_800, 7_700, 15_600, 23_900, 64_000].map(|mebibytes| share_of(mebibytes << 20) >> 20);
    assert_eq!(shares, [512, 512, 1024, 2048, 2048, 8192]);
}
