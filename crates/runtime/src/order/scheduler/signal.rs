//! Lets a thread spin briefly before it blocks. Waking a blocked thread takes longer than a small launch runs.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::state::SchedulerState;
use crate::settings;

/// About what blocking and being woken cost.
const MAX_SPIN: Duration = Duration::from_micros(30);

pub(super) static WORK_OFFERED: Signal = Signal(AtomicU32::new(0));
pub(super) static TASK_ENDED: Signal = Signal(AtomicU32::new(0));

/// Only a hint: whoever sees it raised must look at the scheduler's state, and whoever does not must block.
pub(super) struct Signal(AtomicU32);

impl Signal {
    pub fn raise(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    /// Unlocks the state until the signal is raised, or for a short time.
    pub fn spin(&self, state: &mut MutexGuard<SchedulerState>) {
        let seen = self.0.load(Relaxed);
        MutexGuard::unlocked(state, || {
            let started = Instant::now();
            while settings().threads > 1 && self.0.load(Relaxed) == seen && started.elapsed() < MAX_SPIN {
                std::hint::spin_loop();
            }
        });
    }
}
