//! The speculative tier: groups run on all cores, and the first sign of a mistake undoes the launch.
//!
//! It makes no findings, so its checks can be coarse. They may deoptimise a correct launch, but miss no mistake that a
//! reporting tier would find.

mod lanes;
mod monitor;
mod plan;
mod pool;
mod race_shadows;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use clsan_codegen::CodegenError;
use clsan_diagnostic::internal::{InternalError, catch_internal};
use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::arch::StandardFloats;
use clsan_passes::Tier;
pub use lanes::lanes_for;
pub use monitor::SpeculativeMonitor;
pub use plan::Plan;

use crate::api::Outcome;
use crate::exec::{Aborted, HookResult, InterruptFlag, Machine, RunContext, Worker, abort_if};
use crate::explain::{DiagnosticContext, Facts, Finding};
use crate::trace;

/// The least work that pays for waking a thread.
const WORK_PER_THREAD: Duration = Duration::from_micros(25);
/// Threads take groups in about this many batches each, so that they end together.
const BATCHES_PER_THREAD: u64 = 32;

/// Something may be wrong, so the run was undone.
#[derive(Default)]
pub struct Deopt {
    /// The group that aborted, unless the deopt came from comparing the threads.
    pub group: Option<u64>,
    /// Set when the cause was a bug of clsan's.
    pub failure: Option<InternalError>,
}

impl From<CodegenError> for Deopt {
    fn from(error: CodegenError) -> Self {
        Self { group: None, failure: Some(InternalError(error.to_string())) }
    }
}

/// What the threads of one run share.
#[derive(Default)]
struct SharedRunState {
    next_group: AtomicU64,
    stopping: AtomicBool,
    /// The first group that aborted.
    aborted_group: OnceLock<u64>,
    /// Set when the launch was stopped from outside.
    halted: OnceLock<Diagnostic>,
}

/// `expected` is how long the launch may take on one thread.
pub fn run(run: RunContext, plan: &Plan, expected: Duration) -> Result<Outcome, Deopt> {
    plan.prepare(&run);
    let groups = run.launch.range.groups();
    let worthwhile = expected.div_duration_f64(WORK_PER_THREAD) as u64;
    // Whether a spin-wait ends must not differ from baseline code.
    let allowed = if run.prepared.usage.may_spin { 1 } else { run.launch.options.threads as u64 };
    let threads = allowed.min(groups).min(worthwhile).max(1);
    let batch = groups.div_ceil(threads * BATCHES_PER_THREAD);
    let shared = SharedRunState::default();
    let interrupt_flag = InterruptFlag::periodic();
    let failure = OnceLock::new();
    pool::share(threads as usize - 1, &|| {
        let _floats = StandardFloats::enter();
        let result = catch_internal(|| shared.work(run, plan, interrupt_flag, batch));
        if !matches!(result.map_err(|error| failure.set(error)), Ok(Ok(()))) {
            shared.stopping.store(true, Relaxed);
        }
    });
    let halted = shared.halted.into_inner();
    if shared.stopping.into_inner() && halted.is_none() {
        trace::record(Tier::Speculative, "undone");
        plan.undo();
        return Err(Deopt { group: shared.aborted_group.into_inner(), failure: failure.into_inner() });
    }
    trace::record(Tier::Speculative, if halted.is_none() { "completed" } else { "stopped" });
    plan.compact_shadows(run.bindings);
    let outcome = match halted {
        Some(diagnostic) => Outcome::stopped(vec![diagnostic]),
        None => Outcome::completed(Vec::new()),
    };
    Ok(Outcome { was_speculative: true, ..outcome })
}

impl SharedRunState {
    /// Runs batches of groups on this thread until none is left.
    fn work(&self, run: RunContext, plan: &Plan, interrupt_flag: InterruptFlag, batch: u64) -> HookResult {
        let groups = run.launch.range.groups();
        if self.next_group.load(Relaxed) >= groups || self.stopping.load(Relaxed) {
            return Ok(());
        }
        trace::panic_if_asked(Tier::Speculative);
        let monitor = SpeculativeMonitor::new(self, plan, run.bindings);
        let mut worker = Worker::new(run, interrupt_flag, monitor).ok_or(Aborted)?;
        loop {
            let first = self.next_group.fetch_add(batch, Relaxed);
            if first >= groups {
                return worker.monitor.finish();
            }
            for group in first..groups.min(first + batch) {
                worker.run_group(group).inspect_err(|_| _ = self.aborted_group.set(group))?;
                if interrupt_flag.is_set() || self.stopping.load(Relaxed) {
                    self.check_deadline(&worker.machine, None)?;
                }
            }
        }
    }

    /// Aborts if another thread has, or the watchdog says so. `site` is the loop that is running, if any.
    fn check_deadline(&self, machine: &Machine, site: Option<u32>) -> HookResult {
        abort_if(self.stopping.load(Relaxed))?;
        let Some(halt) = machine.run.watchdog.halt() else { return Ok(()) };
        let facts = Facts::Halt { halt, site, groups_done: machine.group };
        let finding = Finding::new(Kind::Hang, Default::default(), machine.item(), facts);
        let finding = Finding { count: 1, stops_launch: true, ..finding };
        self.halted.get_or_init(|| DiagnosticContext::of(machine).diagnostic(&finding));
        Err(Aborted)
    }
}
