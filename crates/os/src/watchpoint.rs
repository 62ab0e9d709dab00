//! Catches one thread touching one byte, with a debug register of the processor.
//!
//! This needs Linux 5.13, a `perf_event_paranoid` of 2 or less, and no debugger. A thread has room for four.

use std::ffi::c_int;
use std::os::fd::RawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;

use crate::cpu::Registers;
use crate::next::Next;
use crate::stack::{self, StackId, Walk};
use crate::{modules, signal};

const TYPE_BREAKPOINT: u32 = 5;
const WRITE: u32 = 2;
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

/// What to watch for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// A read or a write. The C library reads past the ends of strings, so there it counts only in `memcpy`,
    /// `memmove` and `memcmp`.
    Use,
    Write,
}

/// Says whether the watch is over.
type Handler = Arc<dyn Fn(StackId) -> bool + Send + Sync>;

struct Entry {
    number: u32,
    address: usize,
    event: RawFd,
    thread: libc::pid_t,
    trigger: Trigger,
    is_spare: bool,
    handler: Handler,
}

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// Those of the C library whose reads can be told from a glance past the end of something else.
static EXACT_FUNCTIONS: LazyLock<[usize; 3]> =
    LazyLock::new(|| [c"memcpy", c"memmove", c"memcmp"].map(|name| Next::new(name).address()));

pub struct Watchpoint(u32);

/// Calls `on_touch`, in a signal handler, when the program touches a byte on the calling thread, until that returns
/// true. A spare watch gives up its register to one that is not.
pub fn watch(
    address: usize,
    trigger: Trigger,
    is_spare: bool,
    on_touch: impl Fn(StackId) -> bool + Send + Sync + 'static,
) -> Option<Watchpoint> {
    const REGISTERS: usize = 4;
    static AVAILABLE: LazyLock<AtomicBool> = LazyLock::new(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        AtomicBool::new(status.contains("TracerPid:\t0\n"))
    });
    static NUMBERS: AtomicU32 = AtomicU32::new(0);
    if !AVAILABLE.load(Relaxed) || !signal::handle(libc::SIGTRAP) {
        return None;
    }
    // A signal handler could not look these up.
    LazyLock::force(&EXACT_FUNCTIONS);
    // SAFETY: the call has no preconditions.
    let thread = unsafe { libc::gettid() };
    if ENTRIES.lock().iter().filter(|entry| entry.thread == thread).count() >= REGISTERS {
        take(|entry| entry.thread == thread && entry.is_spare && !is_spare)?;
    }
    let number = NUMBERS.fetch_add(1, Relaxed);
    let attributes = Attributes {
        kind: TYPE_BREAKPOINT,
        size: size_of::<Attributes>() as u32,
        period: 1,
        flags: EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | REMOVE_ON_EXEC | SEND_SIGTRAP,
        accesses: if trigger == Trigger::Write { WRITE } else { READ_OR_WRITE },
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
    let event = event as RawFd;
    ENTRIES.lock().push(Entry { number, address, event, thread, trigger, is_spare, handler: Arc::new(on_touch) });
    Some(Watchpoint(number))
}

/// The entry is to be dropped outside the lock, since its handler may own other watches.
fn take(is_wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
    let mut entries = ENTRIES.lock();
    let index = entries.iter().position(is_wanted)?;
    Some(entries.remove(index))
}

impl Drop for Entry {
    fn drop(&mut self) {
        // A forked child may have a copy of the descriptor, so closing it would not end the watch. The program may
        // have closed it and used its number again, and then the request fails.
        // SAFETY: only a performance event takes this request, so the descriptor that is closed is ours.
        unsafe {
            if libc::ioctl(self.event, IOCTL_DISABLE, 0) == 0 {
                libc::close(self.event);
            }
        }
    }
}

impl Drop for Watchpoint {
    fn drop(&mut self) {
        take(|entry| entry.number == self.0);
    }
}

/// Whether the C library, stopped at `pc`, really uses a watched byte that it has read.
fn is_meant(pc: usize, arguments: [usize; 2], entries: &[Entry]) -> bool {
    let [memcpy, memmove, memcmp] = *EXACT_FUNCTIONS;
    match stack::function_start(pc) {
        Some(start) if start == memcpy || start == memmove => true,
        // One instruction that touches both ends of an array raises one signal, for either of them.
        Some(start) if start == memcmp => entries.iter().any(|entry| arguments.contains(&entry.address)),
        _ => false,
    }
}

/// Deals with a SIGTRAP that came just after the instruction `at`, and says whether it was one of ours.
pub(crate) fn on_trap(info: &libc::siginfo_t, at: Registers, arguments: [usize; 2]) -> bool {
    // SAFETY: a `siginfo_t` is larger than `Trap`, whose fields take any bytes.
    let trap = unsafe { &*std::ptr::from_ref(info).cast::<Trap>() };
    if info.si_code != TRAP_PERF || trap.signal_data >> 32 != MARK {
        return false;
    }
    let code_of = |function: *const ()| modules::segment(function as usize).map_or(0..0, |segment| segment.range);
    // Inside an OpenCL call the access is not the program's, and any lock may be held.
    let ours = code_of(signal::handle as *const ());
    if trap.delayed != 0 || Walk::from(at).any(|frame| ours.contains(&frame.pc)) {
        return true;
    }
    let is_libc = code_of(libc::gnu_get_libc_version as *const ()).contains(&at.pc);
    let is_this = |entry: &Entry| entry.number == trap.signal_data as u32;
    let handler = ENTRIES.try_lock_for(Duration::from_millis(20)).and_then(|entries| {
        let entry = entries.iter().find(|entry| is_this(entry))?;
        let counts = entry.trigger == Trigger::Write || !is_libc || is_meant(at.pc, arguments, &entries);
        counts.then(|| entry.handler.clone())
    });
    if handler.is_some_and(|handler| handler(StackId::of_access(at))) {
        take(is_this);
    }
    true
}
