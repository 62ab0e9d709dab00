//! Signals meant for the program go to the program, and clsan stays to report.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU32};

use clsan_ipc::Doorbell;
use nix::sys::signal::Signal::{
    *, {self},
};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, sigaction};
use nix::unistd::Pid;

const PASSED_ON: [Signal; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// Stands for the sender of a signal that the terminal made.
const TERMINAL: i32 = -1;

/// What clsan was started with, and the program should be too.
struct Inherited {
    blocked: SigSet,
    ignored: SigSet,
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();
static DOORBELL: OnceLock<Doorbell> = OnceLock::new();
/// A bit for each signal that has arrived, and the process that sent it last.
static PENDING: AtomicU32 = AtomicU32::new(0);
static SENDERS: [AtomicI32; 32] = [const { AtomicI32::new(0) }; 32];

/// Runs before `main`, because Rust's runtime ignores SIGPIPE without keeping what it found.
#[used]
#[unsafe(link_section = ".init_array")]
static RECORD_INHERITED: extern "C" fn() = {
    extern "C" fn record() {
        let is_ignored = |signal: &Signal| {
            // SAFETY: all zeros is a valid `sigaction`, and the call only reads the disposition into it.
            unsafe {
                let mut found: libc::sigaction = std::mem::zeroed();
                libc::sigaction(*signal as c_int, std::ptr::null(), &mut found);
                found.sa_sigaction == libc::SIG_IGN
            }
        };
        let blocked = SigSet::thread_get_mask().unwrap_or(SigSet::empty());
        INHERITED.get_or_init(|| Inherited { blocked, ignored: Signal::iterator().filter(is_ignored).collect() });
    }
    record
};

/// For the child, between fork and exec. It also undoes what a vendor's driver changed as `--device` loaded it.
pub fn restore_inherited() {
    let Some(Inherited { blocked, ignored }) = INHERITED.get() else { return };
    for signal in Signal::iterator() {
        set_disposition(signal, if ignored.contains(signal) { SigHandler::SigIgn } else { SigHandler::SigDfl });
    }
    // It fails only for an invalid argument.
    let _ = blocked.thread_set_mask();
}

/// Makes a write beyond `ulimit -f` an error that can be told.
pub fn survive_file_size_limit() {
    set_disposition(SIGXFSZ, SigHandler::SigIgn);
}

fn set_disposition(signal: Signal, disposition: SigHandler) {
    // SAFETY: callers install no function. It fails for SIGKILL and SIGSTOP, which have no disposition to change.
    let _ = unsafe { sigaction(signal, &SigAction::new(disposition, SaFlags::empty(), SigSet::empty())) };
}

/// From now on these signals, and the end of a child, ring the doorbell and wait for [`take_pending`].
pub fn take_over(doorbell: Doorbell) -> io::Result<()> {
    extern "C" fn note(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a live `siginfo_t`, and these signals all have a sender's id in it.
        let sender = unsafe { if (*info).si_code == libc::SI_KERNEL { TERMINAL } else { (*info).si_pid() } };
        SENDERS[signal as usize].store(sender, SeqCst);
        PENDING.fetch_or(1 << signal, SeqCst);
        DOORBELL.get().inspect(|doorbell| doorbell.ring());
    }
    DOORBELL.get_or_init(|| doorbell);
    let taken: SigSet = PASSED_ON.into_iter().chain([SIGCHLD]).collect();
    let action = SigAction::new(SigHandler::SigAction(note), SaFlags::SA_RESTART, SigSet::empty());
    for signal in &taken {
        // SAFETY: the handler only changes atomics and wakes a futex.
        unsafe { sigaction(signal, &action) }?;
    }
    Ok(taken.thread_unblock()?)
}

pub struct Arrived {
    pub signal: Signal,
    sender: i32,
}

impl Arrived {
    /// The terminal sends Ctrl-C and Ctrl-\ to the whole job, and the program may signal its own group.
    pub fn has_reached(&self, program: Pid) -> bool {
        self.sender == program.as_raw() || matches!(self.signal, SIGINT | SIGQUIT) && self.sender == TERMINAL
    }
}

/// The signals for the program that have arrived since the last call.
pub fn take_pending() -> impl Iterator<Item = Arrived> {
    let pending = PENDING.swap(0, SeqCst);
    let signals = PASSED_ON.into_iter().filter(move |signal| pending & 1 << *signal as u32 != 0);
    signals.map(|signal| Arrived { signal, sender: SENDERS[signal as usize].load(SeqCst) })
}

pub fn name(signal: i32) -> String {
    Signal::try_from(signal).map_or_else(|_| format!("signal {signal}"), |signal| signal.as_str().into())
}
