//! Runs commands, and keeps what the host knows about them.
//!
//! A command stays queued until the program waits for it, polls it or sets a callback on it, until too many have
//! piled up, or until it has lain for seconds. So two commands that nothing orders are nearly always in the queue
//! together, where they are seen to be *rivals* before either runs. Rivals run in the order of enqueueing, which
//! gives the program the data that it expected. Kernels run on a thread of their own; lesser commands run on
//! whichever thread waits for them.
//!
//! A command that has run is not yet *observed*: the host may only rely on it once it has waited for it.

mod claims;
mod deadlock;
mod device;
mod state;
mod submission;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clsan_os::process;
use parking_lot::{Condvar, MutexGuard};
pub(crate) use state::Tasks;
use state::{PROGRESS, STATE, State};
pub(crate) use submission::Submission;

use super::callbacks;
use super::clock::Clock;
use super::task::{Demand, Status, Task};

/// Of released memory that queued commands may be keeping alive.
const MAX_RELEASED_BYTES: usize = 256 << 20;
/// How long a wait lasts before it is asked whether it can ever end.
const PATIENCE: Duration = Duration::from_secs(1);

/// Runs wanted commands, or has them run, until `is_done`. Gives false if `wakeup` has been silent for a while.
fn drive(state: &mut MutexGuard<State>, wakeup: &Condvar, is_done: impl Fn(&State) -> bool) -> bool {
    while !is_done(state) {
        if state.next_to_run().is_some_and(|command| command.task.kernel.is_none()) {
            device::run_next(state);
            continue;
        }
        state.wake_device();
        if wakeup.wait_for(state, PATIENCE).timed_out() {
            return false;
        }
    }
    state.wake_device();
    true
}

/// Has a task run in the background.
pub(crate) fn start(task: &Arc<Task>) {
    let mut state = STATE.lock();
    state.demand([task], Demand::Early);
    state.wake_device();
}

/// Has the commands so far run soon, as a device would start on them now.
pub fn flush() {
    let mut state = STATE.lock();
    state.flushed_serial = state.last_serial;
    if state.flushed.is_none() && !state.queued.is_empty() {
        state.flushed = Some((Instant::now(), state.last_serial));
        state.device_thread.iter().for_each(|thread| thread.unpark());
    }
}

/// Runs what `choose` demands among the commands so far, as far as it is ready. The host learns nothing from it.
fn run_chosen(choose: impl FnOnce(&mut State), is_done: impl Fn() -> bool) {
    if !device::is_started() {
        return;
    }
    let mut state = STATE.lock();
    // A fault or a `free` in the midst of a command can lead here.
    let is_nested = state.running.as_ref().is_some_and(|(_, thread, _)| *thread == std::thread::current().id());
    if !is_nested {
        choose(&mut state);
        // Other threads may keep the device busy for ever.
        let last = state.last_serial;
        while !drive(&mut state, &PROGRESS, |state| is_done() || state.is_idle_up_to(last)) {}
    }
}

fn run_up_to(serial: u64, demand: Demand) {
    run_chosen(|state| state.demand_up_to(serial, demand), || false);
}

/// Runs all that can run.
pub(crate) fn run_ready() {
    run_up_to(u64::MAX, Demand::Early);
}

fn run_tasks(tasks: &[Arc<Task>], demand: Demand) {
    let over = std::cell::Cell::new(0);
    let are_over = || {
        over.set(over.get() + tasks[over.get()..].iter().take_while(|task| task.status().is_over()).count());
        over.get() == tasks.len()
    };
    run_chosen(|state| state.demand(tasks, demand), are_over);
}

/// Runs a task that the host has not asked to wait for, if it can run.
pub(crate) fn run_early(task: &Arc<Task>) {
    run_tasks(std::slice::from_ref(task), Demand::Early);
}

/// Runs tasks that the host is about to observe, if they can run.
pub(crate) fn run_due(tasks: &[Arc<Task>]) {
    run_tasks(tasks, Demand::Due);
}

/// Notes that the program has released memory which queued commands may still use.
pub(crate) fn note_released(bytes: usize) {
    let mut state = STATE.lock();
    state.released_bytes = if state.queued.is_empty() { 0 } else { state.released_bytes + bytes };
    if state.released_bytes > MAX_RELEASED_BYTES {
        state.released_bytes = 0;
        drop(state);
        run_up_to(u64::MAX, Demand::Forced);
    }
}

/// Blocks until a task is over.
pub fn wait(task: &Arc<Task>) -> Status {
    wait_all(std::slice::from_ref(task))
}

/// Blocks until the tasks are over, and gives the worst of their ends.
pub fn wait_all(tasks: &[Arc<Task>]) -> Status {
    let mut state = STATE.lock();
    let mut clock = Clock::new();
    let mut worst = Status::Complete;
    if !state.queued.is_empty() || state.running.is_some() {
        device::start(&mut state);
    }
    state.demand(tasks, Demand::Due);
    for task in tasks.iter().rev() {
        while !drive(&mut state, &task.ended, |_| task.status().is_over()) {
            if let Some(event) = deadlock::cause(&state, task) {
                MutexGuard::unlocked(&mut state, || deadlock::resolve(&event));
            }
        }
        let progress = task.progress.lock();
        clock.join(&progress.clock);
        worst = worst.max(progress.status);
    }
    learn(state, &clock);
    callbacks::settle();
    worst
}

/// Notes that the host knows a task to be over.
pub(crate) fn observe(task: &Task) {
    let clock = task.progress.lock().clock.clone();
    observe_all(&clock);
}

pub(crate) fn observe_all(clock: &Clock) {
    learn(STATE.lock(), clock);
}

fn learn(mut state: MutexGuard<State>, clock: &Clock) {
    let ended = state.observe(clock);
    drop((state, ended));
}

/// What is ordered before every command that has yet to end, and before all that are still to come.
pub(crate) fn settled() -> Clock {
    STATE.lock().settled().clone()
}

/// Whether the host may rely on a task being over. The child of a fork owes its parent's commands no wait.
pub(crate) fn is_observed(task: &Task) -> bool {
    task.generation != process::generation() || STATE.lock().chains.observed().includes(task.step)
}

/// Ends a user event, unless that was done before. What the host knows now is ordered before its dependants.
pub fn set_user_event(task: &Arc<Task>, status: Status) -> bool {
    let mut state = STATE.lock();
    let mut progress = task.progress.lock();
    if progress.status.is_over() {
        return task.flags.set_by_clsan.swap(false, Relaxed);
    }
    progress.clock = state.chains.observed().clone();
    drop(progress);
    state.end(task, status);
    state.wake_device();
    drop(state);
    callbacks::settle();
    true
}

/// Runs what is left, as the process exits.
pub(crate) fn shut_down() {
    device::EXITING_THREAD.store(process::thread_id(), Relaxed);
    run_up_to(u64::MAX, Demand::Forced);
    device::EXITING_THREAD.store(0, Relaxed);
}

/// Whether the running command runs only because its thread is ending the process, when its memory may be gone.
pub(crate) fn is_exiting() -> bool {
    device::IS_LEFT_OVER.load(Relaxed)
}
