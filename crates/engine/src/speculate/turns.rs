//! Lets groups that synchronise through global memory run on many threads, with the outcome of running them in order.
//!
//! A group runs freely until its first atomic or unproved access to global memory. There it waits until all earlier
//! groups have ended, as at OpenMP's `ordered` construct, and takes over the exact detector until its own end.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::exact::ExactRaces;
use crate::exec::{HookResult, abort_if};

const IDLE: u64 = u64::MAX;
/// A wait is mostly for the rest of one short group.
const SPINS_BEFORE_YIELD: u32 = 2000;
/// A thread may wait this much longer than it works before it leaves the groups to the others.
const PATIENCE: Duration = Duration::from_millis(2);

/// No more than the group that a thread is running. Each has a cache line to itself.
#[repr(align(128))]
struct Position(AtomicU64);

pub struct Turns {
    positions: Box<[Position]>,
    joined: AtomicUsize,
    /// Between two turns.
    pub detector: Mutex<Option<Box<ExactRaces>>>,
}

impl Turns {
    pub fn new(threads: usize) -> Self {
        let positions = (0..threads).map(|_| Position(AtomicU64::new(IDLE))).collect();
        Self { positions, joined: AtomicUsize::new(0), detector: Mutex::new(None) }
    }

    /// Call before the thread takes its first group.
    pub fn join(&self) -> Seat<'_> {
        let number = self.joined.fetch_add(1, Relaxed);
        self.positions[number].0.store(0, Relaxed);
        // Whoever takes a group after this thread has taken one must see that it is not idle.
        fence(SeqCst);
        Seat { turns: self, number, joined: Instant::now(), waited: Duration::ZERO }
    }
}

/// One thread's part in the turns.
pub struct Seat<'a> {
    pub turns: &'a Turns,
    number: usize,
    joined: Instant,
    waited: Duration,
}

impl Seat<'_> {
    /// The thread's earlier groups have ended.
    pub fn start_group(&self, group: u64) {
        self.turns.positions[self.number].0.store(group, Release);
    }

    pub fn wait(&mut self, group: u64, stopping: &AtomicBool) -> HookResult {
        let is_turn = || self.turns.positions.iter().all(|position| position.0.load(Acquire) >= group);
        fence(SeqCst);
        if !is_turn() {
            let started = Instant::now();
            for spins in (0..).take_while(|_: &u64| !is_turn() && !stopping.load(Relaxed)) {
                if spins < SPINS_BEFORE_YIELD.into() { std::hint::spin_loop() } else { std::thread::yield_now() }
            }
            self.waited += started.elapsed();
        }
        abort_if(stopping.load(Relaxed))
    }

    /// Whether the thread mostly waits, since the groups have little to do before their turn or the machine is busy.
    /// The first thread always stays.
    pub fn should_leave(&self) -> bool {
        self.number > 0 && self.waited > PATIENCE && 2 * self.waited > self.joined.elapsed() + PATIENCE
    }

    /// Call when the thread's last group has ended. After an abort, the others wait until they are stopped.
    pub fn leave(self) {
        self.start_group(IDLE);
    }
}
