//! Counters in a file that every process of a run maps, so that counting costs one addition and survives a kill.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use clsan_diagnostic::KernelStatistics;

pub(super) const SLOTS: usize = 1 << 16;

// What the first slots hold. The rest count the repeats of a finding, or the launches of a kernel.
pub(super) const LAUNCHES: usize = 0;
/// How many of the rest are taken.
const CLAIMED: usize = 1;
/// Launches that `--kernels` left out.
pub(super) const SKIPPED: usize = 2;
/// How many activities have begun. The count is also each one's id.
const BEGUN: usize = 3;
/// The id of the latest activity while it lasts, or 0. Setting it publishes the activity's kind and name.
const CURRENT: usize = 4;
const ACTIVITY: usize = 5;
/// The id of the activity that the terminal shows.
const SHOWN: usize = 6;
pub(super) const DROPPED: usize = 7;
const NAME: std::ops::Range<usize> = 8..16;
/// Processes that have loaded the driver.
pub(super) const PROCESSES: usize = NAME.end;
/// Descendants of the program into which the driver was injected.
pub(super) const INJECTIONS: usize = PROCESSES + 1;
/// Processes that have asked for a device's properties.
pub(super) const INQUIRIES: usize = INJECTIONS + 1;
const FIRST_FREE: usize = INQUIRIES + 1;

// What a kernel's slots hold.
pub(super) const KERNEL_LAUNCHES: usize = 0;
pub(super) const KERNEL_WORK_ITEMS: usize = 1;
pub(super) const KERNEL_NANOSECONDS: usize = 2;
pub(super) const KERNEL_SLOTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Building,
    Running,
}

#[derive(Clone, Copy)]
pub struct Counters(pub(super) &'static [AtomicU64; SLOTS]);

impl Counters {
    pub fn launches(self) -> u64 {
        self.get(LAUNCHES)
    }

    pub fn get(self, slot: usize) -> u64 {
        self.0.get(slot).map_or(0, |counter| counter.load(Relaxed))
    }

    pub(super) fn add(self, slot: usize, count: u64) {
        self.0[slot].fetch_add(count, Relaxed);
    }

    /// Accesses outside their allocation.
    pub fn dropped_accesses(self) -> u64 {
        self.get(DROPPED)
    }

    /// How many processes have loaded the driver.
    pub fn processes(self) -> u64 {
        self.get(PROCESSES)
    }

    /// How many descendants of the program were meant to load the driver, and have not.
    pub fn failed_injections(self) -> u64 {
        self.get(INJECTIONS).saturating_sub(self.processes().saturating_sub(1))
    }

    /// Whether any process has asked for a device's properties.
    pub fn was_device_examined(self) -> bool {
        self.get(INQUIRIES) > 0
    }

    /// The counts of the kernel that [`crate::Message::CountedKernel`] announced.
    pub fn kernel(self, name: String, slot: usize) -> KernelStatistics {
        let [launches, work_items, nanoseconds] =
            [KERNEL_LAUNCHES, KERNEL_WORK_ITEMS, KERNEL_NANOSECONDS].map(|offset| self.get(slot + offset));
        KernelStatistics {
            name,
            launches,
            work_items,
            seconds: nanoseconds as f64 / 1e9,
            ..KernelStatistics::default()
        }
    }

    pub fn skipped_launches(self) -> u64 {
        self.get(SKIPPED)
    }

    /// The latest activity of any process, while it lasts: its id, its kind, and the start of its name.
    /// Two processes that begin at once may mix their names, which only a progress line shows.
    pub fn activity(self) -> Option<(u64, Activity, String)> {
        let id = Some(self.0[CURRENT].load(Acquire)).filter(|id| *id != 0)?;
        let activity =
            if self.get(ACTIVITY) == Activity::Building as u64 { Activity::Building } else { Activity::Running };
        let name: Vec<u8> = NAME.flat_map(|slot| self.get(slot).to_le_bytes()).take_while(|byte| *byte != 0).collect();
        Some((id, activity, String::from_utf8_lossy(&name).into_owned()))
    }

    pub(super) fn begin(self, activity: Activity, name: &str) -> u64 {
        let mut bytes = name.bytes();
        for slot in &self.0[NAME] {
            slot.store(u64::from_le_bytes(std::array::from_fn(|_| bytes.next().unwrap_or(0))), Relaxed);
        }
        self.0[ACTIVITY].store(activity as u64, Relaxed);
        let id = self.0[BEGUN].fetch_add(1, Relaxed) + 1;
        self.0[CURRENT].store(id, Release);
        id
    }

    /// Asks for [`crate::Message::Idle`] when an activity ends, and returns whether it is still going on.
    pub fn request_idle_message(self, id: u64) -> bool {
        self.0[SHOWN].store(id, SeqCst);
        self.0[CURRENT].load(SeqCst) == id
    }

    /// Returns whether the launcher has asked for [`crate::Message::Idle`].
    pub(super) fn end(self, id: u64) -> bool {
        // It fails when a later activity has replaced this one.
        let _ = self.0[CURRENT].compare_exchange(id, 0, SeqCst, SeqCst);
        self.0[SHOWN].load(SeqCst) == id
    }

    /// Counters that nobody else uses, while any are left, with the slot of the first.
    pub(super) fn claim(self, count: usize) -> Option<(usize, &'static [AtomicU64])> {
        let slot = FIRST_FREE + self.0[CLAIMED].fetch_add(count as u64, Relaxed) as usize;
        Some((slot, self.0.get(slot..slot + count)?))
    }
}
