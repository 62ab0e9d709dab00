//! The fast tier: groups run on all cores, and the first doubt undoes the launch.

mod copies;
mod lanes;
mod plan;
mod pool;
mod shadows;
mod watch;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use clsan_diagnostic::Diagnostic;
use clsan_diagnostic::internal::{InternalError, catch_internal};
use clsan_passes::{SiteKind, Tier};
pub use lanes::lanes_for;
use parking_lot::Mutex;
pub use plan::Plan;
pub use watch::{Lanes, SpeculativeMonitor};

use crate::Outcome;
use crate::exec::{GivenUp, Machine, Monitor, RunContext, StandardFloats, Watchdog, Worker};
use crate::explain::DiagnosticContext;
use crate::kernel::trace;

/// The least work that pays for waking a thread.
const WORK_PER_THREAD: Duration = Duration::from_micros(25);
/// Threads take groups in about this many batches each, so that they end together.
const BATCHES_PER_THREAD: u64 = 32;

/// Something may be wrong. The launch was undone.
pub struct Deopt {
    /// The group that was running, unless the doubt came from comparing the threads.
    pub group: Option<u64>,
    /// Set when the cause was a bug of clsan's.
    pub failure: Option<InternalError>,
}

/// What the threads of one attempt share.
struct SharedRunState<'a> {
    plan: &'a Plan,
    next_group: AtomicU64,
    stopping: AtomicBool,
    /// The first to give up.
    doubted_group: OnceLock<u64>,
    /// Set when the launch was stopped from outside.
    halted: Mutex<Option<Diagnostic>>,
}

/// `expected` is how long the launch may take on one thread.
pub fn run(run: RunContext, plan: &Plan, expected: Duration) -> Result<Outcome, Deopt> {
    plan.prepare(&run);
    let groups = run.launch.range.groups();
    let worthwhile = expected.div_duration_f64(WORK_PER_THREAD) as u64;
    // A wait must end, or not, just as it does in careful code.
    let allowed = if run.prepared.usage.waits { 1 } else { run.launch.options.threads as u64 };
    let threads = allowed.min(groups).min(worthwhile).max(1);
    let batch = groups.div_ceil(threads * BATCHES_PER_THREAD);
    let (next_group, stopping, doubted_group, halted) = Default::default();
    let team = SharedRunState { plan, next_group, stopping, doubted_group, halted };
    let interrupt_flag = Watchdog::periodic_attention();
    let failure = OnceLock::new();
    pool::share(threads as usize - 1, &|| {
        let _floats = StandardFloats::enter();
        let result = catch_internal(|| team.work(run, interrupt_flag, batch));
        if !matches!(result.map_err(|error| failure.set(error)), Ok(Ok(()))) {
            team.stopping.store(true, Relaxed);
        }
    });
    let halted = team.halted.into_inner();
    if team.stopping.into_inner() && halted.is_none() {
        trace::record(Tier::Speculative, "undone");
        plan.undo();
        return Err(Deopt { group: team.doubted_group.into_inner(), failure: failure.into_inner() });
    }
    trace::record(Tier::Speculative, if halted.is_none() { "completed" } else { "stopped" });
    plan.settle(run.bindings);
    Ok(match halted {
        Some(diagnostic) => Outcome::stopped(vec![Diagnostic { stops_launch: true, ..diagnostic }]),
        None => Outcome::completed(Vec::new()),
    })
}

impl<'a> SharedRunState<'a> {
    fn work(&'a self, run: RunContext<'a>, interrupt_flag: u64, batch: u64) -> Result<(), GivenUp> {
        if self.next_group.load(Relaxed) >= run.launch.range.groups() || self.stopping.load(Relaxed) {
            return Ok(());
        }
        trace::panic_if_asked(Tier::Speculative);
        let mut machine = Machine::new(run, interrupt_flag).ok_or(GivenUp)?;
        let fast = SpeculativeMonitor::new(self, &mut machine);
        let mut worker = Worker::new(machine, Monitor::Speculative(fast));
        let groups = run.launch.range.groups();
        loop {
            let first = self.next_group.fetch_add(batch, Relaxed);
            if first >= groups {
                return if let Monitor::Speculative(fast) = worker.monitor { fast.finish() } else { Ok(()) };
            }
            for group in first..groups.min(first + batch) {
                worker.run_group(group).inspect_err(|_| _ = self.doubted_group.set(group))?;
                if worker.machine.wants_attention() || self.stopping.load(Relaxed) {
                    self.look_around(&worker.machine, None)?;
                }
            }
        }
    }

    fn look_around(&self, machine: &Machine, site: Option<u32>) -> Result<(), GivenUp> {
        if self.stopping.load(Relaxed) {
            return Err(GivenUp);
        }
        let Some(halt) = machine.run.watchdog.halt() else { return Ok(()) };
        let facts = crate::explain::Facts::Halt { halt, site, groups_done: machine.group };
        let finding = crate::explain::Finding {
            count: 1,
            ..crate::explain::Finding::new(clsan_diagnostic::Kind::Hang, Default::default(), machine.item(), facts)
        };
        self.halted.lock().get_or_insert_with(|| DiagnosticContext::of(machine).diagnostic(&finding));
        Err(GivenUp)
    }
}

impl SpeculativeMonitor<'_> {
    pub fn poll(&mut self, machine: &Machine, site: u32, state: u64) -> Result<(), GivenUp> {
        let has_state = matches!(machine.run.code.site(site).kind, SiteKind::Loop { has_state: true, .. });
        if has_state && self.spin.is_stuck(site.into(), state, machine.group, machine.context.item) {
            return Err(GivenUp);
        }
        self.team.look_around(machine, Some(site))
    }
}
