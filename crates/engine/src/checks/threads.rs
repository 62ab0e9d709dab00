//! Runs optimised code on all cores, with the findings and the output of a run on one.
//!
//! Threads take batches of consecutive groups. Each batch has a reporter of its own, and these are merged in order.
//! Unless the groups are proved independent, the batches also compare the bytes that they have touched. If two conflict,
//! the run is undone.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use clsan_diagnostic::internal::catch_internal;
use clsan_os::arch::StandardFloats;
use clsan_passes::Tier;
use parking_lot::Mutex;

use super::access_log::UndoLogs;
use super::printf::PrintfCheck;
use super::reporter::{Checkpoint, Reporter};
use super::{Ended, RaceCheck, ReportingMonitor, Sample, finish, run_positions};
use crate::api::Outcome;
use crate::exec::{BoundObject, Footprint, InterruptFlag, LocatedObjects, RunContext, Worker, pool};
use crate::trace;

/// Each batch works out the details of its findings anew.
const WORK_PER_BATCH: Duration = Duration::from_micros(200);
/// Threads take this many batches each if the launch is long enough, so that they end together.
const BATCHES_PER_THREAD: u64 = 16;

/// Whether the findings of a group depend only on that group, given that the groups share no data.
pub fn may_run_in_parallel(run: &RunContext) -> bool {
    let usage = &run.prepared.usage;
    // A finding tells which bytes around the one that was read were written by then.
    let reads_changing_shadow = |object: &BoundObject| {
        object.usage.reads
            && object.usage.writes
            && object.region().is_some_and(|region| !region.allocation.is_all_written())
    };
    // An atomic updates its shadow with plain accesses, and the other two checks refer to earlier findings.
    !(usage.may_spin
        || usage.has_global_atomics
        || usage.copies_asynchronously
        || run.code.has_steps && run.launch.options.strict
        || run.code.variant.uninit && run.bindings.objects.iter().any(reads_changing_shadow))
}

struct Batch {
    first: u64,
    reporter: Reporter,
    output: Vec<u8>,
    completed: bool,
}

/// For a run whose batches may conflict.
struct Validation {
    undos: UndoLogs,
    /// That of the batches that have ended.
    footprint: Mutex<Footprint>,
    has_failed: AtomicBool,
}

/// What the threads share.
struct SharedRunState<'a, 's> {
    run: RunContext<'a>,
    only: Option<&'s [u64]>,
    count: u64,
    batch_size: u64,
    next: AtomicU64,
    /// The group in which the launch has stopped. Those after it count for nothing.
    last_group: Arc<AtomicU64>,
    located: LocatedObjects,
    checkpoint: Checkpoint,
    printf: PrintfCheck,
    validation: Option<Validation>,
    batches: Mutex<Vec<Batch>>,
    workers: Mutex<Vec<Worker<'a, ReportingMonitor>>>,
}

/// `expected` is how long the run may take on one thread. Returns `None` if the run was undone.
pub fn run_in_parallel(
    run: RunContext,
    sample: Option<&Sample>,
    expected: Duration,
    is_independent: bool,
) -> Option<Outcome> {
    let only = sample.map(|sample| &sample.groups[..]);
    let count = only.map_or(run.launch.range.groups(), |groups| groups.len() as u64);
    let worthwhile = (expected.div_duration_f64(WORK_PER_BATCH) as u64).min(count);
    let threads = worthwhile.min(run.launch.options.threads as u64);
    if threads < 2 {
        return Some(super::run(run, sample).outcome);
    }
    let shared = SharedRunState {
        run,
        only,
        count,
        batch_size: count.div_ceil(worthwhile.min(threads * BATCHES_PER_THREAD)),
        next: AtomicU64::new(0),
        last_group: Arc::new(AtomicU64::new(u64::MAX)),
        located: LocatedObjects::default(),
        checkpoint: Checkpoint::default(),
        printf: PrintfCheck::default(),
        validation: (!is_independent).then(|| Validation {
            undos: UndoLogs::default(),
            footprint: Mutex::new(Footprint::new(run.launch.arguments.len())),
            has_failed: AtomicBool::new(false),
        }),
        batches: Mutex::default(),
        workers: Mutex::default(),
    };
    let interrupt_flag = InterruptFlag::periodic();
    let failure = Mutex::new(None);
    pool::share(threads as usize - 1, &|| {
        let _floats = StandardFloats::enter();
        if let Err(error) = catch_internal(|| shared.work(interrupt_flag)) {
            shared.last_group.store(0, Relaxed);
            *failure.lock() = Some(error);
        }
    });
    if let Some(error) = failure.into_inner() {
        std::panic::resume_unwind(Box::new(error.0));
    }
    if let Some(validation) = shared.validation.as_ref().filter(|validation| validation.has_failed.load(Relaxed)) {
        validation.undos.restore();
        return None;
    }
    Some(Outcome { threads: threads as usize, ..finish(run, shared.merge(), &[]).outcome })
}

