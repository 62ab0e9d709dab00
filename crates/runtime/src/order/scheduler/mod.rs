//! Runs commands, and keeps what the host knows about them.
//!
//! A command stays queued until the program waits for it, polls it or sets a callback on it, until too many have
//! piled up, or until it has lain for seconds. So two commands that nothing orders are nearly always in the queue
//! together, where they are seen to be *rivals* before either runs. Rivals run in the order of enqueueing, which
//! gives the program the data that it expected. Kernels run on a thread of their own; lesser commands run on
//! whichever thread waits for them.
//!
//! A command that has run is not yet *observed*: the host may only rely on it once it has waited for it.

mod deadlock;
mod device;
mod state;
mod submission;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

pub use device::report_panic;
use parking_lot::MutexGuard;
pub(crate) use state::Tasks;
use state::{PROGRESS, STATE, State};
pub(crate) use submission::Submission;

use super::callbacks;
use super::clock::Clock;
use super::task::{Demand, Status, Task};

/// Of released memory that queued commands may be keeping alive.
const MOST_RELEASED_BYTES: usize = 256 << 20;
/// How long a wait lasts before it is asked whether it can ever end.
const PATIENCE: Duration = Duration::from_secs(1);

static HORIZON: AtomicU64 = AtomicU64::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

/// Runs wanted commands, or has them run, until `is_done`. Gives false if nothing has happened for a while.
fn drive(state: &mut MutexGuard<State>, is_done: impl Fn(&State) -> bool) -> bool {
    while !is_done(state) {
        match state.next_to_run() {
            Some(index) if state.queued[index].task.kernel.is_none() => device::run(state, index),
            _ => {
                state.wake_device();
                if PROGRESS.wait_for(state, PATIENCE).timed_out() {
                    return false;
                }
            }
        }
    }
    state.wake_device();
    true
}

/// Has a task run in the background.
pub(crate) fn start(task: &Arc<Task>) {
    let state = STATE.lock();
    state.demand([task], Demand::Early);
    state.wake_device();
}

/// Runs what `choose` demands, as far as it is ready. The host learns nothing from it.
fn run_chosen(choose: impl FnOnce(&State), is_done: impl Fn() -> bool) {
    if !device::is_started() {
        return;
    }
    let mut state = STATE.lock();
    // A fault or a `free` in the midst of a command can lead here.
    let is_nested = state.running.as_ref().is_some_and(|(_, thread)| *thread == std::thread::current().id());
    if !is_nested {
        choose(&state);
        while !drive(&mut state, |state| is_done() || state.is_idle()) {}
    }
}

fn run_oldest(count: usize, demand: Demand) {
    run_chosen(|state| state.demand_oldest(count, demand), || false);
}

/// Runs all that can run.
pub(crate) fn run_ready() {
    run_oldest(usize::MAX, Demand::Early);
}

/// Runs a task that the host has not asked to wait for, if it can run.
pub(crate) fn run_early(task: &Arc<Task>) {
    run_chosen(|state| state.demand([task], Demand::Early), || task.status().is_over());
}

/// Runs tasks that the host is about to observe, if they can run.
pub(crate) fn run_due(tasks: &[Arc<Task>]) {
    run_chosen(|state| state.demand(tasks, Demand::Due), || tasks.iter().all(|task| task.status().is_over()));
}

/// Notes that the program has released memory which queued commands may still use.
pub(crate) fn note_released(bytes: usize) {
    let mut state = STATE.lock();
    state.released_bytes = if state.queued.is_empty() { 0 } else { state.released_bytes + bytes };
    if state.released_bytes > MOST_RELEASED_BYTES {
        state.released_bytes = 0;
        drop(state);
        run_oldest(usize::MAX, Demand::Due);
    }
}

/// Blocks until a task is over.
pub fn wait(task: &Arc<Task>) -> Status {
    wait_all(std::slice::from_ref(task))
}

/// Blocks until the tasks are over, and gives the worst of their ends.
pub fn wait_all(tasks: &[Arc<Task>]) -> Status {
    let (mut state, mut clock, mut worst) = (STATE.lock(), Clock::new(), Status::Complete);
    if !state.queued.is_empty() || state.running.is_some() {
        device::start(&mut state);
    }
    state.demand(tasks, Demand::Due);
    for task in tasks.iter().rev() {
        task.progress.lock().awaited = true;
        while !drive(&mut state, |_| task.status().is_over()) {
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
    state.observed.join(clock);
    if state.queued.is_empty() && state.chains.are_all_in(&state.observed) {
        HORIZON.store(state.last_serial, Relaxed);
    }
    let ended = state.end_holds();
    drop((state, ended));
}

/// The commands up to this serial number are ordered before all that have yet to run.
pub(crate) fn horizon() -> u64 {
    HORIZON.load(Relaxed)
}

/// Whether the host may rely on a task being over. The child of a fork owes its parent's commands no wait.
pub(crate) fn is_observed(task: &Task) -> bool {
    task.generation != clsan_os::process::generation() || STATE.lock().observed.includes(task.step)
}

/// Ends a user event, unless that was done before. What the host knows now is ordered before its dependants.
pub fn set_user_event(task: &Arc<Task>, status: Status) -> bool {
    let state = STATE.lock();
    let mut progress = task.progress.lock();
    if progress.status.is_over() {
        return task.flags.set_by_clsan.swap(false, Relaxed);
    }
    progress.clock = state.observed.clone();
    task.advance(&mut progress, status);
    drop(progress);
    state.wake_device();
    PROGRESS.notify_all();
    drop(state);
    callbacks::settle();
    true
}

/// Runs what is left, as the process exits.
pub(crate) fn shut_down() {
    EXITING.store(true, Relaxed);
    run_oldest(usize::MAX, Demand::Due);
    EXITING.store(false, Relaxed);
}

/// Whether commands are running only because the process exits, when its memory may already be gone.
pub(crate) fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}
