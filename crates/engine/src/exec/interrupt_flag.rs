//! Stopping a kernel: on Ctrl-C, after its time is up, or when it spins.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

/// Fast loops call the executor while this is set.
static ATTENTION: AtomicU8 = AtomicU8::new(0);
static ALWAYS: AtomicU8 = AtomicU8::new(1);
static TURN: Mutex<()> = Mutex::new(());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// The process in which the ticker runs.
static TICKER: AtomicU32 = AtomicU32::new(0);

/// Asks the running kernel to stop and say where it is. Gives false when there is none, or it was asked before.
/// Safe in a signal handler.
pub fn interrupt() -> bool {
    TURN.is_locked() && !INTERRUPTED.swap(true, SeqCst)
}

/// A launch's turn.
pub struct Running(#[expect(dead_code, reason = "held until dropped")] MutexGuard<'static, ()>);

impl Running {
    pub fn wait() -> Self {
        Self(TURN.lock())
    }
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

    /// A flag for code that reports every round of a loop.
    pub fn constant_attention() -> u64 {
        ALWAYS.as_ptr() as u64
    }

    /// A flag that is set for a moment, ten times a second.
    pub fn periodic_attention() -> u64 {
        let process = std::process::id();
        // Without the thread, loops are watched all the time.
        if TICKER.swap(process, SeqCst) != process && std::thread::Builder::new().spawn(tick).is_err() {
            TICKER.store(0, SeqCst);
            return Self::constant_attention();
        }
        ATTENTION.as_ptr() as u64
    }
}

/// Ends when no kernel has run for a while, so that an idle program stays idle.
fn tick() {
    const IDLE_TICKS: u32 = 20;
    let mut idle = 0;
    loop {
        std::thread::sleep(Duration::from_millis(100));
        if let Some(_turn) = TURN.try_lock() {
            idle += 1;
            if idle > IDLE_TICKS {
                return TICKER.store(0, SeqCst);
            }
            continue;
        }
        idle = 0;
        ATTENTION.store(1, Relaxed);
        std::thread::sleep(Duration::from_micros(500));
        ATTENTION.store(0, Relaxed);
    }
}

/// Notices a loop whose rounds are all alike.
#[derive(Default)]
pub struct Spin {
    last: (u64, u64, u64, u64),
    repeats: u32,
}

impl Spin {
    /// One repeat would do, but for hashes that collide and other threads that are about to end the wait.
    const ENOUGH: u32 = 100_000;

    pub fn is_repeating(&self) -> bool {
        self.repeats > 0
    }

    pub fn is_stuck(&mut self, site: u64, state: u64, group: u64, item: u64) -> bool {
        let round = (site, state, group, item);
        self.repeats = if std::mem::replace(&mut self.last, round) == round { self.repeats + 1 } else { 0 };
        self.repeats >= Self::ENOUGH
    }
}
