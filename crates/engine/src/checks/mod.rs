//! The careful and brisk tiers: groups run in order on one thread, and mistakes become findings.

mod access;
mod async_copy;
mod bad_access;

mod conflicts;
pub mod findings;
mod footprint;
mod mistakes;
mod optimised;
mod print;
mod scratch;
mod sub_groups;
mod symptoms;
mod uninit;
mod words;

use std::cell::Cell;
use std::time::Duration;

pub use access::Pointer;
use clsan_diagnostic::{Group, Kind};
use clsan_ir::SourceLocId;
use clsan_passes::{SiteKind, Tier};
use findings::{Findings, Occurrence, Subject};
pub use optimised::tracking;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Outcome;
use crate::api::WorkItem;
use crate::error::LaunchError;
use crate::exec::{GivenUp, Machine, Monitor, RunContext, Spin, Watchdog, Worker};
use crate::explain::Facts;
use crate::kernel::trace;

/// Reading the clock costs as much as this many rounds of a loop.
const POLLS_PER_LOOK: u32 = 1024;
/// A launch's first moments are spent on page faults, and say little about the rest.
const WARM_UP: Duration = Duration::from_millis(2);

/// A launch that takes longer may be killed before its end, so its findings are left with the launcher as they come.
const LONG_LAUNCH: Duration = Duration::from_millis(20);

pub struct ReportingMonitor<'a> {
    run: RunContext<'a>,
    findings: Findings,
    /// How many objects brisk code has been told about.
    adopted: usize,
    pub symptoms: symptoms::Symptoms,
    /// The start and tag of the array inside a struct that the coming access has left.
    left_member: Option<(u64, u64)>,
    /// How many accesses were dropped: in all, and in a row for one work-item.
    dropped: u64,
    drops_in_item: (WorkItem, u64),
    /// The address and size of a misaligned atomic that is working on `staged_word`.
    staged_atomic: Option<(Pointer, usize)>,
    staged_word: Box<Cell<u64>>,
    races: Option<conflicts::Races>,
    copies: async_copy::Copies,
    /// By word of private and local memory: where the unwritten bits that were stored there came from.
    origins: FxHashMap<u64, u64>,
    trails: footprint::Trails,
    output: Vec<u8>,
    spin: Spin,
    polls: u32,
    /// How long the launch may take before optimised code is the better choice.
    budget: Option<Duration>,
    too_slow: Option<TooSlow>,
}

/// The launch was undone, and its findings are dropped.
pub struct TooSlow {
    /// It would have taken at least this long.
    pub expected: Duration,
    /// Fast code is of no use for it.
    pub needs_care: bool,
}

pub struct RunResult {
    pub outcome: Outcome,
    /// The groups in which something was found, in order.
    pub faulty_groups: Vec<u64>,
    /// The places at which a check failed.
    pub faulty_locs: FxHashSet<SourceLocId>,
}

/// The groups that stand for a launch which has run elsewhere, and how many work-items failed there at each place.
pub struct Sample {
    pub groups: Vec<u64>,
    pub counts: Vec<(SourceLocId, u64)>,
}

/// Runs the whole launch, or a sample of it.
pub fn run(run: RunContext, sample: Option<&Sample>) -> RunResult {
    let groups = run.launch.range.groups();
    let ran = match sample {
        Some(sample) => run_groups(run, None, sample.groups.iter().copied()),
        None => run_groups(run, None, 0..groups),
    };
    conclude(run, ran, sample.map_or(&[], |sample| &sample.counts))
}

pub fn run_within(run: RunContext, budget: Duration) -> Result<RunResult, TooSlow> {
    let mut ran = run_groups(run, Some(budget), 0..run.launch.range.groups());
    if let Some(Ran { machine, careful, .. }) = &mut ran
        && let Some(too_slow) = careful.too_slow.take()
    {
        careful.findings.checkpoint(machine);
        careful.trails.undo();
        return Err(too_slow);
    }
    Ok(conclude(run, ran, &[]))
}

/// Runs one group by itself, for at most so long, and undoes it. Tells whether fast code is of no use for it.
pub fn needs_care(run: RunContext, group: u64, budget: Duration) -> bool {
    run_groups(run, Some(budget), std::iter::once(group)).is_none_or(|Ran { careful, .. }| {
        careful.trails.undo();
        careful.needs_care()
    })
}

struct Ran<'a> {
    machine: Machine<'a>,
    careful: Box<ReportingMonitor<'a>>,
    completed: bool,
}

/// `None` when a group's memory cannot be had.
fn run_groups(run: RunContext, budget: Option<Duration>, mut groups: impl Iterator<Item = u64>) -> Option<Ran> {
    trace::panic_if_asked(run.code.variant.tier);
    let is_brisk = run.code.variant.tier == Tier::Optimised;
    let interrupt_flag = if is_brisk { Watchdog::periodic_attention() } else { Watchdog::constant_attention() };
    let mut machine = Machine::new(run, interrupt_flag)?;
    let mut careful = Box::new(ReportingMonitor::new(run, budget));
    careful.adopt_new_objects(&mut machine);
    let mut worker = Worker::new(machine, Monitor::Reporting(careful));
    let count = run.launch.range.groups();
    let completed = groups.all(|group| {
        let may_go_on = |careful: &mut ReportingMonitor, machine: &mut Machine| {
            careful.look_at_clock(machine, None, group + 1).is_ok()
        };
        worker.run_group(group).is_ok() && (group + 1 == count || worker.carefully(may_go_on))
    });
    let Worker { machine, monitor: Monitor::Reporting(careful), .. } = worker else { unreachable!("made above") };
    Some(Ran { machine, careful, completed })
}

