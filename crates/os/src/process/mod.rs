//! The life of the process: forks, exit and standard output.

pub mod hooks;
mod threads;

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Once};

pub(crate) use threads::any_thread_blocks;
pub use threads::{
    OwnWork, is_main_thread, lend_thread_to_program, spawn, take_thread_refusal, thread_id, thread_names,
    works_for_clsan,
};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn ftrylockfile(stream: *mut libc::FILE) -> c_int;
    fn funlockfile(stream: *mut libc::FILE);
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// A number that changes in the child of a fork, which has none of its parent's threads.
pub fn generation() -> u32 {
    static FORKS: AtomicU32 = AtomicU32::new(0);
    static COUNTING: Once = Once::new();
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only changes an atomic.
    COUNTING.call_once(|| unsafe {
        libc::pthread_atfork(None, None, Some(count));
    });
    FORKS.load(Relaxed)
}

/// Calls `function` with the exit status. Exit handlers run in reverse, so one that a preloaded library registers
/// as it loads runs after every destructor of the program and its libraries.
pub fn at_exit(function: fn(i32)) {
    extern "C" fn call(status: c_int, function: *mut c_void) {
        // SAFETY: this is the pointer registered below.
        unsafe { std::mem::transmute::<*mut c_void, fn(i32)>(function)(status) }
    }
    // SAFETY: `call` takes the argument for what it is.
    unsafe { on_exit(call, function as *mut c_void) };
}

/// Ends the process at once, but for writing out the C library's streams.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: a null stream stands for all of them, and the process does not go on.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        loop {
            crate::cpu::system_call(libc::SYS_exit_group, &[status as usize, 0, 0, 0, 0, 0]);
        }
    }
}

/// Whether a debugger was attached when this was first asked, or that cannot be told.
pub(crate) fn is_traced() -> bool {
    static IS_TRACED: LazyLock<bool> =
        LazyLock::new(|| !std::fs::read_to_string("/proc/self/status").unwrap_or_default().contains("TracerPid:\t0\n"));
    *IS_TRACED
}

/// The limits on the process's memory that are set, in words for a message.
pub fn memory_limits() -> Option<String> {
    let describe = |(resource, what, option)| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: only fills in `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        let is_set = limit.rlim_cur != libc::RLIM_INFINITY;
        is_set.then(|| format!("{what} is limited to {} MiB (`ulimit {option}`)", limit.rlim_cur >> 20))
    };
    let resources = [(libc::RLIMIT_AS, "the address space", "-v"), (libc::RLIMIT_DATA, "the data segment", "-d")];
    resources.into_iter().filter_map(describe).reduce(|first, second| format!("{first}, and {second}"))
}

/// Writes to the program's standard output, after whatever the program has printed so far.
pub fn print(bytes: &[u8]) {
    // The thread that holds the stream may be waiting for this very output.
    let locked = (0..1000).any(|_| {
        // SAFETY: `stdout` is the C library's stream.
        let locked = unsafe { ftrylockfile(stdout) } == 0;
        if !locked {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        locked
    });
    if !locked {
        // A closed standard output loses the text, as it would for the program.
        let _ = std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush());
        return;
    }
    // SAFETY: this thread holds the stream, and `bytes` is readable for its length.
    unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout);
        libc::fflush(stdout);
        funlockfile(stdout);
    }
}
