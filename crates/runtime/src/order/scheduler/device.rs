//! Runs commands: on the device's own thread, or on one that waits for them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use clsan_os::{heap, process, signal};
use clsan_report::{Draft, Kind};
use parking_lot::MutexGuard;

use super::state::{Command, PROGRESS, STATE, State};
use crate::order::clock::Clock;
use crate::order::task::{Demand, Status};
use crate::{Call, findings};

pub(super) const THREAD_NAME: &str = "clsan-device";
const STACK_SIZE: usize = 64 << 20;
/// A command that nothing asks for runs when it has lain for a whole one of these.
const TICK: Duration = Duration::from_secs(2);

/// The process generation in which the thread was started.
static STARTED_IN: AtomicU32 = AtomicU32::new(u32::MAX);

/// False before the first command, and in the child of a fork until it has a command or a wait of its own.
pub(super) fn is_started() -> bool {
    STARTED_IN.load(Relaxed) == process::generation()
}

pub(super) fn start(state: &mut State) {
    if is_started() {
        return;
    }
    // A fork does not copy the thread that was running a command.
    if let Some((task, _)) = state.running.take() {
        task.advance(&mut task.progress.lock(), Status::Complete);
    }
    let thread = process::spawn(THREAD_NAME, STACK_SIZE, serve);
    state.device_thread = Some(thread.expect("cannot start the device's thread"));
    STARTED_IN.store(process::generation(), Relaxed);
}

/// It parks, since a condition variable would keep it as a waiter even in the child of a fork.
fn serve() {
    let _pause = heap::Pause::new();
    signal::provide_signal_stack();
    let mut state = STATE.lock();
    let (mut tick, mut last_at_tick) = (Instant::now(), 0);
    loop {
        if let Some(index) = state.next_to_run() {
            run(&mut state, index);
        } else if state.dozing {
            MutexGuard::unlocked(&mut state, thread::park);
            tick = Instant::now();
        } else if let Some(rest) = TICK.checked_sub(tick.elapsed()) {
            MutexGuard::unlocked(&mut state, || thread::park_timeout(rest));
        } else {
            // The program may be waiting in a way that cannot be seen, such as for a kernel's output.
            state.dozing = state.last_serial == last_at_tick;
            let old = state.queued.partition_point(|command| command.task.serial <= last_at_tick);
            state.demand_oldest(old, Demand::Early);
            (tick, last_at_tick) = (Instant::now(), state.last_serial);
        }
    }
}

pub(super) fn run(state: &mut MutexGuard<State>, index: usize) {
    let Some(Command { task, after, explicit, work, .. }) = state.queued.remove(index) else { return };
    state.running = Some((task.clone(), thread::current().id()));
    let status = MutexGuard::unlocked(state, || {
        let mut before = Clock::new();
        after.iter().for_each(|earlier| before.join(&earlier.progress.lock().clock));
        task.progress.lock().clock.join(&before);
        if after[..explicit].iter().any(|earlier| earlier.status() != Status::Complete) {
            drop(work);
            return Status::Abandoned;
        }
        task.advance(&mut task.progress.lock(), Status::Running);
        if let Some(Err(panic)) = work.map(|work| catch_unwind(AssertUnwindSafe(|| work(&task)))) {
            report_panic(&task.describe(), task.call, &*panic);
        }
        Status::Complete
    });
    state.running = None;
    let mut progress = task.progress.lock();
    task.advance(&mut progress, status);
    let awaited = progress.awaited;
    drop(progress);
    if awaited || state.next_ready().is_none() {
        PROGRESS.notify_all();
    }
}

pub fn report_panic(what: &str, call: Call, panic: &(dyn Any + Send)) {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let message = format!("clsan failed in {what}: {}", text.unwrap_or("no reason given"));
    let draft = Draft::new(Kind::Unsupported, call.site(), message);
    findings::report(draft.note("this is a fault in clsan, not in the program"));
}
