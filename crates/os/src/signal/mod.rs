//! Signal handlers that go in front of the program's own and pass on whatever is not clsan's business.

pub mod hooks;
mod layers;
mod stack;

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};
use std::time::{Duration, Instant};

use layers::{Handler, disposition, install, reset};
pub use stack::provide_signal_stack;

use crate::cpu::{
    Registers, {self},
};
use crate::stack::StackId;
use crate::{guard, heap, process, watchpoint};

const CRASHES: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];
const INTERRUPTS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];
const SEGV_ACCERR: c_int = 2;

/// A signal that is about to kill the process.
pub struct FatalSignal {
    pub signal: i32,
    pub address: Option<usize>,
    pub stack: StackId,
    /// Whether the program's own handler runs next, and may yet save it.
    pub handled: bool,
    /// Whether the thread brought it on itself while it was working for clsan.
    pub is_in_clsan: bool,
}

static ON_DEATH: OnceLock<fn(FatalSignal)> = OnceLock::new();
static ON_INTERRUPT: OnceLock<fn() -> bool> = OnceLock::new();
/// A bit for each signal.
static NEEDED: AtomicU32 = AtomicU32::new(0);
static CONTAIN: OnceLock<fn(i32)> = OnceLock::new();
static POSTPONED: AtomicI32 = AtomicI32::new(0);

/// Calls `on_death` when a fault or an abort is about to kill the process.
pub fn report_crashes(on_death: fn(FatalSignal)) {
    ON_DEATH.get_or_init(|| on_death);
    provide_signal_stack();
    for signal in CRASHES {
        install(signal);
    }
}

/// Offers each fault or abort to `contain` first, which returns only if it is not one that the process can survive.
pub fn contain_crashes(contain: fn(i32)) {
    CONTAIN.get_or_init(|| contain);
}

/// Asks `postpone` about Ctrl-C and SIGTERM. If it agrees, the signal waits for [`raise_postponed`].
pub fn intercept_interrupts(postpone: fn() -> bool) {
    ON_INTERRUPT.get_or_init(|| postpone);
    // A program with a handler of its own may mean to carry on, so its kernels are left to finish.
    for signal in INTERRUPTS.into_iter().filter(|&signal| disposition(signal).sa_sigaction == libc::SIG_DFL) {
        install(signal);
    }
}

pub fn raise_postponed() {
    let signal = POSTPONED.load(SeqCst);
    if signal != 0 {
        reset(signal);
        // SAFETY: neither call has preconditions. The caller's own thread may have the signal blocked.
        unsafe { libc::kill(libc::getpid(), signal) };
    }
}

/// Makes sure that a signal comes to us, even on a stack whose pages are guarded.
pub(crate) fn handle(signal: c_int) -> bool {
    provide_signal_stack();
    // A guard's fault is fatal without the handler, and the program may have gone round the hooks to replace it.
    let is_installed = signal != libc::SIGSEGV && is_needed(signal) || install(signal);
    NEEDED.fetch_or(u32::from(is_installed) << signal, Relaxed);
    is_installed
}

/// Whether our handler was put in front for a guard or a watchpoint. The hooks then keep it there.
fn is_needed(signal: c_int) -> bool {
    NEEDED.load(Relaxed).checked_shr(signal as u32).is_some_and(|bits| bits & 1 != 0)
}

