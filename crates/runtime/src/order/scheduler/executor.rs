//! Executes commands, on the executor thread or on a thread that waits for them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use clsan_diagnostic::problem::internal::Activity;
use clsan_os::{heap, process};
use parking_lot::MutexGuard;

use super::signal::WORK_OFFERED;
use super::state::{QueuedCommand, STATE, SchedulerState};
use crate::internal;
use crate::order::clock::VectorClock;
use crate::order::task::{FlushReason, Status};

/// Other threads of clsan's that never run the program's code have this name too.
pub(crate) const THREAD_NAME: &str = "clsan-device";
const STACK_SIZE: usize = 64 << 20;
/// A command that nothing flushes runs once it has been queued for a whole tick.
const TICK: Duration = Duration::from_secs(2);

/// A command runs this long after `clFlush`. If the program waits for it sooner, it need not record its accesses.
const FLUSH_DELAY: Duration = Duration::from_millis(400);

/// The thread that is ending the process, or 0.
pub(super) static EXITING_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Whether the running command is one that the exiting thread enqueued and never waited for.
pub(super) static IS_DRAINING: AtomicBool = AtomicBool::new(false);

/// The fork generation in which the executor thread was started.
static STARTED_IN: AtomicU32 = AtomicU32::new(u32::MAX);

/// False before the first command, and in the child of a fork until it has a command or a wait of its own.
pub(super) fn is_started() -> bool {
    STARTED_IN.load(Relaxed) == process::generation()
}

/// Starts the executor thread. No command can run without it, so the process ends if that fails.
pub(super) fn start(state: &mut SchedulerState) {
    if is_started() {
        return;
    }
    // A fork does not copy the thread that was running a command.
    if let Some((task, ..)) = state.running.take() {
        state.end(&task, Status::Complete);
    }
    // The destructor of a DLL may have a command, and then runs it on its own thread.
    let thread = (!process::has_lost_other_threads()).then(|| process::spawn(THREAD_NAME, STACK_SIZE, run_thread));
    state.executor_thread =
        thread.transpose().unwrap_or_else(|error| internal::fail_process(Activity::StartingCommandThread, &error));
    STARTED_IN.store(process::generation(), Relaxed);
}

/// The thread parks, because a condition variable would still list it as a waiter in the child of a fork.
fn run_thread() {
    let _pause = heap::Pause::new();
    let mut state = STATE.lock();
    let mut tick = Instant::now();
    let mut last_at_tick = 0;
    loop {
        if run_next(&mut state) {
            if state.next_to_run().is_none() {
                WORK_OFFERED.spin(&mut state);
            }
            continue;
        }
        let until_flush = state.pending_flush.map(|(time, _)| FLUSH_DELAY.saturating_sub(time.elapsed()));
        if let Some((_, serial)) = state.pending_flush.filter(|_| until_flush == Some(Duration::ZERO)) {
            state.flush_up_to(serial, FlushReason::Background);
            state.pending_flush = (state.last_flush_serial > serial).then(|| (Instant::now(), state.last_flush_serial));
        } else if state.is_dormant && until_flush.is_none() {
            MutexGuard::unlocked(&mut state, thread::park);
            tick = Instant::now();
        } else if let Some(rest) = TICK.checked_sub(tick.elapsed()) {
            MutexGuard::unlocked(&mut state, || thread::park_timeout(until_flush.unwrap_or(rest).min(rest)));
        } else {
            // The program may be waiting in a way that cannot be seen, such as for a kernel's output.
            state.is_dormant = state.last_serial == last_at_tick;
            state.flush_up_to(last_at_tick, FlushReason::Background);
            tick = Instant::now();
            last_at_tick = state.last_serial;
        }
    }
}

/// Runs a command if one can start, and says whether one did.
pub(super) fn run_next(state: &mut MutexGuard<SchedulerState>) -> bool {
    let Some(command) = state.start_next() else { return false };
    let QueuedCommand { task, after, explicit, work, .. } = *command;
    let status = MutexGuard::unlocked(state, || {
        // After enqueueing, a task's clock can grow only through a user event.
        let mut before = VectorClock::new();
        for earlier in after.iter().filter(|earlier| earlier.waits_on_user_event) {
            before.join(&earlier.progress.lock().clock);
        }
        task.progress.lock().clock.join(&before);
        if after[..explicit].iter().any(|earlier| earlier.status() != Status::Complete) {
            drop(work);
            return Status::Abandoned;
        }
        task.advance(&mut task.progress.lock(), Status::Running);
        IS_DRAINING.store(!task.is_awaited() && task.thread == EXITING_THREAD.load(Relaxed), Relaxed);
        let activity = || match &task.kernel {
            Some(name) => Activity::Kernel(name.to_string()),
            None => Activity::Command(task.call.name.into()),
        };
        if work.is_some_and(|work| internal::catch(|| work(&task), || (task.call.stack, activity())).is_none()) {
            task.fail();
        }
        IS_DRAINING.store(false, Relaxed);
        if task.flags.failed.load(Relaxed) { Status::InternalError } else { Status::Complete }
    });
    state.running = None;
    state.end(&task, status);
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::scheduler::{self, Submission, Tasks};
    use crate::{Call, StackId};

    #[test]
    fn a_panic_fails_its_command_and_those_that_wait_for_its_event() {
        let call = Call { name: "clEnqueueCopyBuffer", stack: StackId::default() };
        let begin = |after: Tasks, explicit| Submission::new(call, None, after, explicit, VectorClock::new());
        let broken = begin(Tasks::new(), 0).submit(|_| panic!("injected"));
        let waiting = begin(Tasks::from_iter([broken.clone()]), 1).submit(|_| ());
        let later = begin(Tasks::from_iter([waiting.clone()]), 0).submit(|_| ());
        assert_eq!(scheduler::wait(&later), Status::Complete);
        assert_eq!([broken.status(), waiting.status()], [Status::InternalError, Status::Abandoned]);
    }
}
