//! The life of the process: forks, exit and standard output.

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::Thread;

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

pub fn is_main_thread() -> bool {
    // SAFETY: neither call has preconditions.
    unsafe { libc::gettid() == libc::getpid() }
}

/// The name of each thread of the process. A thread that is given none has that of the one which started it.
pub fn thread_names() -> std::io::Result<Vec<String>> {
    let name = |thread: std::io::Result<std::fs::DirEntry>| std::fs::read(thread?.path().join("comm"));
    let names = std::fs::read_dir("/proc/self/task")?.map(name);
    names.map(|name| Ok(String::from_utf8_lossy(&name?).trim_end().into())).collect()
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

/// Starts a thread that leaves the program's signals to the program's own threads.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> std::io::Result<Thread> {
    // SAFETY: the sets are initialised before use, and this thread's mask is put back.
    unsafe {
        let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        let wanted = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT];
        for signal in wanted {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let spawned = std::thread::Builder::new().name(name.into()).stack_size(stack_size).spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned.map(|handle| handle.thread().clone())
    }
}
