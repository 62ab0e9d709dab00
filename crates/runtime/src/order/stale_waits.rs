//! Waits that an earlier signal ended. One is harmless by itself, so it is only kept, to explain a later finding.

use std::collections::VecDeque;

use clsan_diagnostic::problem::host::StaleWait;
use parking_lot::Mutex;

use super::{Task, VectorClock};

/// A finding follows its cause closely, so only the latest are kept.
const CAPACITY: usize = 64;

/// Each has all that the wait was meant to cover.
static WAITS: Mutex<VecDeque<(VectorClock, StaleWait)>> = Mutex::new(VecDeque::new());

/// Records a wait that did not cover `missed`, the latest command to signal its event.
pub fn record(missed: &Task, wait: StaleWait) {
    let mut waits = WAITS.lock();
    if waits.len() == CAPACITY {
        waits.pop_front();
    }
    waits.push_back((missed.clock(), wait));
}

/// The first wait that was meant to cover a task.
pub(super) fn meant_for(task: &Task) -> Option<StaleWait> {
    WAITS.lock().iter().find(|(clock, _)| clock.includes(task.point)).map(|(_, wait)| wait.clone())
}
