//! Counts and times the launches of each kernel, for the summary.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use clsan_engine::{NdRange, Outcome};
use clsan_ipc::{Activity, KernelCounter};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// A shorter launch is not slow, whichever tier ran it.
const MIN_SLOW_LAUNCH: Duration = Duration::from_millis(20);

static ENQUEUED: AtomicU64 = AtomicU64::new(0);

pub fn note_enqueued_launch() {
    ENQUEUED.fetch_add(1, Relaxed);
}

/// How many launches this process has enqueued. It measures a run's progress without a clock.
pub fn enqueued_launches() -> u64 {
    ENQUEUED.load(Relaxed)
}

/// Runs a launch of a kernel. It is counted first, since the process may not survive it.
pub fn measure(name: &str, range: &NdRange, run: impl FnOnce() -> Outcome) -> Outcome {
    let counter = counter_of(name);
    counter.add_launch(range.items());
    let started = Instant::now();
    let outcome = clsan_ipc::busy(Activity::Running, name, run);
    let time = started.elapsed();
    counter.add_time(time, outcome.slowdown.filter(|_| time >= MIN_SLOW_LAUNCH));
    outcome
}

fn counter_of(name: &str) -> Arc<KernelCounter> {
    static COUNTERS: LazyLock<Mutex<FxHashMap<String, Arc<KernelCounter>>>> = LazyLock::new(Mutex::default);
    let mut counters = COUNTERS.lock();
    match counters.get(name) {
        Some(counter) => counter.clone(),
        None => counters.entry(name.into()).or_insert(KernelCounter::new(name).into()).clone(),
    }
}
