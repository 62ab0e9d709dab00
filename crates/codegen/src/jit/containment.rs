//! Keeps a crash inside LLVM from ending the program.
//!
//! LLVM runs on a thread of its own. A crash cannot be unwound, so that thread reports it to the waiting one and then
//! sleeps for ever, leaking whatever it had allocated.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::Thread;
use std::time::Duration;

use crate::CodegenError;

/// LLVM recurses over deep expressions.
const STACK_BYTES: usize = 64 << 20;

struct Job {
    waiter: Thread,
    outcome: Mutex<Option<Result<Vec<u8>, CodegenError>>>,
    /// The signal that ended the job, or 0. A signal handler may not lock or allocate to set the outcome.
    signal: AtomicI32,
}

impl Job {
    fn finish(&self, outcome: Result<Vec<u8>, CodegenError>) {
        *self.outcome.lock().unwrap_or_else(PoisonError::into_inner) = Some(outcome);
        self.waiter.unpark();
    }
}

thread_local! {
    /// The job that this thread is running, or null. It has no destructor, so a signal handler may read it.
    static RUNNING: Cell<*const Job> = const { Cell::new(std::ptr::null()) };
}

/// If this thread is running a job, lets `end` say why it failed, and never returns.
fn abandon_job(end: impl FnOnce(&Job)) {
    // SAFETY: the thread that set the pointer owns a reference to the job until it has cleared it.
    let Some(job) = (unsafe { RUNNING.get().as_ref() }) else { return };
    end(job);
    loop {
        std::thread::sleep(Duration::from_secs(u32::MAX.into()));
    }
}

/// For the handler of a fatal signal. On the thread that is inside LLVM it fails the compilation and never returns.
/// On any other thread it does nothing.
pub fn contain_crash(signal: i32) {
    abandon_job(|job| {
        job.signal.store(signal, SeqCst);
        job.waiter.unpark();
    });
}

/// LLVM ends the process when this returns.
///
/// # Safety
/// `reason` is a C string.
pub unsafe extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: as the caller promises.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    abandon_job(|job| job.finish(Err(CodegenError::Internal(format!("LLVM failed: {}", reason.trim_end())))));
    // Another user of the same libLLVM has failed, and LLVM prints nothing itself once it has a handler.
    eprintln!("LLVM ERROR: {reason}");
}

pub fn run(work: impl FnOnce() -> Result<Vec<u8>, CodegenError> + Send + 'static) -> Result<Vec<u8>, CodegenError> {
    let job = Arc::new(Job { waiter: std::thread::current(), outcome: Mutex::new(None), signal: AtomicI32::new(0) });
    let shared = job.clone();
    let builder = std::thread::Builder::new().name("clsan-llvm".into()).stack_size(STACK_BYTES);
    let body = move || {
        RUNNING.set(Arc::as_ptr(&shared));
        let outcome = work();
        RUNNING.set(std::ptr::null());
        shared.finish(outcome);
    };
    builder.spawn(body).map_err(CodegenError::no_thread)?;
    loop {
        if let Some(outcome) = job.outcome.lock().unwrap_or_else(PoisonError::into_inner).take() {
            return outcome;
        }
        match job.signal.load(SeqCst) {
            0 => std::thread::park(),
            signal => return Err(CodegenError::Internal(format!("LLVM crashed with signal {signal}"))),
        }
    }
}

#[test]
fn a_crash_fails_only_its_own_job() {
    contain_crash(1000);
    let crashed = run(|| {
        contain_crash(1000);
        Ok(Vec::new())
    });
    assert_eq!(crashed, Err(CodegenError::Internal("LLVM crashed with signal 1000".into())));
    assert_eq!(run(|| Ok(vec![1])), Ok(vec![1]));
}
