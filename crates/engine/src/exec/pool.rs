//! A thread pool that survives `fork`. The launching thread works too, and never waits for a helper that has not yet
//! started, so a short launch is no slower on a busy machine than it would be on one thread.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Kernels keep their own variables in frames, so this only has to hold spilled registers.
const STACK_SIZE: usize = 8 << 20;
/// A helper with nothing to do for this long ends.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// The least work that pays for waking a thread.
const WORK_PER_THREAD: Duration = Duration::from_micros(25);

type Work = dyn Fn() + Sync;

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<PoolState>,
    offered: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct PoolState {
    /// The work on offer, and for how many more helpers.
    offer: Option<(&'static Work, usize)>,
    helpers: usize,
    working: usize,
}

/// A forked process has none of its parent's threads, and starts a pool of its own.
fn pool() -> &'static Pool {
    static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
    let process = std::process::id();
    // SAFETY: the pointer is null, or to a pool that is never freed.
    unsafe { POOL.load(Acquire).as_ref() }.filter(|pool| pool.process == process).unwrap_or_else(|| {
        let pool = Box::leak(Box::new(Pool { process, ..Pool::default() }));
        POOL.store(pool, Release);
        pool
    })
}

/// Runs `work` here and on up to `helpers` other threads. It must not panic, and only one call may run at a time.
pub fn share(helpers: usize, work: &(dyn Fn() + Sync)) {
    if helpers == 0 {
        return work();
    }
    let pool = pool();
    let mut state = pool.state.lock();
    // SAFETY: the offer is withdrawn, and all who took it are waited for, before this returns.
    state.offer = Some((unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static Work>(work) }, helpers));
    while state.helpers < helpers && std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| pool.help()).is_ok() {
        state.helpers += 1;
    }
    MutexGuard::unlocked(&mut state, || {
        pool.offered.notify_all();
        work();
    });
    state.offer = None;
    pool.finished.wait_while(&mut state, |state| state.working > 0);
}

/// How many threads pay for work that one would take this long for.
pub fn threads_for(expected: Duration, allowed: usize) -> usize {
    (expected.div_duration_f64(WORK_PER_THREAD) as usize).min(allowed).max(1)
}

/// Calls `work` for each block of a range of bytes, on several threads if that pays. Blocks end at multiples of `size`.
pub fn for_each_block(range: Range<usize>, size: usize, allowed: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let next = AtomicUsize::new(range.start - range.start % size);
    share(allowed.min(range.len() / size).saturating_sub(1), &|| {
        while let start = next.fetch_add(size, Relaxed)
            && start < range.end
        {
            work(start.max(range.start)..range.end.min(start + size));
        }
    });
}

impl Pool {
    fn help(&self) {
        let mut state = self.state.lock();
        loop {
            if let Some((work, wanted @ 1..)) = state.offer {
                state.offer = Some((work, wanted - 1));
                state.working += 1;
                MutexGuard::unlocked(&mut state, work);
                state.working -= 1;
                self.finished.notify_one();
            } else if self.offered.wait_for(&mut state, IDLE_TIMEOUT).timed_out() && state.offer.is_none() {
                state.helpers -= 1;
                return;
            }
        }
    }
}
