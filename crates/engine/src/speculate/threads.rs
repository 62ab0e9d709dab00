//! Runs a launch's groups once in speculative code, on as many threads as pay.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use clsan_diagnostic::internal::catch_internal;
use clsan_diagnostic::{Diagnostic, Kind};
use clsan_ir::abi::aborted::AT_UNINIT;
use clsan_os::arch::StandardFloats;
use clsan_passes::Tier;
use parking_lot::Mutex;

use super::precision::PossibleRace;
use super::turns::Turns;
use super::{Deopt, Plan, Precision, SpeculativeMonitor};
use crate::exec::{Aborted, Footprint, HookResult, InterruptFlag, Machine, RunContext, Worker, abort_if, pool};
use crate::explain::{DiagnosticContext, Facts, Finding};
use crate::trace;

/// Threads take groups in about this many batches each, so that they end together.
const BATCHES_PER_THREAD: u64 = 32;

pub struct Pass {
    /// The groups that ran only in part.
    pub aborted: Vec<u64>,
    /// Set when the launch was stopped from outside.
    pub halted: Option<Diagnostic>,
    pub footprint: Option<Footprint>,
}

/// What the threads share.
#[derive(Default)]
pub(super) struct SharedRunState<'a> {
    skipped: &'a [u64],
    max_aborted: usize,
    next_group: AtomicU64,
    pub(super) stopping: AtomicBool,
    pub(super) turns: Option<Turns>,
    pub(super) footprints: Mutex<Vec<Footprint>>,
    refinement: OnceLock<Precision>,
    aborted: Mutex<Vec<u64>>,
    halted: OnceLock<Diagnostic>,
}

/// Leaves out the `skipped` groups, which are in order, and gives up if over `max_aborted` others abort.
pub fn run(
    run: RunContext,
    plan: &Plan,
    expected: Duration,
    skipped: &[u64],
    max_aborted: usize,
) -> Result<Pass, Deopt> {
    let groups = run.launch.range.groups();
    let precision = plan.strategy.precision;
    // Whether a spin-wait ends must not differ from baseline code.
    let allowed =
        if run.prepared.usage.may_spin && !precision.exact_in_global { 1 } else { run.launch.options.threads };
    let threads = (pool::threads_for(expected, allowed) as u64).min(groups);
    let turns = precision.exact_in_global.then(|| Turns::new(threads as usize));
    let batch = if turns.is_some() { 1 } else { groups.div_ceil(threads * BATCHES_PER_THREAD) };
    let shared = SharedRunState { skipped, max_aborted, turns, ..SharedRunState::default() };
    let interrupt_flag = InterruptFlag::periodic();
    let failure = OnceLock::new();
    pool::share(threads as usize - 1, &|| {
        let _floats = StandardFloats::enter();
        let result = catch_internal(|| shared.work(run, plan, interrupt_flag, batch));
        if !matches!(result.map_err(|error| failure.set(error)), Ok(Ok(()))) {
            shared.stop();
        }
    });
    if !shared.stopping.load(Relaxed) && shared.conclude(run, plan, threads as usize).is_err() {
        shared.stop();
    }
    let aborted = shared.aborted.into_inner();
    let halted = shared.halted.into_inner();
    if shared.stopping.into_inner() && halted.is_none() {
        let refinement = shared.refinement.into_inner();
        return Err(Deopt { group: aborted.first().copied(), refinement, failure: failure.into_inner() });
    }
    let mut footprints = shared.footprints.into_inner();
    let mut footprint = footprints.pop();
    footprint.iter_mut().for_each(|all| footprints.drain(..).for_each(|part| all.merge(part)));
    Ok(Pass { aborted, halted, footprint })
}

impl SharedRunState<'_> {
    /// Runs batches of groups on this thread until none is left.
    fn work(&self, run: RunContext, plan: &Plan, interrupt_flag: InterruptFlag, batch: u64) -> HookResult {
        let groups = run.launch.range.groups();
        if self.next_group.load(Relaxed) >= groups || self.stopping.load(Relaxed) {
            return Ok(());
        }
        trace::panic_if_asked(Tier::Speculative);
        let new_worker = || Worker::new(run, interrupt_flag, SpeculativeMonitor::new(self, plan, &run));
        let mut worker = new_worker().ok_or(Aborted)?;
        loop {
            let first =
                if worker.monitor.races.should_leave() { groups } else { self.next_group.fetch_add(batch, SeqCst) };
            if first >= groups {
                return worker.monitor.finish(&worker.machine);
            }
            for group in (first..groups.min(first + batch)).filter(|group| self.skipped.binary_search(group).is_err()) {
                if worker.run_group(group).is_err() {
                    if worker.machine.context.aborted & AT_UNINIT != 0 {
                        worker.monitor.suggest(plan.strategy.precision.following_uninit());
                    }
                    self.note_abort(group, worker.monitor.is_fatal)?;
                    worker = new_worker().ok_or(Aborted)?;
                }
                if interrupt_flag.is_set() || self.stopping.load(Relaxed) {
                    self.check_deadline(&worker.machine, None)?;
                }
            }
        }
    }

    /// Makes the checks that need all groups to have ended.
    fn conclude(&self, run: RunContext, plan: &Plan, threads: usize) -> HookResult {
        if let Some(turns) = &self.turns {
            turns.detector.lock().iter().try_for_each(|detector| detector.verdict())?;
        }
        plan.verify_store_logs(threads).inspect_err(|Aborted| {
            let refinement =
                plan.strategy.precision.refined(&run.prepared.usage, &run.launch.options, PossibleRace::RepeatedWrite);
            refinement.into_iter().for_each(|refinement| self.suggest(refinement));
        })
    }

    /// Fails if the other groups should not go on.
    fn note_abort(&self, group: u64, is_fatal: bool) -> HookResult {
        // This group was only interrupted.
        abort_if(self.stopping.load(Relaxed) || self.halted.get().is_some())?;
        let mut aborted = self.aborted.lock();
        aborted.push(group);
        abort_if(is_fatal || self.turns.is_some() || aborted.len() > self.max_aborted)
    }

    fn stop(&self) {
        self.stopping.store(true, Relaxed);
    }

    pub(super) fn suggest(&self, refinement: Precision) {
        self.refinement.get_or_init(|| refinement);
    }

    /// Aborts if another thread has, or the watchdog says so. `site` is the loop that is running, if any.
    pub(super) fn check_deadline(&self, machine: &Machine, site: Option<u32>) -> HookResult {
        abort_if(self.stopping.load(Relaxed))?;
        let Some(halt) = machine.run.watchdog.halt() else { return Ok(()) };
        let facts = Facts::Halt { halt, site, groups_done: machine.group };
        let finding = Finding::new(Kind::Hang, Default::default(), machine.item(), facts);
        let finding = Finding { count: 1, stops_launch: true, ..finding };
        self.halted.get_or_init(|| DiagnosticContext::of(machine).diagnostic(&finding));
        Err(Aborted)
    }
}
