//! Stops a running kernel on Ctrl-C or when its time is up.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

static PERIODIC_FLAG: AtomicU8 = AtomicU8::new(0);
/// Only one launch runs at a time, and it holds this.
pub static LAUNCH_LOCK: Mutex<()> = Mutex::new(());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// The id of the process in which the ticker thread runs, or 0. A forked child needs its own.
static TICKER: AtomicU32 = AtomicU32::new(0);

/// Asks the running kernel to stop and report where it is. Returns false when there is none, or it was asked before.
/// Safe in a signal handler.
pub fn interrupt() -> bool {
    LAUNCH_LOCK.is_locked() && !INTERRUPTED.swap(true, SeqCst)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Interrupted,
    TimedOut(Duration),
}

#[derive(Clone, Copy)]
pub struct Watchdog {
    pub started: Instant,
    timeout: Option<Duration>,
}

impl Watchdog {
    pub fn start(timeout: Option<Duration>) -> Self {
        Self { started: Instant::now(), timeout }
    }

    pub fn halt(&self) -> Option<Halt> {
        if INTERRUPTED.load(Relaxed) {
            return Some(Halt::Interrupted);
        }
        self.timeout.filter(|&timeout| self.started.elapsed() > timeout).map(Halt::TimedOut)
    }
}

/// Generated loops call [`clsan_ir::abi::Hook::Poll`] on each iteration while this is set.
#[derive(Clone, Copy)]
pub struct InterruptFlag(&'static AtomicU8);

impl InterruptFlag {
    pub fn always_set() -> Self {
        static ALWAYS: AtomicU8 = AtomicU8::new(1);
        Self(&ALWAYS)
    }

    /// Set for half a millisecond, ten times a second.
    pub fn periodic() -> Self {
        let process = std::process::id();
        // Without the thread, loops poll all the time.
        if TICKER.swap(process, SeqCst) != process && std::thread::Builder::new().spawn(tick).is_err() {
            TICKER.store(0, SeqCst);
            return Self::always_set();
        }
        Self(&PERIODIC_FLAG)
    }

    pub fn is_set(self) -> bool {
        self.0.load(Relaxed) != 0
    }

    pub(super) fn address(self) -> u64 {
        self.0.as_ptr() as u64
    }
}

/// Raises the periodic flag. It ends when no kernel has run for 2 seconds, so that an idle program stays idle.
fn tick() {
    const IDLE_TICKS: u32 = 20;
    let mut idle = 0;
    loop {
        std::thread::sleep(Duration::from_millis(100));
        if let Some(_guard) = LAUNCH_LOCK.try_lock() {
            idle += 1;
            if idle > IDLE_TICKS {
                return TICKER.store(0, SeqCst);
            }
            continue;
        }
        idle = 0;
        PERIODIC_FLAG.store(1, Relaxed);
        std::thread::sleep(Duration::from_micros(500));
        PERIODIC_FLAG.store(0, Relaxed);
    }
}
