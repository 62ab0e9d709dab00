//! Runs commands lazily, and tracks which of them the host has waited for.
//!
//! A command stays queued until it is flushed: the program waits for it, polls it or sets a callback on it, the queue
//! grows too long, or seconds pass. So two concurrent commands are nearly always queued together, and are known to
//! conflict before either runs. They then run in the order of enqueueing, which gives the program the data that it
//! expected. Kernels run on the executor thread; other commands run on whichever thread waits for them.
//!
//! A command that has run is not yet *host-synchronised*: the host may rely on it only after waiting for it.

mod access_index;
mod deadlock;
mod executor;
mod signal;
mod state;
mod submission;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;
use std::time::{Duration, Instant};

use clsan_os::process;
pub use deadlock::StuckWait;
pub(crate) use deadlock::{are_others_blocked, idle_progress};
pub(crate) use executor::THREAD_NAME;
use parking_lot::{Condvar, MutexGuard};
pub use state::Tasks;
use state::{PROGRESS, STATE, SchedulerState};
pub(crate) use submission::Submission;

use super::callbacks;
use super::clock::VectorClock;
use super::task::{FlushReason, Status, Task};

/// The most released memory that queued commands may keep alive.
const MAX_RELEASED_BYTES: usize = 256 << 20;
/// How long a wait blocks before it is checked for deadlock.
const DEADLOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs flushed commands, here or on the executor thread, until `is_done`. Returns false if `wakeup` times out.
fn drive(state: &mut MutexGuard<SchedulerState>, wakeup: &Condvar, is_done: impl Fn(&SchedulerState) -> bool) -> bool {
    let mut has_spun = false;
    while !is_done(state) {
        if state.next_to_run().is_some_and(|command| command.task.kernel.is_none() || process::has_lost_other_threads())
        {
            executor::run_next(state);
            continue;
        }
        state.wake_executor();
        if !std::mem::replace(&mut has_spun, true) {
            signal::TASK_ENDED.spin(state);
        } else if wakeup.wait_for(state, DEADLOCK_TIMEOUT).timed_out() {
            return false;
        }
    }
    state.wake_executor();
    true
}

/// Starts a task on the executor thread.
pub(crate) fn start(task: &Arc<Task>) {
    let mut state = STATE.lock();
    state.flush([task], FlushReason::Background);
    state.wake_executor();
}

/// Schedules the commands so far to run soon, as a real device would start them now.
pub fn flush() {
    let mut state = STATE.lock();
    state.last_flush_serial = state.last_serial;
    if state.pending_flush.is_none() && !state.queued.is_empty() {
        state.pending_flush = Some((Instant::now(), state.last_serial));
        state.executor_thread.iter().for_each(Thread::unpark);
    }
}

/// Runs the commands that `choose` flushes, as far as they are ready. This does not synchronise the host.
fn run_chosen(choose: impl FnOnce(&mut SchedulerState), is_done: impl Fn() -> bool) {
    if !executor::is_started() {
        return;
    }
    let mut state = STATE.lock();
    // A fault or a `free` inside a running command can re-enter here.
    let is_nested = state.running.as_ref().is_some_and(|(_, thread, _)| *thread == std::thread::current().id());
    if !is_nested {
        choose(&mut state);
        // Wait only for the commands so far: other threads may keep enqueueing for ever.
        let last = state.last_serial;
        while !drive(&mut state, &PROGRESS, |state| is_done() || state.is_idle_up_to(last)) {}
    }
}

fn run_up_to(serial: u64, reason: FlushReason) {
    run_chosen(|state| state.flush_up_to(serial, reason), || false);
}

/// Runs all that can run.
pub(crate) fn run_ready() {
    run_up_to(u64::MAX, FlushReason::Background);
}

fn run_tasks(tasks: &[Arc<Task>], reason: FlushReason) {
    let finished = std::cell::Cell::new(0);
    let are_finished = || {
        finished.update(|count| count + tasks[count..].iter().take_while(|task| task.status().is_finished()).count());
        finished.get() == tasks.len()
    };
    run_chosen(|state| state.flush(tasks, reason), are_finished);
}

/// Runs a task that the host has not asked to wait for, if it can run.
pub fn run_in_background(task: &Arc<Task>) {
    run_tasks(std::slice::from_ref(task), FlushReason::Background);
}

