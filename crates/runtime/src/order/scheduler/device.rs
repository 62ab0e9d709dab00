//! Runs commands: on the device's own thread, or on one that waits for them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use clsan_os::{heap, process};
use parking_lot::MutexGuard;

use super::state::{Command, STATE, State};
use crate::internal;
use crate::order::clock::Clock;
use crate::order::task::{Demand, Status};

pub(super) const THREAD_NAME: &str = "clsan-device";
/// `CL_OUT_OF_RESOURCES`.
const OUT_OF_RESOURCES: i32 = -5;
const STACK_SIZE: usize = 64 << 20;
/// A command that nothing asks for runs when it has lain for a whole one of these.
const TICK: Duration = Duration::from_secs(2);

/// One that was flushed runs after this long. A program that waits for it sooner spares it the record of its bytes.
const FLUSH_DELAY: Duration = Duration::from_millis(400);

/// The thread that is ending the process, or 0.
pub(super) static EXITING_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Whether the running command is one which that thread left behind.
pub(super) static IS_LEFT_OVER: AtomicBool = AtomicBool::new(false);

/// The process generation in which the thread was started.
static STARTED_IN: AtomicU32 = AtomicU32::new(u32::MAX);

/// False before the first command, and in the child of a fork until it has a command or a wait of its own.
pub(super) fn is_started() -> bool {
    STARTED_IN.load(Relaxed) == process::generation()
}

/// No command can run without the thread, so the process ends if there is none to be had.
pub(super) fn start(state: &mut State) {
    if let Err(error) = try_start(state) {
        internal::give_up("starting the thread that runs commands", &error);
    }
}

fn try_start(state: &mut State) -> std::io::Result<()> {
    if is_started() {
        return Ok(());
    }
    // A fork does not copy the thread that was running a command.
    if let Some((task, ..)) = state.running.take() {
        state.end(&task, Status::Complete);
    }
    state.device_thread = Some(process::spawn(THREAD_NAME, STACK_SIZE, serve)?);
    STARTED_IN.store(process::generation(), Relaxed);
    Ok(())
}

/// It parks, since a condition variable would keep it as a waiter even in the child of a fork.
fn serve() {
    let _pause = heap::Pause::new();
    let mut state = STATE.lock();
    let mut tick = Instant::now();
    let mut last_at_tick = 0;
    loop {
        if run_next(&mut state) {
            continue;
        }
        let until_flush = state.flushed.map(|(time, _)| FLUSH_DELAY.saturating_sub(time.elapsed()));
        if let Some((_, serial)) = state.flushed.filter(|_| until_flush == Some(Duration::ZERO)) {
            state.demand_up_to(serial, Demand::Early);
            state.flushed = (state.flushed_serial > serial).then(|| (Instant::now(), state.flushed_serial));
        } else if state.dozing && until_flush.is_none() {
            MutexGuard::unlocked(&mut state, thread::park);
            tick = Instant::now();
        } else if let Some(rest) = TICK.checked_sub(tick.elapsed()) {
            MutexGuard::unlocked(&mut state, || thread::park_timeout(until_flush.unwrap_or(rest).min(rest)));
        } else {
            // The program may be waiting in a way that cannot be seen, such as for a kernel's output.
            state.dozing = state.last_serial == last_at_tick;
            state.demand_up_to(last_at_tick, Demand::Early);
            tick = Instant::now();
            last_at_tick = state.last_serial;
        }
    }
}

/// Runs a command if one can start, and says whether one did.
pub(super) fn run_next(state: &mut MutexGuard<State>) -> bool {
    let Some(command) = state.start_next() else { return false };
    let Command { task, after, explicit, work, .. } = *command;
    let status = MutexGuard::unlocked(state, || {
        // A clock grows after its task is enqueued only by that of a user event.
        let mut before = Clock::new();
        after.iter().filter(|earlier| earlier.gated).for_each(|earlier| before.join(&earlier.progress.lock().clock));
        task.progress.lock().clock.join(&before);
        if after[..explicit].iter().any(|earlier| earlier.status() != Status::Complete) {
            drop(work);
            return Status::Abandoned;
        }
        task.advance(&mut task.progress.lock(), Status::Running);
        IS_LEFT_OVER.store(task.demand() < Some(Demand::Due) && task.thread == EXITING_THREAD.load(Relaxed), Relaxed);
        if work.is_some_and(|work| {
            internal::catch(|| task.call, || format!("running {}", task.describe()), || work(&task)).is_none()
        }) {
            task.fail();
        }
        IS_LEFT_OVER.store(false, Relaxed);
        if task.flags.failed.load(Relaxed) { Status::Failed(OUT_OF_RESOURCES) } else { Status::Complete }
    });
    state.running = None;
    state.end(&task, status);
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::scheduler::{
        Submission, Tasks, {self},
    };
    use crate::{Call, StackId};

    #[test]
    fn a_panic_fails_its_command_and_those_that_wait_for_its_event() {
        let call = Call { name: "clEnqueueCopyBuffer", stack: StackId::default() };
        let begin = |after: Tasks, explicit| Submission::new(call, None, after, explicit, Clock::new());
        let broken = begin(Tasks::new(), 0).submit(|_| panic!("injected"));
        let waiting = begin(Tasks::from_iter([broken.clone()]), 1).submit(|_| ());
        let later = begin(Tasks::from_iter([waiting.clone()]), 0).submit(|_| ());
        assert_eq!(scheduler::wait(&later), Status::Complete);
        assert_eq!([broken.status(), waiting.status()], [Status::Failed(OUT_OF_RESOURCES), Status::Abandoned]);
    }
}
