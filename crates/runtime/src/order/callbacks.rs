//! The thread that runs the program's callbacks, so that they may block or call OpenCL freely.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use clsan_os::process;
use parking_lot::{Condvar, Mutex};

const STACK_SIZE: usize = 8 << 20;

struct Jobs {
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    /// The process generation in which the thread was started.
    thread: Option<u32>,
    patience: Duration,
}

static JOBS: Mutex<Jobs> =
    Mutex::new(Jobs { waiting: VecDeque::new(), thread: None, patience: Duration::from_millis(500) });
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
static POSTED: Condvar = Condvar::new();
static DRAINED: Condvar = Condvar::new();

thread_local!(static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) });

pub fn post(job: impl FnOnce() + Send + 'static) {
    let mut jobs = JOBS.lock();
    jobs.waiting.push_back(Box::new(job));
    UNFINISHED.fetch_add(1, Release);
    if jobs.thread.replace(process::generation()) != Some(process::generation()) {
        process::spawn("clsan-callbacks", STACK_SIZE, serve).expect("cannot start a thread for callbacks");
    }
    POSTED.notify_one();
}

fn serve() {
    IS_CALLBACK_THREAD.set(true);
    let mut jobs = JOBS.lock();
    loop {
        let Some(job) = jobs.waiting.pop_front() else {
            DRAINED.notify_all();
            POSTED.wait(&mut jobs);
            continue;
        };
        parking_lot::MutexGuard::unlocked(&mut jobs, job);
        UNFINISHED.fetch_sub(1, Release);
    }
}

/// Gives the callbacks that are due a moment to finish. OpenCL does not promise that they have when a wait returns,
/// but programs count on it. The wait is short because a callback may need a lock that the caller holds.
pub fn settle() {
    if UNFINISHED.load(Acquire) == 0 || IS_CALLBACK_THREAD.get() {
        return;
    }
    let mut jobs = JOBS.lock();
    let deadline = Instant::now() + jobs.patience;
    while UNFINISHED.load(Acquire) != 0 {
        if DRAINED.wait_until(&mut jobs, deadline).timed_out() {
            jobs.patience /= 4;
            break;
        }
    }
}
