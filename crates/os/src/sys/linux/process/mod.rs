//! This process: its threads, its exit, its limits and its standard streams.

#[doc(hidden)]
pub mod hooks;

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::io::{self, Write};
use std::thread::Thread;
use std::time::Duration;

pub use hooks::{before_leaving, take_thread_refusal};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::signal::{SIGKILL, raise};

use super::thread::thread_names;
pub use super::thread::{ThreadInfo, generation, thread_id, thread_number, threads};
use super::{cpu, guard, modules, signal, thread};
use crate::sys::common::own_work;
pub use crate::sys::common::own_work::OwnWork;
pub use crate::sys::unix::process::{exit, host_name, is_foreground};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn ftrylockfile(stream: *mut libc::FILE) -> c_int;
    fn funlockfile(stream: *mut libc::FILE);
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Starts a thread that works for clsan, and leaves the program's signals to the program's own threads.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let _own = OwnWork::begin();
    let body = || {
        own_work::set_works_for_clsan(true);
        signal::provide_signal_stack();
        body();
    };
    let builder = std::thread::Builder::new().name(name.into()).stack_size(stack_size);
    Ok(signal::with_signals_blocked(|| builder.spawn(body))?.thread().clone())
}

/// Notes that the calling thread, one of clsan's, runs the program's code from now on.
pub fn lend_thread_to_program() {
    own_work::set_works_for_clsan(false);
    guard::note_new_thread();
}

/// Whether `set_var` is safe now, because the calling thread is certain to be the only one.
pub fn can_change_environment() -> bool {
    // SAFETY: glibc's flag is a byte, which only a thread that starts another changes.
    let flag = modules::symbol(c"__libc_single_threaded").map(|flag| unsafe { *(flag as *const u8) });
    flag == Some(1) || thread_names().is_ok_and(|names| names.len() == 1)
}

/// The processor time that the calling thread has used.
pub fn thread_cpu_time() -> Duration {
    nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

/// Calls `function` when the first thread calls `exit`, before any static object is destroyed. Must be called on that
/// thread.
pub fn before_destructors(function: fn()) {
    struct Caller(fn());
    impl Drop for Caller {
        fn drop(&mut self) {
            if thread::is_main_thread() {
                self.0();
            }
        }
    }
    // `exit` destroys its thread's thread-locals before any static.
    thread_local!(static CALLER: OnceCell<Caller> = const { OnceCell::new() });
    CALLER.with(|caller| _ = caller.get_or_init(|| Caller(function)));
}

/// Whether the process is ending, and the system has ended all its other threads. Linux lets them run to the last.
pub fn has_lost_other_threads() -> bool {
    false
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

/// Flushes the C library's streams and ends the process, without running exit handlers.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: a null stream stands for all of them, and the process does not go on.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        loop {
            cpu::system_call(libc::SYS_exit_group, &[status as usize, 0, 0, 0, 0, 0]);
        }
    }
}

/// Kills the process, with no chance for it to react.
pub fn kill_self() {
    // It fails only for an invalid signal.
    let _ = raise(SIGKILL);
}

/// The limits on the process's memory that are set, in words for a message.
pub fn memory_limits() -> Option<String> {
    let describe = |(resource, what, option)| {
        let (limit, _) = getrlimit(resource).ok()?;
        (limit != RLIM_INFINITY).then(|| format!("{what} is limited to {} MiB (`ulimit {option}`)", limit >> 20))
    };
    let resources =
        [(Resource::RLIMIT_AS, "the address space", "-v"), (Resource::RLIMIT_DATA, "the data segment", "-d")];
    resources.into_iter().filter_map(describe).reduce(|first, second| format!("{first}, and {second}"))
}

/// The most bytes that the process may map, if there is a limit.
pub fn address_space_limit() -> Option<u64> {
    getrlimit(Resource::RLIMIT_AS).ok().map(|(limit, _)| limit).filter(|&limit| limit != RLIM_INFINITY)
}

/// The bytes of the machine's memory, or of the container's if that is less.
pub fn machine_memory() -> Option<u64> {
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let limits = files.into_iter().filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.chain(nix::sys::sysinfo::sysinfo().map(|system| system.ram_total())).min()
}

/// Writes to the program's standard output, after whatever the program has printed so far.
pub fn print(bytes: &[u8]) {
    // The wait is bounded, since the thread that has locked the stream may be waiting for this output.
    let locked = (0..1000).any(|_| {
        // SAFETY: `stdout` is the C library's stream.
        let locked = unsafe { ftrylockfile(stdout) } == 0;
        if !locked {
            std::thread::sleep(Duration::from_millis(1));
        }
        locked
    });
    if !locked {
        // A closed standard output loses the text, as it would for the program.
        let _ = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        return;
    }
    // SAFETY: this thread holds the stream, and `bytes` is readable for its length.
    unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout);
        libc::fflush(stdout);
        funlockfile(stdout);
    }
}