fn conclude(run: RunContext, ran: Option<Ran>, counts: &[(SourceLocId, u64)]) -> RunResult {
    let Some(Ran { machine, mut careful, completed }) = ran else {
        let error = LaunchError::Resource("its private and local memory is more than there is".into());
        let outcome = Outcome::stopped(vec![crate::explain::cannot_run(run.info, run.launch, &error)]);
        return RunResult { outcome, faulty_groups: Vec::new(), faulty_locs: FxHashSet::default() };
    };
    trace::record(run.code.variant.tier, if completed { "completed" } else { "stopped" });
    crate::debugger::pause_here_if_asked();
    let (touched, touched_elsewhere) = careful.trails.finish(&machine).unzip();
    careful.findings.raise_counts(counts, &run);
    let findings = careful.findings.finish(&machine);
    let name = &run.info.name;
    let lost_output = (careful.output.len() >= print::MAX_OUTPUT).then(|| {
        format!("a launch of `{name}` printed {} MiB, and any further output was dropped", print::MAX_OUTPUT >> 20)
    });
    let outcome = Outcome {
        output: careful.output,
        dropped: careful.dropped,
        notices: careful.races.iter().filter_map(|races| races.notice(name)).chain(lost_output).collect(),
        touched,
        touched_elsewhere: touched_elsewhere.unwrap_or_default(),
        ..if completed { Outcome::completed(findings) } else { Outcome::stopped(findings) }
    };
    let written = machine.objects.bound.iter().filter(|target| target.usage.writes);
    outcome.explain_gaps(written.filter_map(|target| target.region()));
    let Findings { faulty_groups, faulty_locs, .. } = careful.findings;
    RunResult { outcome, faulty_groups, faulty_locs }
}

impl<'a> ReportingMonitor<'a> {
    fn new(run: RunContext<'a>, budget: Option<Duration>) -> Self {
        Self {
            run,
            findings: Findings::new(run.launch.options.checks, run.launch.range),
            adopted: 0,
            symptoms: Default::default(),
            left_member: None,
            dropped: 0,
            drops_in_item: Default::default(),
            staged_atomic: None,
            staged_word: Box::default(),
            races: run.launch.options.checks.has(Group::Races).then(|| conflicts::Races::new(&run)),
            copies: Default::default(),
            origins: FxHashMap::default(),
            trails: footprint::Trails::new(budget.is_some(), run.launch.options.exact_footprint),
            output: Vec::new(),
            spin: Spin::default(),
            polls: 0,
            budget,
            too_slow: None,
        }
    }

    pub fn start_group(&mut self, machine: &mut Machine) {
        self.symptoms.start_group(machine);
        self.origins.clear();
        if let Some(races) = &mut self.races {
            races.history.order.division = self.run.info.sub_groups();
            races.history.start_group(machine.group, machine.items(), self.run.prepared.usage.synchronizes);
        }
    }

    pub fn end_group(&mut self, machine: &mut Machine) {
        self.report_unawaited_copies(machine);
    }

    pub fn poll(&mut self, machine: &Machine, site: u32, state: u64) -> Result<(), GivenUp> {
        if let SiteKind::Loop { has_state: true, reads_shared_memory } = self.run.code.site(site).kind
            && self.spin.is_stuck(site.into(), state, machine.group, machine.context.item)
        {
            let reason = self.report(machine, Kind::Hang, site, || Facts::Spin { reads_shared_memory });
            self.stop_for(reason);
            return Err(GivenUp);
        }
        self.polls += 1;
        if self.polls < POLLS_PER_LOOK {
            return Ok(());
        }
        self.polls = 0;
        self.look_at_clock(machine, Some(site), machine.group)
    }

    fn look_at_clock(&mut self, machine: &Machine, site: Option<u32>, groups_done: u64) -> Result<(), GivenUp> {
        let watchdog = self.run.watchdog;
        let groups = self.run.launch.range.groups();
        if let Some(halt) = watchdog.halt() {
            let occurrence = Occurrence {
                kind: Kind::Hang,
                subject: Subject::default(),
                loc: SourceLocId::default(),
                wording: 0,
                item: machine.item(),
                follows_from: None,
            };
            let reason = self.report_as(machine, occurrence, || Facts::Halt { halt, site, groups_done });
            self.stop_for(reason);
            return Err(GivenUp);
        }
        let Some(budget) = self.budget else {
            if self.findings.has_news() && watchdog.started.elapsed() > LONG_LAUNCH {
                self.findings.checkpoint(machine);
            }
            return Ok(());
        };
        let elapsed = watchdog.started.elapsed();
        let expected = elapsed.as_secs_f64() * groups as f64 / (groups_done + u64::from(site.is_some())) as f64;
        if elapsed > WARM_UP && expected - elapsed.as_secs_f64() > budget.as_secs_f64() || elapsed > budget {
            let expected = Duration::try_from_secs_f64(expected).unwrap_or(Duration::MAX);
            self.too_slow = Some(TooSlow { expected, needs_care: self.needs_care() });
            return Err(GivenUp);
        }
        Ok(())
    }

    /// Fast code does not print, and might end a wait by luck, with another thread or lane.
    fn needs_care(&self) -> bool {
        !self.findings.is_empty() || !self.output.is_empty() || self.spin.is_repeating()
    }
}
