//! Catches one thread touching one byte, with a debug register of the processor.
//!
//! This needs Linux 5.13, a `perf_event_paranoid` of 2 or less, and no debugger. A thread has room for four.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::stack::StackId;
use crate::{modules, signal};

const TYPE_BREAKPOINT: u32 = 5;
const READ_OR_WRITE: u32 = 3;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
const REMOVE_ON_EXEC: u64 = 1 << 36;
const SEND_SIGTRAP: u64 = 1 << 37;
const CLOSE_ON_EXEC: usize = 8;
const IOCTL_DISABLE: libc::Ioctl = 0x2401;
const TRAP_PERF: c_int = 6;
/// The high half of the word that the kernel passes back with the signal.
const MARK: u64 = 0x636c_7361;

/// `struct perf_event_attr`, as far as Linux 5.13 has it.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    formats: [u64; 2],
    flags: u64,
    wakeup: u32,
    accesses: u32,
    address: u64,
    length: u64,
    unused: [u64; 6],
    signal_data: u64,
}

/// The start of a `siginfo_t` whose code is `TRAP_PERF`.
#[repr(C)]
struct Trap {
    header: [c_int; 4],
    address: usize,
    signal_data: u64,
    kind: u32,
    /// Not zero if the signal was blocked, and so comes from somewhere later.
    delayed: u32,
}

type Handler = Arc<dyn Fn(StackId) + Send + Sync>;

static HANDLERS: Mutex<Vec<(u32, Handler)>> = Mutex::new(Vec::new());

pub struct Watchpoint {
    event: OwnedFd,
    number: u32,
}

/// Calls `on_touch`, in a signal handler, the first time that the program's own code reads or writes a byte on the
/// calling thread. The C library is left out, because its string functions read past their ends.
pub fn watch(address: usize, on_touch: impl Fn(StackId) + Send + Sync + 'static) -> Option<Watchpoint> {
    static AVAILABLE: LazyLock<AtomicBool> = LazyLock::new(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        AtomicBool::new(status.contains("TracerPid:\t0\n"))
    });
    static NUMBERS: AtomicU32 = AtomicU32::new(0);
    if !AVAILABLE.load(Relaxed) || !signal::handle(libc::SIGTRAP) {
        return None;
    }
    let number = NUMBERS.fetch_add(1, Relaxed);
    let attributes = Attributes {
        kind: TYPE_BREAKPOINT,
        size: size_of::<Attributes>() as u32,
        period: 1,
        flags: EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | REMOVE_ON_EXEC | SEND_SIGTRAP,
        accesses: READ_OR_WRITE,
        address: address as u64,
        length: 1,
        signal_data: MARK << 32 | u64::from(number),
        ..Attributes::default()
    };
    // SAFETY: the attributes have the kernel's layout, and ask for an event on this thread only.
    let event = unsafe { libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, -1, CLOSE_ON_EXEC) };
    if event < 0 {
        let is_full = std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOSPC);
        AVAILABLE.store(is_full, Relaxed);
        return None;
    }
    HANDLERS.lock().push((number, Arc::new(on_touch)));
    // SAFETY: the descriptor is new.
    Some(Watchpoint { event: unsafe { OwnedFd::from_raw_fd(event as c_int) }, number })
}

fn take_handler(number: u32) -> Option<Handler> {
    let mut handlers = HANDLERS.lock();
    let index = handlers.iter().position(|(other, _)| *other == number)?;
    Some(handlers.swap_remove(index).1)
}

impl Drop for Watchpoint {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours. Closing it would not do, since a forked child may have a copy.
        unsafe { libc::ioctl(self.event.as_raw_fd(), IOCTL_DISABLE, 0) };
        take_handler(self.number);
    }
}

/// Deals with a SIGTRAP that came just after the instruction at `pc`, and says whether it was one of ours.
pub(crate) fn on_trap(info: &libc::siginfo_t, pc: usize, stack: impl FnOnce() -> StackId) -> bool {
    // SAFETY: a `siginfo_t` is larger than `Trap`, whose fields take any bytes.
    let trap = unsafe { &*std::ptr::from_ref(info).cast::<Trap>() };
    if info.si_code != TRAP_PERF || trap.signal_data >> 32 != MARK {
        return false;
    }
    let module = |address| modules::segment(address).map(|segment| segment.load_bias);
    let exempt = [take_handler as *const () as usize, libc::gnu_get_libc_version as *const () as usize];
    if trap.delayed == 0
        && exempt.into_iter().all(|address| module(address) != module(pc))
        && let Some(handler) = take_handler(trap.signal_data as u32)
    {
        handler(stack());
    }
    true
}
