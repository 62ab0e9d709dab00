//! Signals meant for the program go to the program, and clsan stays to report.

use std::fs::File;
use std::io::{self, Read};
use std::mem::{offset_of, zeroed};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::process::Child;
use std::ptr::null_mut;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, signalfd_siginfo};

const PASSED_ON: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

pub struct Signals {
    queue: File,
    original: Original,
}

/// What clsan inherited, and the program should too.
#[derive(Clone, Copy)]
pub struct Original {
    mask: libc::sigset_t,
    on_child: libc::sighandler_t,
}

impl Original {
    pub fn restore(&self) {
        // SAFETY: both values came from these same calls.
        unsafe {
            libc::signal(SIGCHLD, self.on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &self.mask, null_mut());
        }
    }
}

impl Signals {
    /// Queues the signals instead of acting on them. The launcher has one thread.
    pub fn take_over() -> io::Result<Self> {
        // SAFETY: every pointer is to a live signal set, and the new descriptor has no other owner.
        unsafe {
            let (mut taken, mut mask) = (zeroed(), zeroed());
            libc::sigemptyset(&mut taken);
            for signal in PASSED_ON.into_iter().chain([SIGCHLD]) {
                libc::sigaddset(&mut taken, signal);
            }
            // If SIGCHLD stayed ignored, the program's exit status would be thrown away.
            let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &taken, &mut mask);
            match libc::signalfd(-1, &taken, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                -1 => Err(io::Error::last_os_error()),
                fd => Ok(Self { queue: File::from_raw_fd(fd), original: Original { mask, on_child } }),
            }
        }
    }

    pub fn original(&self) -> Original {
        self.original
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }

    /// Empties the queue. The child must not have been reaped, or its id could be another's by now.
    pub fn pass_on(&self, child: &Child) -> io::Result<()> {
        let mut info = [0; size_of::<signalfd_siginfo>()];
        loop {
            match (&self.queue).read_exact(&mut info) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                result => result?,
            }
            let field = |at: usize| i32::from_ne_bytes(std::array::from_fn(|byte| info[at + byte]));
            let signal = field(offset_of!(signalfd_siginfo, ssi_signo));
            // The terminal sends Ctrl-C and Ctrl-\ to the whole job, so the program has them already.
            let typed =
                matches!(signal, SIGINT | SIGQUIT) && field(offset_of!(signalfd_siginfo, ssi_code)) == libc::SI_KERNEL;
            // Likewise the program does not need back what it sent to its own group.
            let its_own = field(offset_of!(signalfd_siginfo, ssi_pid)) == child.id() as i32;
            if signal != SIGCHLD && !typed && !its_own {
                // SAFETY: takes no pointers.
                unsafe { libc::kill(child.id() as i32, signal) };
            }
        }
    }
}

pub fn name(signal: i32) -> String {
    let name = match signal {
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGBUS => "SIGBUS",
        libc::SIGILL => "SIGILL",
        libc::SIGFPE => "SIGFPE",
        libc::SIGABRT => "SIGABRT",
        libc::SIGTRAP => "SIGTRAP",
        libc::SIGSYS => "SIGSYS",
        libc::SIGKILL => "SIGKILL",
        libc::SIGPIPE => "SIGPIPE",
        SIGHUP => "SIGHUP",
        SIGINT => "SIGINT",
        SIGQUIT => "SIGQUIT",
        SIGTERM => "SIGTERM",
        _ => return format!("signal {signal}"),
    };
    name.into()
}
