//! Hooks for the C functions that start threads and end the process.
//!
//! # Safety
//! Each function has the preconditions of the C function of the same name.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys::common::own_work;
use crate::sys::linux::real_function::RealFunction;
use crate::sys::linux::{guard, modules, signal, unwind};

static PTHREAD_CREATE: RealFunction = RealFunction::new(c"pthread_create");
static CXA_ATEXIT: RealFunction = RealFunction::new(c"__cxa_atexit");
static EXIT: RealFunction = RealFunction::new(c"_exit");
static QUICK_EXIT: RealFunction = RealFunction::new(c"quick_exit");
static EXECVE: RealFunction = RealFunction::new(c"execve");
static EXECV: RealFunction = RealFunction::new(c"execv");
static EXECVP: RealFunction = RealFunction::new(c"execvp");

static BEFORE_LEAVING: OnceLock<fn()> = OnceLock::new();
static WAS_REFUSED: AtomicBool = AtomicBool::new(false);

pub(crate) fn prepare() {
    for function in [&PTHREAD_CREATE, &CXA_ATEXIT, &EXIT, &QUICK_EXIT, &EXECVE, &EXECV, &EXECVP] {
        function.address();
    }
}

/// Calls `function` before the program ends without running its exit handlers, or calls `exec`. The function must check
/// that it is not in the child of a `vfork`.
pub fn before_leaving(function: fn()) {
    BEFORE_LEAVING.get_or_init(|| function);
}

fn leave() {
    // A signal handler may have interrupted the holder of any lock.
    if let Some(function) =
        BEFORE_LEAVING.get().filter(|_| !own_work::works_for_clsan() && !unwind::is_in_signal_handler())
    {
        function();
    }
}

macro_rules! leaving {
    ($($real:ident: fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        pub unsafe fn $name($($argument: $type),*) -> $result {
            leave();
            // SAFETY: forwards the call.
            unsafe { $real.get::<unsafe extern "C" fn($($type),*) -> $result>()($($argument),*) }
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

/// Discards the destructors of an LLVM that clsan loads. They would run while other threads may still be compiling.
pub unsafe fn __cxa_atexit(function: usize, argument: usize, module: usize) -> c_int {
    if own_work::works_for_clsan() && modules::is_in_library_named(module, b"libLLVM") {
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
        own_work::set_works_for_clsan(true);
        signal::provide_signal_stack();
    } else {
        guard::enable_thread();
    }
    // SAFETY: this is the routine that the thread was started for.
    unsafe { routine(argument) }
}

pub unsafe fn pthread_create(thread: usize, attributes: usize, routine: Routine, argument: *mut c_void) -> c_int {
    type Function = unsafe extern "C" fn(usize, usize, Routine, *mut c_void) -> c_int;
    let works_for_clsan = own_work::works_for_clsan();
    if !works_for_clsan {
        guard::note_new_thread();
    } else if attributes != 0 {
        // SAFETY: the caller passes attributes, which are clsan's own or a vendor's.
        unsafe { fit_stack(attributes as *mut libc::pthread_attr_t) };
    }
    let start = Box::into_raw(Box::new(Start { routine, argument, works_for_clsan }));
    // SAFETY: forwards the call. The box is the new thread's, if there is one.
    unsafe {
        let status = PTHREAD_CREATE.get::<Function>()(thread, attributes, run_thread, start.cast());
        if status != 0 {
            drop(Box::from_raw(start));
            WAS_REFUSED.fetch_or(works_for_clsan, Relaxed);
        }
        status
    }
}

/// Whether the system has refused clsan a thread since the last call.
pub fn take_thread_refusal() -> bool {
    WAS_REFUSED.swap(false, Relaxed)
}

/// Shrinks a stack to a share of the address space, if that is limited. clsan's threads ask for far more than all but
/// the largest kernels need.
///
/// # Safety
/// The pointer must be to initialised attributes that nothing else is using.
unsafe fn fit_stack(attributes: *mut libc::pthread_attr_t) {
    const SHARES: usize = 32;
    const MIN_STACK: usize = 8 << 20;
    let Some(limit) = super::address_space_limit() else { return };
    let share = (limit as usize / SHARES / MIN_STACK).max(1) * MIN_STACK;
    let mut size = 0;
    // SAFETY: as the caller promises.
    unsafe {
        libc::pthread_attr_getstacksize(attributes, &mut size);
        if size > share {
            libc::pthread_attr_setstacksize(attributes, share);
        }
    }
}

/// Whether an address is in [`run_thread`], which is on the stack of every thread but the first.
pub(crate) fn starts_threads(pc: usize) -> bool {
    unwind::function_start(pc) == Some(run_thread as *const () as usize)
}
