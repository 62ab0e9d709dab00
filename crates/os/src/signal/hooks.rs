//! The C functions that install handlers and block signals, for the driver to export.
//!
//! # Safety
//! Each function asks of its caller what the C function of the same name does.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{c_int, c_void};

use super::layers::{SIGACTION, install, next_sigaction};
use super::{CRASHES, ON_DEATH, is_needed};
use crate::next::Next;

static SIGNAL: Next = Next::new(c"signal");
static SYSV_SIGNAL: Next = Next::new(c"__sysv_signal");
static SIGPROCMASK: Next = Next::new(c"sigprocmask");
static PTHREAD_SIGMASK: Next = Next::new(c"pthread_sigmask");

/// Looks the functions up now, which a signal handler that calls one could not do.
pub fn prepare() {
    for function in [&SIGACTION, &SIGNAL, &SYSV_SIGNAL, &SIGPROCMASK, &PTHREAD_SIGMASK] {
        function.address();
    }
}

fn return_to_front(signal: c_int) {
    if ON_DEATH.get().is_some() && CRASHES.contains(&signal) || is_needed(signal) {
        install(signal);
    }
}

pub unsafe fn sigaction(signal: c_int, new: *const c_void, old: *mut c_void) -> c_int {
    // SAFETY: forwards the call.
    let status = unsafe { next_sigaction(signal, new.cast(), old.cast()) };
    if status == 0 && !new.is_null() {
        return_to_front(signal);
    }
    status
}

unsafe fn set_handler(function: &Next, signal: c_int, handler: usize) -> usize {
    // SAFETY: forwards the call.
    let old = unsafe { function.get::<unsafe extern "C" fn(c_int, usize) -> usize>()(signal, handler) };
    if old != libc::SIG_ERR {
        crate::syscall::let_handler_call(signal);
        return_to_front(signal);
    }
    old
}

pub unsafe fn signal(signal: c_int, handler: usize) -> usize {
    // SAFETY: forwards the call.
    unsafe { set_handler(&SIGNAL, signal, handler) }
}

/// What `signal` stands for in a program that is compiled as strict ISO C.
pub unsafe fn __sysv_signal(signal: c_int, handler: usize) -> usize {
    // SAFETY: forwards the call.
    unsafe { set_handler(&SYSV_SIGNAL, signal, handler) }
}

/// Leaves SIGSEGV and SIGSYS out. Blocking them makes a guard's fault or an intercepted system call fatal.
unsafe fn set_mask(function: &Next, how: c_int, set: *const c_void, old: *mut c_void) -> c_int {
    type Function = unsafe extern "C" fn(c_int, Option<&libc::sigset_t>, *mut c_void) -> c_int;
    // SAFETY: the caller passes null or a set, and the call is forwarded with a copy of it.
    unsafe {
        let mut set = set.cast::<libc::sigset_t>().as_ref().copied();
        if let Some(set) = set.as_mut().filter(|_| how != libc::SIG_UNBLOCK) {
            libc::sigdelset(set, libc::SIGSEGV);
            libc::sigdelset(set, libc::SIGSYS);
        }
        function.get::<Function>()(how, set.as_ref(), old)
    }
}

pub unsafe fn sigprocmask(how: c_int, set: *const c_void, old: *mut c_void) -> c_int {
    // SAFETY: forwards the call.
    unsafe { set_mask(&SIGPROCMASK, how, set, old) }
}

pub unsafe fn pthread_sigmask(how: c_int, set: *const c_void, old: *mut c_void) -> c_int {
    // SAFETY: forwards the call.
    unsafe { set_mask(&PTHREAD_SIGMASK, how, set, old) }
}
