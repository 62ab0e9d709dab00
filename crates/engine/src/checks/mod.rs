//! The baseline and optimised tiers, in which mistakes become findings.
//!
//! Each check has a file of its own, keeps its own state, and reports `explain::Facts` to the [`reporter`].
//! [`monitor`] routes the executor's events to the checks, and is the one place that lists them.

mod access;
mod access_log;
mod arithmetic;
mod async_copy;
mod bounds;
mod data_race;
mod images;
mod lockstep;
mod monitor;
mod printf;
mod read_sample;
mod reporter;
mod scratch_pages;
mod staging;
mod stale_pixels;
mod threads;
mod tracking;
mod uninit;
mod usage;
mod violations;

use std::ops::Range;
use std::time::Duration;

use clsan_ir::SourceLocId;
use clsan_passes::Tier;
pub use data_race::RaceCheck;
pub use monitor::ReportingMonitor;
pub use read_sample::ReadSample;
use rustc_hash::FxHashSet;
pub use stale_pixels::may_read_stale_pixels;
pub use threads::{may_run_in_parallel, run_in_parallel};
pub use tracking::tracking_flags;
pub use usage::add_warnings;

use crate::api::{NdRange, Outcome};
use crate::error::LaunchError;
use crate::exec::{InterruptFlag, RunContext, Worker};
use crate::{debugger, explain, trace};

/// A run was undone, with its findings, because it would have exceeded its time budget.
pub struct TierUp {
    /// It would have taken at least this long.
    pub expected: Duration,
    /// Speculative code is of no use for it.
    pub needs_reporting_tier: bool,
}

pub struct RunResult {
    pub outcome: Outcome,
    /// The groups in which something was found, in order.
    pub faulty_groups: Vec<u64>,
    /// The source locations at which a check failed.
    pub faulty_locs: FxHashSet<SourceLocId>,
}

/// The groups to run of a launch whose others have run on a device or in speculative code.
pub struct Sample {
    pub groups: Vec<u64>,
    /// How many work-items failed on the device at each location.
    pub counts: Vec<(SourceLocId, u64)>,
}

impl Sample {
    pub fn items(&self, range: &NdRange) -> u64 {
        (self.groups.len() * range.group_items()) as u64
    }
}

/// Runs the whole launch, or a sample of it.
pub fn run(run: RunContext, sample: Option<&Sample>) -> RunResult {
    let ended = run_groups(run, None, sample.map(|sample| &sample.groups[..]));
    finish(run, ended, sample.map_or(&[], |sample| &sample.counts))
}

pub fn run_within(run: RunContext, time_budget: Duration, sample: Option<&Sample>) -> Result<Outcome, TierUp> {
    let mut ended = run_groups(run, Some(time_budget), sample.map(|sample| &sample.groups[..]));
    if let Some((Worker { machine, monitor, .. }, _)) = &mut ended
        && let Some(tier_up) = monitor.tier_up.take()
    {
        monitor.reporter.checkpoint(machine);
        monitor.accesses.log.undo();
        return Err(tier_up);
    }
    Ok(finish(run, ended, &[]).outcome)
}

/// Runs one group by itself, and undoes it. Tells whether speculative code is of no use for it.
pub fn needs_reporting_tier(run: RunContext, group: u64, time_budget: Duration) -> bool {
    run_groups(run, Some(time_budget), Some(&[group])).is_none_or(|(mut worker, _)| {
        if worker.monitor.reporter.has_new_findings() {
            worker.monitor.reporter.checkpoint(&worker.machine);
        }
        worker.monitor.accesses.log.undo();
        worker.monitor.needs_reporting_tier(&worker.machine)
    })
}

/// Runs the start of a launch in baseline code, and undoes it.
pub fn sample_reads(run: RunContext) -> Option<ReadSample> {
    const FIRST_GROUPS: u64 = 32;
    let mut monitor = ReportingMonitor::new(&run, Some(Duration::MAX));
    monitor.accesses.sample = Some(Box::default());
    let mut worker = Worker::new(run, InterruptFlag::always_set(), monitor)?;
    let count = run.launch.range.groups();
    // The first groups may lie in a border that reads nothing.
    let middle = Some(count / 2).filter(|&middle| middle >= FIRST_GROUPS);
    let _ = middle.into_iter().chain(0..count.min(FIRST_GROUPS)).try_for_each(|group| worker.run_group(group));
    worker.monitor.accesses.log.undo();
    worker.monitor.accesses.sample.take().map(|sample| *sample)
}

/// The worker after a run, and whether all groups completed. `None` when a group's memory cannot be allocated.
type Ended<'a> = Option<(Worker<'a, ReportingMonitor>, bool)>;

/// Runs all groups, or only the listed ones.
fn run_groups<'a>(run: RunContext<'a>, time_budget: Option<Duration>, only: Option<&[u64]>) -> Ended<'a> {
    let tier = run.code.variant.tier;
    trace::panic_if_asked(tier);
    let interrupt_flag = if tier == Tier::Optimised { InterruptFlag::periodic() } else { InterruptFlag::always_set() };
    let mut worker = Worker::new(run, interrupt_flag, ReportingMonitor::new(&run, time_budget))?;
    let count = only.map_or(run.launch.range.groups(), |groups| groups.len() as u64);
    let completed = run_positions(&mut worker, 0..count, count, only);
    Some((worker, completed))
}

/// Runs the groups at these positions of all `count`. Returns whether they completed.
fn run_positions(
    worker: &mut Worker<ReportingMonitor>,
    mut positions: Range<u64>,
    count: u64,
    only: Option<&[u64]>,
) -> bool {
    positions.all(|position| {
        let group = only.map_or(position, |groups| groups[position as usize]);
        worker.monitor.progress = (position + 1) as f64 / count as f64;
        worker.run_group(group).is_ok()
            && (position + 1 == count || worker.monitor.check_deadline(&worker.machine, None, group + 1).is_ok())
    })
}

fn finish(run: RunContext, ended: Ended, counts: &[(SourceLocId, u64)]) -> RunResult {
    let Some((Worker { machine, monitor, .. }, completed)) = ended else {
        let error = LaunchError::Resource("its private and local memory is more than there is".into());
        let outcome = Outcome::stopped(vec![explain::cannot_run(run.info, run.launch, &error)]);
        return RunResult { outcome, faulty_groups: Vec::new(), faulty_locs: FxHashSet::default() };
    };
    trace::record(run.code.variant.tier, if completed { "completed" } else { "stopped" });
    debugger::pause_here_if_asked();
    let relies_on_lockstep = monitor.relies_on_lockstep();
    let ReportingMonitor { mut reporter, accesses, printf, .. } = monitor;
    accesses.log.compact_shadows();
    reporter.raise_counts(&run, counts);
    let findings = reporter.finish(&machine);
    let notices = [accesses.races.and_then(|races| races.notice(&run.info.name)), printf.notice(&run.info.name)];
    let written = machine.objects.bound.iter().filter(|object| !completed && object.usage.writes);
    let mut outcome = Outcome {
        output: printf.output,
        dropped: reporter.dropped,
        notices: notices.into_iter().flatten().collect(),
        relies_on_lockstep,
        unfinished: written.filter_map(|object| object.region().cloned()).collect(),
        ..if completed { Outcome::completed(findings) } else { Outcome::stopped(findings) }
    };
    accesses.log.footprint.into_iter().for_each(|footprint| footprint.add_to(&mut outcome));
    RunResult { outcome, faulty_groups: reporter.faulty_groups, faulty_locs: reporter.faulty_locs }
}
