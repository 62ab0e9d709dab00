//! Hardware watchpoints: each catches one thread accessing one byte, through a `perf_event` breakpoint.
//!
//! This needs Linux 5.13, a `perf_event_paranoid` of 2 or less, and no debugger. A thread has four debug registers.
//! Events are kept for reuse, since moving one costs less than half as much as opening one.

mod step_over;

use std::ffi::c_int;
use std::os::fd::RawFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use perf_event_open_sys::bindings::{self, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};
pub(super) use step_over::after_step;

use super::real_function::RealFunction;
use super::signal::{self, Client};
use super::{cpu, debugger, instruction, modules, process, unwind};
use crate::arch::Registers;
use crate::sys::common::stack::{self, StackId, Walk};
pub use crate::sys::common::watch::Trigger;
use crate::sys::common::watch::{Handler, REGISTERS, next_number, thread_number};

/// Idle events take descriptors that the program may need.
const MAX_IDLE_EVENTS: usize = 16;
const TRAP_PERF: c_int = 6;
/// The top 16 bits of the word that the kernel passes back with the signal.
const MARK: u64 = 0x636c;
const MARK_SHIFT: u32 = 48;

/// The start of a `siginfo_t` whose code is `TRAP_PERF`.
#[repr(C)]
struct Trap {
    header: [c_int; 4],
    address: usize,
    signal_data: u64,
    kind: u32,
    /// Non-zero if the signal was blocked, and so arrives later than the access.
    delayed: u32,
}

/// Why there is no watchpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchError {
    #[error("hardware watchpoints are not available (see `kernel.perf_event_paranoid`), or a debugger has them")]
    Unavailable,
    #[error("a thread had more of them under way than its four hardware watchpoints can cover")]
    NoRegister,
    #[error("the process had no file descriptor to spare for a hardware watchpoint")]
    NoDescriptor,
}

/// A performance event, which owns a debug register of one thread.
struct Event {
    /// What the kernel passes back with the signal.
    tag: u64,
    descriptor: RawFd,
    /// The number that [`thread_number`] gives its thread.
    thread: u64,
    /// The child of a fork has copies of its parent's descriptors, and must leave the events alone.
    generation: u32,
}

struct Watch {
    number: u64,
    event: Event,
    address: usize,
    trigger: Trigger,
    is_spare: bool,
    handler: Handler,
}

struct Watches {
    active: Vec<Watch>,
    idle: Vec<Event>,
}

static WATCHES: Mutex<Watches> = Mutex::new(Watches { active: Vec::new(), idle: Vec::new() });

/// The C library's functions that never read outside their arrays.
static EXACT_FUNCTIONS: LazyLock<[usize; 3]> =
    LazyLock::new(|| [c"memcpy", c"memmove", c"memcmp"].map(|name| RealFunction::new(name).address()));

fn attributes(tag: u64, address: usize, trigger: Trigger) -> perf_event_attr {
    let mut attributes = perf_event_attr {
        type_: bindings::PERF_TYPE_BREAKPOINT,
        size: bindings::PERF_ATTR_SIZE_VER7,
        ..Default::default()
    };
    attributes.__bindgen_anon_1.sample_period = 1;
    attributes.bp_type = if trigger == Trigger::Write { bindings::HW_BREAKPOINT_W } else { bindings::HW_BREAKPOINT_RW };
    attributes.__bindgen_anon_3.bp_addr = address as u64;
    attributes.__bindgen_anon_4.bp_len = 1;
    attributes.sig_data = tag;
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    attributes.set_remove_on_exec(1);
    attributes.set_sigtrap(1);
    attributes
}

impl Event {
    fn open(address: usize, trigger: Trigger) -> Result<Self, WatchError> {
        let tag = MARK << MARK_SHIFT | next_number();
        let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: the attributes ask for an event on this thread only.
        let descriptor = unsafe { perf_event_open(&mut attributes(tag, address, trigger), 0, -1, -1, flags) };
        if descriptor < 0 {
            return Err(match std::io::Error::last_os_error().raw_os_error() {
                Some(libc::ENOSPC) => WatchError::NoRegister,
                Some(libc::EMFILE | libc::ENFILE) => WatchError::NoDescriptor,
                _ => WatchError::Unavailable,
            });
        }
        Ok(Self { tag, descriptor, thread: thread_number(), generation: process::generation() })
    }

    fn is_of_this_thread(&self) -> bool {
        self.thread == thread_number() && self.generation == process::generation()
    }

    /// Fails if the program has closed the descriptor, since only a performance event takes the request.
    fn move_to(&self, address: usize, trigger: Trigger) -> bool {
        // SAFETY: the request only reads the attributes.
        unsafe { ioctls::MODIFY_ATTRIBUTES(self.descriptor, &mut attributes(self.tag, address, trigger)) == 0 }
    }

    /// Fails likewise.
    fn disable(&self) -> bool {
        // SAFETY: the request takes no memory.
        self.generation == process::generation() && unsafe { ioctls::DISABLE(self.descriptor, 0) == 0 }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // A forked child may have a copy of the descriptor, so closing it would not end the watch.
        if self.disable() {
            // SAFETY: only a performance event can be disabled, so the descriptor is ours.
            unsafe { libc::close(self.descriptor) };
        }
    }
}

impl Watches {
    /// An event of the calling thread that watches an address.
    fn arm(&mut self, address: usize, trigger: Trigger) -> Result<Event, WatchError> {
        while let Some(index) = self.idle.iter().rposition(Event::is_of_this_thread) {
            let event = self.idle.remove(index);
            if event.move_to(address, trigger) {
                return Ok(event);
            }
        }
        let event = Event::open(address, trigger)?;
        // An older event with this descriptor has been closed by the program.
        let older = self.idle.iter_mut().chain(self.active.iter_mut().map(|watch| &mut watch.event));
        older.filter(|older| older.descriptor == event.descriptor).for_each(|older| older.descriptor = -1);
        Ok(event)
    }