impl<'a> SharedRunState<'a, '_> {
    /// Runs batches on this thread until none is left.
    fn work(&self, interrupt_flag: InterruptFlag) {
        trace::panic_if_asked(Tier::Optimised);
        let mut monitor = ReportingMonitor::new(&self.run, None);
        monitor.last_group = Some(self.last_group.clone());
        monitor.printf = self.printf.sibling();
        monitor.accesses.log.undos = self.validation.as_ref().map(|validation| validation.undos.clone());
        let Some(mut worker) = Worker::new(self.run, interrupt_flag, monitor) else { return };
        worker.machine.objects.shared = Some(self.located.clone());
        while let first = self.next.fetch_add(self.batch_size, Relaxed)
            && first < self.count
        {
            self.start_batch(&mut worker.monitor);
            let completed =
                run_positions(&mut worker, first..self.count.min(first + self.batch_size), self.count, self.only);
            let reporter = std::mem::take(&mut worker.monitor.reporter);
            let output = std::mem::take(&mut worker.monitor.printf.output);
            self.batches.lock().push(Batch { first, reporter, output, completed });
            if !completed {
                self.last_group.fetch_min(worker.machine.group, Relaxed);
                self.next.store(self.count, Relaxed);
            }
            self.validate(worker.monitor.accesses.log.batch_footprint.take());
        }
        self.workers.lock().push(worker);
    }

    fn start_batch(&self, monitor: &mut ReportingMonitor) {
        monitor.reporter = Reporter::for_batch(self.checkpoint.clone());
        let accesses = &mut monitor.accesses;
        accesses.log.batch_footprint =
            self.validation.as_ref().map(|_| Footprint::new(self.run.launch.arguments.len()));
        // The history refers to the findings of the last batch.
        if let Some(races) = &mut accesses.races {
            let earlier = std::mem::replace(races, RaceCheck::new(&self.run));
            races.merge(&earlier);
        }
    }

    fn validate(&self, footprint: Option<Footprint>) {
        let (Some(validation), Some(mut footprint)) = (&self.validation, footprint) else { return };
        let mut others = validation.footprint.lock();
        if others.conflicts_with(&mut footprint) {
            validation.has_failed.store(true, Relaxed);
            self.last_group.store(0, Relaxed);
            self.next.store(self.count, Relaxed);
        }
        others.merge(footprint);
    }

    /// One worker, as it would be after running all the groups.
    fn merge(self) -> Ended<'a> {
        let mut workers = self.workers.into_inner();
        // A thread that came too late has no group to describe.
        workers.sort_by_key(|worker| worker.machine.items() > 0);
        let Worker { machine, monitor, .. } = workers.last_mut()?;
        machine.objects.catch_up(&self.located.lock());
        let mut batches = self.batches.into_inner();
        batches.sort_by_key(|batch| batch.first);
        let completed = batches.into_iter().all(|mut batch| {
            monitor.reporter.merge(&self.run, batch.reporter);
            monitor.printf.output.append(&mut batch.output);
            batch.completed
        });
        let mut worker = workers.pop()?;
        workers.into_iter().for_each(|other| worker.monitor.accesses.merge(other.monitor.accesses));
        Some((worker, completed))
    }
}
