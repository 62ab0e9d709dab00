//! The host's waits and queries.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clsan_runtime::order::Status;
use clsan_runtime::order::scheduler::{self, StuckWait, Tasks};
use parking_lot::MutexGuard;

use super::deadlock::{self, Awaited};
use super::stream::{ADVANCED, STALLED};
use super::{Signal, Stream};
use crate::level_zero::abi::{Api, Readiness};
use crate::level_zero::error::Result;

/// How long a wait blocks before it is checked for deadlock.
const DEADLOCK_TIMEOUT: Duration = Duration::from_millis(200);
/// A timeout of this length or more stands for none.
const FOREVER: Duration = Duration::from_secs(3600);

pub fn wait_for_signal(api: &Api, signal: &Arc<Signal>, timeout: u64) -> Result<Readiness> {
    wait(api, Awaited::Signal(signal), timeout)
}

pub fn wait_for_stream(api: &Api, stream: &Arc<Stream>, timeout: u64) -> Result<Readiness> {
    wait(api, Awaited::Stream(stream), timeout)
}

/// The timeout is in nanoseconds, and 0 makes the wait a query. It limits only the wait for commands to be submitted:
/// checked kernels are slower than the program expects, and that must not make it give up.
fn wait(api: &Api, awaited: Awaited, timeout: u64) -> Result<Readiness> {
    let Some(tasks) = wait_for_submission(api, awaited, Duration::from_nanos(timeout)) else {
        return Ok(Readiness::NotReady);
    };
    let status = match timeout {
        0 => {
            let statuses: Vec<_> = tasks.iter().map(|task| task.poll()).collect();
            if !statuses.iter().all(|status| status.is_finished()) {
                return Ok(Readiness::NotReady);
            }
            statuses.into_iter().max().unwrap_or(Status::Complete)
        }
        _ => scheduler::wait_all(&tasks),
    };
    // A queue outlives a command that failed. clsan has already reported why it did.
    if status != Status::Complete && matches!(awaited, Awaited::Signal(_)) {
        return Err(error!(DEVICE_LOST, "a command that was waited for has failed").quiet());
    }
    Ok(Readiness::Ready)
}

/// The tasks with which the wait ends, or `None` if the timeout passes before they are known.
fn wait_for_submission(api: &Api, awaited: Awaited, timeout: Duration) -> Option<Tasks> {
    let started = Instant::now();
    let mut stuck = StuckWait::default();
    let mut stalled = STALLED.lock();
    loop {
        let tasks = match awaited {
            Awaited::Signal(signal) => signal.source_for_host(|| api.call()).map(|task| Tasks::from_iter([task])),
            Awaited::Stream(stream) => (!stream.is_stalled()).then(|| stream.uses.all()),
        };
        let left = timeout.saturating_sub(started.elapsed());
        if tasks.is_some() || left.is_zero() {
            return tasks;
        }
        let has_timed_out = ADVANCED.wait_for(&mut stalled, left.min(DEADLOCK_TIMEOUT)).timed_out();
        if has_timed_out && timeout >= FOREVER {
            let progress = scheduler::progress();
            MutexGuard::unlocked(&mut stalled, || {
                if stuck.is_deadlocked(progress) {
                    deadlock::resolve(api.call(), awaited);
                }
            });
        }
    }
}