    /// Ends a watch. Its handler must be dropped outside the lock, since it may own other watches.
    fn end(&mut self, is_wanted: impl Fn(&Watch) -> bool) -> Option<Handler> {
        let Watch { event, handler, .. } = self.active.remove(self.active.iter().position(is_wanted)?);
        if event.disable() {
            if self.idle.len() == MAX_IDLE_EVENTS {
                self.idle.remove(0);
            }
            self.idle.push(event);
        }
        Some(handler)
    }
}

pub struct Watchpoint(u64);

/// Calls `on_access` in a signal handler whenever the program accesses a byte on the calling thread, until it returns
/// true. A spare watch gives up its register to one that is not spare.
pub fn watch(
    address: usize,
    trigger: Trigger,
    is_spare: bool,
    on_access: impl Fn(StackId) -> bool + Send + Sync + 'static,
) -> Result<Watchpoint, WatchError> {
    static IS_UNAVAILABLE: AtomicBool = AtomicBool::new(false);
    let may_work = !IS_UNAVAILABLE.load(Relaxed) && !debugger::is_traced();
    if !may_work || !signal::subscribe(Client::Watchpoint, on_trap) {
        return Err(WatchError::Unavailable);
    }
    // A signal handler could not look these up.
    LazyLock::force(&EXACT_FUNCTIONS);
    let handler: Handler = Arc::new(on_access);
    let _displaced;
    let mut watches = WATCHES.lock();
    if watches.active.iter().filter(|watch| watch.event.is_of_this_thread()).count() >= REGISTERS {
        let gives_way = |watch: &Watch| watch.event.is_of_this_thread() && watch.is_spare && !is_spare;
        _displaced = watches.end(gives_way).ok_or(WatchError::NoRegister)?;
    }
    let event = watches.arm(address, trigger);
    let event = event.inspect_err(|error| IS_UNAVAILABLE.store(*error == WatchError::Unavailable, Relaxed))?;
    let number = next_number();
    watches.active.push(Watch { number, event, address, trigger, is_spare, handler });
    step_over::note_events(watches.active.iter().map(|watch| &watch.event).chain(&watches.idle));
    Ok(Watchpoint(number))
}

impl Drop for Watchpoint {
    fn drop(&mut self) {
        let _handler = WATCHES.lock().end(|watch| watch.number == self.0);
    }
}

/// Whether the C library, stopped at `pc`, really uses a watched byte that it has read.
fn is_deliberate_read(pc: usize, arguments: [usize; 2], active: &[Watch]) -> bool {
    let [memcpy, memmove, memcmp] = *EXACT_FUNCTIONS;
    match unwind::function_start(pc) {
        // One instruction that touches both ends of an array raises one signal, for either of them.
        Some(start) if start == memcmp => active.iter().any(|watch| arguments.contains(&watch.address)),
        Some(start) => [memcpy, memmove].iter().any(|&entry| (entry..=entry + cpu::MEMCPY_STUB_BYTES).contains(&start)),
        None => false,
    }
}

fn on_trap(info: &libc::siginfo_t, stopped: &mut libc::ucontext_t) -> bool {
    // SAFETY: a `siginfo_t` is larger than `Trap`, whose fields take any bytes.
    let trap = unsafe { &*std::ptr::from_ref(info).cast::<Trap>() };
    if info.si_code != TRAP_PERF || trap.signal_data >> MARK_SHIFT != MARK {
        return false;
    }
    if trap.delayed != 0 {
        return true;
    }
    if cpu::WATCHPOINTS_TRAP_AFTER_ACCESS {
        after_access(trap.signal_data, stopped);
    } else {
        step_over::begin(trap.signal_data, stopped);
    }
    true
}

/// For a thread that is stopped just after the instruction that made the access.
fn after_access(tag: u64, stopped: &libc::ucontext_t) {
    let after = cpu::interrupted_registers(stopped);
    on_access(tag, Registers { pc: after.pc - 1, ..after }, cpu::first_arguments(stopped));
}

fn on_access(tag: u64, at: Registers, arguments: [usize; 2]) {
    let code_of = |function: *const ()| modules::segment(function as usize).map_or(0..0, |segment| segment.range);
    // Inside an OpenCL call the access is not the program's, and any lock may be held.
    let ours = code_of(on_trap as *const ());
    let is_ours = |frame: stack::StackFrame| ours.contains(&frame.pc) && !process::hooks::starts_threads(frame.pc);
    if Walk::from(at).any(is_ours) {
        return;
    }
    let is_libc = code_of(libc::gnu_get_libc_version as *const ()).contains(&at.pc);
    let is_this = |watch: &Watch| watch.event.tag == tag;
    let handler = WATCHES.try_lock_for(Duration::from_millis(20)).and_then(|watches| {
        let watch = watches.active.iter().find(|watch| is_this(watch))?;
        let counts = watch.trigger == Trigger::Write
            || !is_libc
            || is_deliberate_read(at.pc, arguments, &watches.active)
            || watch.trigger == Trigger::UseOrAnyWrite && instruction::read_size(StackId::of_access(at)).is_none();
        counts.then(|| (watch.number, watch.handler.clone()))
    });
    if let Some((number, _)) = handler.filter(|(_, handler)| handler(StackId::of_access(at))) {
        drop(Watchpoint(number));
    }
}