/// Runs tasks that the host is about to synchronise with, if they can run.
pub(crate) fn run_awaited(tasks: &[Arc<Task>]) {
    run_tasks(tasks, FlushReason::HostWait);
}

/// Notes that the program has released memory which queued commands may still use.
pub(crate) fn note_released(bytes: usize) {
    let mut state = STATE.lock();
    state.released_bytes = if state.queued.is_empty() { 0 } else { state.released_bytes + bytes };
    if state.released_bytes > MAX_RELEASED_BYTES {
        state.released_bytes = 0;
        drop(state);
        run_up_to(u64::MAX, FlushReason::Drain);
    }
}

/// Blocks until a task has finished.
pub fn wait(task: &Arc<Task>) -> Status {
    wait_all(std::slice::from_ref(task))
}

/// Blocks until the tasks have finished, and returns the worst of their statuses.
pub fn wait_all(tasks: &[Arc<Task>]) -> Status {
    let mut state = STATE.lock();
    let mut clock = VectorClock::new();
    let mut worst = Status::Complete;
    if !state.queued.is_empty() || state.running.is_some() {
        executor::start(&mut state);
    }
    state.flush(tasks, FlushReason::HostWait);
    let mut stuck = StuckWait::default();
    for task in tasks.iter().rev() {
        while !drive(&mut state, &task.ended, |_| task.status().is_finished()) {
            if let Some(event) = deadlock::cause(&state, task) {
                let progress = state.progress();
                MutexGuard::unlocked(&mut state, || deadlock::resolve(&mut stuck, progress, &event));
            }
        }
        let progress = task.progress.lock();
        clock.join(&progress.clock);
        worst = worst.max(progress.status);
    }
    synchronise_locked(state, &clock);
    callbacks::wait_briefly();
    worst
}

/// The serial number of the latest command.
pub(crate) fn last_serial() -> u64 {
    STATE.lock().last_serial
}

/// The command that the calling thread is running.
pub(crate) fn running_task() -> Option<Arc<Task>> {
    let state = STATE.lock();
    state
        .running
        .as_ref()
        .filter(|(_, thread, _)| *thread == std::thread::current().id())
        .map(|(task, ..)| task.clone())
}

/// A number that grows whenever a command is enqueued or a task ends.
pub fn progress() -> u64 {
    STATE.lock().progress()
}

/// Records that the host knows a task to have finished.
pub(crate) fn synchronise(task: &Task) {
    synchronise_clock(&task.clock());
}

pub(crate) fn synchronise_clock(clock: &VectorClock) {
    synchronise_locked(STATE.lock(), clock);
}

fn synchronise_locked(mut state: MutexGuard<SchedulerState>, clock: &VectorClock) {
    let ended = state.synchronise(clock);
    drop((state, ended));
}

/// The commands that happen before every unfinished and every future command.
pub(crate) fn completed_watermark() -> VectorClock {
    STATE.lock().completed_watermark().clone()
}

/// Whether the host has waited for a task. The child of a fork need not wait for its parent's commands.
pub fn is_host_synchronised(task: &Task) -> bool {
    task.generation != process::generation() || STATE.lock().timelines.host_synchronised().includes(task.point)
}

/// Sets a user event, and returns false if it was set before. All that the host has waited for happens before the
/// event's dependants.
pub fn set_user_event(task: &Arc<Task>, status: Status) -> bool {
    let mut state = STATE.lock();
    let mut progress = task.progress.lock();
    if progress.status.is_finished() {
        return task.flags.set_by_clsan.swap(false, Relaxed);
    }
    progress.clock = state.timelines.host_synchronised().clone();
    drop(progress);
    state.end(task, status);
    state.wake_executor();
    drop(state);
    callbacks::wait_briefly();
    true
}

/// Runs the queued commands as the process exits.
pub(crate) fn shut_down() {
    executor::EXITING_THREAD.store(process::thread_id(), Relaxed);
    run_up_to(u64::MAX, FlushReason::Drain);
    executor::EXITING_THREAD.store(0, Relaxed);
}

/// Whether the running command runs only because its thread is ending the process. Its host memory may be gone.
pub(crate) fn is_draining_at_exit() -> bool {
    executor::IS_DRAINING.load(Relaxed)
}
