//! The C functions that start threads and end the process, for the driver to export.
//!
//! # Safety
//! Each function asks of its caller what the C function of the same name does.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::threads;
use crate::next::Next;
use crate::{modules, signal, stack, syscall};

static PTHREAD_CREATE: Next = Next::new(c"pthread_create");
static CXA_ATEXIT: Next = Next::new(c"__cxa_atexit");
static EXIT: Next = Next::new(c"_exit");
static QUICK_EXIT: Next = Next::new(c"quick_exit");
static EXECVE: Next = Next::new(c"execve");
static EXECV: Next = Next::new(c"execv");
static EXECVP: Next = Next::new(c"execvp");

static BEFORE_LEAVING: OnceLock<fn()> = OnceLock::new();

/// Looks the functions up now, which a signal handler that calls one could not do.
pub fn prepare() {
    for function in [&PTHREAD_CREATE, &CXA_ATEXIT, &EXIT, &QUICK_EXIT, &EXECVE, &EXECV, &EXECVP] {
        function.address();
    }
}

/// Calls `function` before the program ends without its exit handlers, or replaces itself. It must make sure that it
/// is not in the child of a `vfork`.
pub fn before_leaving(function: fn()) {
    BEFORE_LEAVING.get_or_init(|| function);
}

fn leave() {
    // A signal handler may have interrupted the holder of any lock.
    if let Some(function) =
        BEFORE_LEAVING.get().filter(|_| !threads::works_for_clsan() && !stack::is_in_signal_handler())
    {
        function();
    }
}

macro_rules! leaving {
    ($($next:ident: fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        pub unsafe fn $name($($argument: $type),*) -> $result {
            leave();
            // SAFETY: forwards the call.
            unsafe { $next.get::<unsafe extern "C" fn($($type),*) -> $result>()($($argument),*) }
        }
    )*};
}

leaving! {
    EXIT: fn _exit(status: c_int) -> !;
    QUICK_EXIT: fn quick_exit(status: c_int) -> !;
    EXECVE: fn execve(path: usize, words: usize, variables: usize) -> c_int;
    EXECV: fn execv(path: usize, words: usize) -> c_int;
    EXECVP: fn execvp(path: usize, words: usize) -> c_int;
}

/// Drops the destructors of an LLVM that clsan loads. They would run while other threads may still be compiling.
pub unsafe fn __cxa_atexit(function: usize, argument: usize, module: usize) -> c_int {
    if threads::works_for_clsan() && modules::is_in_library_named(module, b"libLLVM") {
        return 0;
    }
    // SAFETY: forwards the call.
    unsafe { CXA_ATEXIT.get::<unsafe extern "C" fn(usize, usize, usize) -> c_int>()(function, argument, module) }
}

/// It may unwind, since a thread can exit or be cancelled.
pub type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

struct Start {
    routine: Routine,
    argument: *mut c_void,
    works_for_clsan: bool,
}

unsafe extern "C-unwind" fn run_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made the box for this thread alone.
    let Start { routine, argument, works_for_clsan } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    if works_for_clsan {
        threads::begin_work_for_clsan();
        signal::provide_signal_stack();
    } else {
        syscall::enable_thread();
    }
    // SAFETY: this is the routine that the thread was started for.
    unsafe { routine(argument) }
}

pub unsafe fn pthread_create(thread: usize, attributes: usize, routine: Routine, argument: *mut c_void) -> c_int {
    type Function = unsafe extern "C" fn(usize, usize, Routine, *mut c_void) -> c_int;
    let works_for_clsan = threads::works_for_clsan();
    if !works_for_clsan {
        syscall::note_new_thread();
    } else if attributes != 0 {
        // SAFETY: the caller passes attributes, which are clsan's own or a vendor's.
        unsafe { threads::fit_stack(attributes as *mut libc::pthread_attr_t) };
    }
    let start = Box::into_raw(Box::new(Start { routine, argument, works_for_clsan }));
    // SAFETY: forwards the call. The box is the new thread's, if there is one.
    unsafe {
        let status = PTHREAD_CREATE.get::<Function>()(thread, attributes, run_thread, start.cast());
        if status != 0 {
            drop(Box::from_raw(start));
            threads::WAS_REFUSED.fetch_or(works_for_clsan, Relaxed);
        }
        status
    }
}

/// Whether an address is in the function that lies under every thread's own.
pub(crate) fn starts_threads(pc: usize) -> bool {
    stack::function_start(pc) == Some(run_thread as *const () as usize)
}
