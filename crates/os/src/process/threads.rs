//! The threads of the process, and which of them work for clsan.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;

thread_local!(static WORKS_FOR_CLSAN: Cell<bool> = const { Cell::new(false) });

/// Whether the calling thread runs clsan's own code, or a compiler's or a vendor's on its behalf. A thread that such
/// a thread starts does so too.
pub fn works_for_clsan() -> bool {
    WORKS_FOR_CLSAN.get()
}

pub(super) fn begin_work_for_clsan() {
    WORKS_FOR_CLSAN.set(true);
}

/// While it lives, the calling thread works for clsan.
pub struct OwnWork(bool);

impl OwnWork {
    pub fn begin() -> Self {
        Self(WORKS_FOR_CLSAN.replace(true))
    }
}

impl Drop for OwnWork {
    fn drop(&mut self) {
        WORKS_FOR_CLSAN.set(self.0);
    }
}

/// For a thread of clsan's that runs the program's code from now on.
pub fn lend_thread_to_program() {
    WORKS_FOR_CLSAN.set(false);
    crate::syscall::note_new_thread();
}

pub(super) static WAS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Whether the system has refused clsan a thread since this was last asked.
pub fn take_thread_refusal() -> bool {
    WAS_REFUSED.swap(false, Relaxed)
}

/// Shortens a stack to a share of the address space, if that is limited. clsan's threads ask for far more than all but
/// the largest kernels need.
///
/// # Safety
/// The pointer must be to initialised attributes that nothing else is using.
pub(super) unsafe fn fit_stack(attributes: *mut libc::pthread_attr_t) {
    const SHARES: usize = 32;
    const MIN_STACK: usize = 8 << 20;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    let mut size = 0;
    // SAFETY: as the caller promises.
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        libc::pthread_attr_getstacksize(attributes, &mut size);
        let share = (limit.rlim_cur as usize / SHARES / MIN_STACK).max(1) * MIN_STACK;
        if size > share {
            libc::pthread_attr_setstacksize(attributes, share);
        }
    }
}

pub fn is_main_thread() -> bool {
    // SAFETY: neither call has preconditions.
    unsafe { libc::gettid() == libc::getpid() }
}

/// Tells the calling thread from the others that are alive.
pub fn thread_id() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// A file of `/proc` for each thread of the process.
fn thread_files(name: &str) -> std::io::Result<impl Iterator<Item = std::io::Result<String>>> {
    let read = move |thread: std::io::Result<std::fs::DirEntry>| std::fs::read(thread?.path().join(name));
    Ok(std::fs::read_dir("/proc/self/task")?.map(read).map(|text| Ok(String::from_utf8_lossy(&text?).into_owned())))
}

/// The name of each thread of the process. A thread that is given none has that of the one which started it.
pub fn thread_names() -> std::io::Result<Vec<String>> {
    thread_files("comm")?.map(|name| Ok(name?.trim_end().into())).collect()
}

/// Whether one of some threads, chosen by their ids, blocks a signal, or that cannot be told.
pub(crate) fn any_thread_blocks(signal: i32, is_chosen: impl Fn(usize) -> bool) -> bool {
    let blocks = |status: String| {
        let field = |name, radix| {
            status.lines().find_map(|line| usize::from_str_radix(line.strip_prefix(name)?.trim(), radix).ok())
        };
        field("Pid:", 10).is_none_or(&is_chosen)
            && field("SigBlk:", 16).is_none_or(|mask| mask >> (signal - 1) & 1 != 0)
    };
    thread_files("status").map_or(true, |files| files.flatten().any(blocks))
}

/// Starts a thread that works for clsan, and leaves the program's signals to the program's own threads.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> std::io::Result<Thread> {
    let _own = OwnWork::begin();
    let body = || {
        begin_work_for_clsan();
        crate::signal::provide_signal_stack();
        body();
    };
    // SAFETY: the sets are initialised before use, and this thread's mask is put back.
    unsafe {
        let mut blocked = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let spawned = std::thread::Builder::new().name(name.into()).stack_size(stack_size).spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned.map(|handle| handle.thread().clone())
    }
}
