//! Detects a wait that no thread is left to end, such as one for a user event.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clsan_diagnostic::problem::host::ObjectError;
use clsan_os::process;
use parking_lot::Mutex;

use super::executor;
use super::state::{STATE, SchedulerState};
use crate::order::task::FlushReason;
use crate::order::{Status, Task, callbacks};
use crate::{StackId, findings};

/// Long enough for a thread that has been woken to get the processor.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// The threads whose waits in the driver only another thread can end, each with the progress at which that was so.
static STUCK: Mutex<Vec<(u32, u64)>> = Mutex::new(Vec::new());

/// The program's threads, apart from these.
fn other_threads(threads: &[u32]) -> Option<Vec<process::ThreadInfo>> {
    // Threads that kernels start inherit the executor's name. Those that callbacks start are the program's.
    let mut others = process::threads().ok()?;
    others.retain(|thread| thread.name != executor::THREAD_NAME && !threads.contains(&thread.number));
    let for_callbacks = others.iter().position(|thread| thread.name == callbacks::THREAD_NAME);
    for_callbacks.filter(|_| callbacks::are_finished()).map(|first| others.remove(first));
    Some(others)
}

/// Whether all of the program's threads but these are in waits that have no timeout, and stay in them.
pub(crate) fn are_others_blocked(threads: &[u32]) -> bool {
    let blocked = || {
        other_threads(threads)?
            .iter()
            .map(|thread| Some((thread.number, thread.blocked_at?)))
            .collect::<Option<Vec<_>>>()
    };
    // The threads are read one by one, so a second reading must show that none has run meanwhile.
    blocked().is_some_and(|first| {
        first.is_empty() || {
            std::thread::sleep(SETTLING_TIME);
            blocked() == Some(first)
        }
    })
}

/// The scheduler's progress, if no command can run.
pub(crate) fn idle_progress() -> Option<u64> {
    let state = STATE.lock();
    state.is_idle().then(|| state.progress())
}

/// A thread's wait, from the first time that it is found to depend on another thread until it is dropped.
#[derive(Default)]
pub struct StuckWait(Option<u32>);

impl StuckWait {
    /// Notes that only another thread could end the wait, as of `progress`, and returns whether none ever will. The
    /// caller must hold no lock, or a thread that waits for it would seem to be blocked.
    pub fn is_deadlocked(&mut self, progress: u64) -> bool {
        let thread = *self.0.get_or_insert_with(process::thread_number);
        let mut stuck = STUCK.lock();
        stuck.retain(|&(other, since)| other != thread && since >= progress);
        stuck.push((thread, progress));
        let threads: Vec<_> = stuck.iter().map(|&(thread, _)| thread).collect();
        drop(stuck);
        are_others_blocked(&threads) && idle_progress() == Some(progress)
    }
}

impl Drop for StuckWait {
    fn drop(&mut self) {
        if let Some(thread) = self.0 {
            STUCK.lock().retain(|&(other, _)| other != thread);
        }
    }
}

/// The user event on which the calling thread's wait for `task` depends.
pub(super) fn cause(state: &SchedulerState, task: &Arc<Task>) -> Option<Arc<Task>> {
    if !state.is_idle() {
        return None;
    }
    let wanted = state.queued.values().filter(|command| command.task.flush_reason() == Some(FlushReason::HostWait));
    let mut awaited = [task].into_iter().chain(wanted.flat_map(|command| &command.after));
    awaited.find(|task| task.is_user_event() && !task.status().is_finished()).cloned()
}

/// If no thread is left to set the event, reports that, and sets it.
pub(super) fn resolve(wait: &mut StuckWait, progress: u64, event: &Arc<Task>) {
    if wait.is_deadlocked(progress) {
        let created = findings::detail(event.call.stack);
        let other_threads = other_threads(&[process::thread_number()]).map_or(0, |others| others.len());
        findings::report(StackId::capture(), ObjectError::Deadlock { created, other_threads });
        super::set_user_event(event, Status::Complete);
        event.flags.set_by_clsan.store(true, Relaxed);
    }
}