unsafe extern "C" fn handler<const LAYER: usize>(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers. A handler in front of ours may pass null ones.
    let (details, state, errno) =
        unsafe { (info.as_ref(), context.cast::<libc::ucontext_t>().as_mut(), &mut *libc::__errno_location()) };
    let saved_errno = *errno;
    let code = details.map_or(0, |details| details.si_code);
    // SAFETY: a positive code means that the kernel raised the signal, and then these two carry an address.
    let address = details
        .filter(|_| code > 0 && code != libc::SI_KERNEL && matches!(signal, libc::SIGSEGV | libc::SIGBUS))
        .map(|details| unsafe { details.si_addr() } as usize);
    let registers = state.as_deref().map(Registers::interrupted);
    let stack = || registers.map(StackId::of_crash).unwrap_or_default();

    let is_ours = match (signal, address, state) {
        (libc::SIGSEGV, Some(address), Some(state)) if code == SEGV_ACCERR => guard::on_fault(address, state),
        (libc::SIGTRAP, _, Some(state)) => details.is_some_and(|details| {
            let after = Registers::interrupted(state);
            guard::on_trap(code, state)
                || watchpoint::on_trap(details, Registers { pc: after.pc - 1, ..after }, cpu::first_arguments(state))
        }),
        (libc::SIGINT | libc::SIGTERM, ..) => postpones(signal),
        _ => false,
    };
    *errno = saved_errno;
    let Some(replaced) = layers::replaced(signal, LAYER).filter(|_| !is_ours) else { return };

    if replaced.sa_sigaction == libc::SIG_IGN && code <= 0 {
        return;
    }
    let handled = !matches!(replaced.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN);
    if CRASHES.contains(&signal) {
        // Any thread may be the one to take a signal that was sent to the process.
        let is_own_doing = code > 0 || code == libc::SI_TKILL;
        CONTAIN.get().filter(|_| is_own_doing).inspect(|contain| contain(signal));
        let is_in_clsan = is_own_doing && process::works_for_clsan();
        announce(handled, || FatalSignal { signal, address, stack: stack(), handled, is_in_clsan });
        *errno = saved_errno;
    }
    match handled {
        // SAFETY: the program installed this handler, and gets what the kernel would have passed it.
        true => unsafe { call(replaced, signal, info, context) },
        false => die_of(signal),
    }
}

unsafe fn call(action: &libc::sigaction, signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if action.sa_flags & libc::SA_RESETHAND != 0 {
        reset(signal);
    }
    // SAFETY: the caller vouches for the handler. One that takes only the signal ignores the other arguments.
    unsafe { std::mem::transmute::<usize, Handler>(action.sa_sigaction)(signal, info, context) };
}

fn announce(handled: bool, death: impl FnOnce() -> FatalSignal) {
    /// The crash may have left a lock held. Then an alarm ends the process, instead of a hang.
    const PATIENCE_SECONDS: u32 = 10;
    /// Some language runtimes take faults all the time.
    const MAX_HANDLED: u32 = 16;
    static HANDLED: AtomicU32 = AtomicU32::new(0);
    static ANNOUNCING: AtomicBool = AtomicBool::new(false);
    let Some(on_death) = ON_DEATH.get() else { return };
    if handled && HANDLED.fetch_update(Relaxed, Relaxed, |count| (count < MAX_HANDLED).then(|| count + 1)).is_err() {
        return;
    }
    if ANNOUNCING.swap(true, SeqCst) {
        // Another thread is at it, and must get to finish.
        return std::thread::sleep(Duration::from_secs(if handled { 0 } else { 2 }));
    }
    if !handled {
        reset(libc::SIGALRM);
        // SAFETY: the call is safe in a signal handler.
        unsafe { libc::alarm(PATIENCE_SECONDS) };
    }
    heap::without_heap(|| on_death(death()));
    ANNOUNCING.store(!handled, SeqCst);
}

/// Whether an interrupt waits for the running kernel's findings. A second one does not, unless it comes so soon
/// that it is the same one, sent to the process group and passed on by the launcher.
fn postpones(signal: c_int) -> bool {
    static FIRST: OnceLock<Instant> = OnceLock::new();
    if POSTPONED.swap(signal, SeqCst) != 0 {
        return FIRST.get().is_none_or(|first| first.elapsed() < Duration::from_secs(1));
    }
    FIRST.get_or_init(Instant::now);
    ON_INTERRUPT.get().is_some_and(|postpone| postpone())
}

/// Inside the signal's handler, death comes on return, so that a core dump shows the interrupted code.
fn die_of(signal: c_int) {
    reset(signal);
    // SAFETY: the call is safe in a signal handler.
    unsafe { libc::raise(signal) };
}
