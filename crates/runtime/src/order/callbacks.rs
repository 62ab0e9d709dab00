//! The thread that runs the program's callbacks, so that they may block or call OpenCL freely.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::Thread;
use std::time::{Duration, Instant};

use clsan_os::process;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::internal;

pub(super) const THREAD_NAME: &str = "clsan-callbacks";
const STACK_SIZE: usize = 8 << 20;

struct Jobs {
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    /// With the process generation in which it was started.
    thread: Option<(Thread, u32)>,
    patience: Duration,
}

static JOBS: Mutex<Jobs> =
    Mutex::new(Jobs { waiting: VecDeque::new(), thread: None, patience: Duration::from_millis(500) });
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
static DRAINED: Condvar = Condvar::new();

thread_local!(static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) });

pub fn post(job: impl FnOnce() + Send + 'static) {
    let mut jobs = JOBS.lock();
    jobs.waiting.push_back(Box::new(job));
    UNFINISHED.fetch_add(1, Release);
    match &jobs.thread {
        Some((thread, generation)) if *generation == process::generation() => thread.unpark(),
        _ => {
            let thread = process::spawn(THREAD_NAME, STACK_SIZE, serve);
            jobs.thread = Some((
                thread.unwrap_or_else(|error| internal::give_up("starting the thread for callbacks", &error)),
                process::generation(),
            ));
        }
    }
}

fn serve() {
    IS_CALLBACK_THREAD.set(true);
    process::lend_thread_to_program();
    let mut jobs = JOBS.lock();
    loop {
        let Some(job) = jobs.waiting.pop_front() else {
            DRAINED.notify_all();
            MutexGuard::unlocked(&mut jobs, std::thread::park);
            continue;
        };
        MutexGuard::unlocked(&mut jobs, job);
        UNFINISHED.fetch_sub(1, Release);
    }
}

pub(super) fn are_finished() -> bool {
    UNFINISHED.load(Acquire) == 0
}

/// Gives the callbacks that are due a moment to finish. OpenCL does not promise that they have when a wait returns,
/// but programs count on it. The wait is short because a callback may need a lock that the caller holds.
pub fn settle() {
    if are_finished() || IS_CALLBACK_THREAD.get() {
        return;
    }
    let mut jobs = JOBS.lock();
    let deadline = Instant::now() + jobs.patience;
    while !are_finished() {
        if DRAINED.wait_until(&mut jobs, deadline).timed_out() {
            jobs.patience /= 4;
            break;
        }
    }
}
