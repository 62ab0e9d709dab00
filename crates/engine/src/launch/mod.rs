//! Takes one launch to its end: carries out the steps that [`crate::tiering`] chooses, and compiles code for them.

mod amplification;
mod device;
mod hotness;
mod kernel_cache;
mod lockstep;
mod outputs;
mod overlap;
mod prover;
mod speculation;
mod types;

use std::time::Duration;

use clsan_diagnostic::{Diagnostic, Group};
use clsan_ir::{KernelInfo, Module};
use clsan_passes::{PreparedKernel, Tier, Variant};
use clsan_vendor::Device;
pub use kernel_cache::KernelCache;
use lockstep::LockstepNeed;
pub use types::ArgumentTypes;

use crate::api::{Argument, Launch, Outcome};
use crate::checks::{self, ReportingMonitor, Sample, TierUp};
use crate::code::Code;
use crate::error::LaunchError;
use crate::exec::{Bindings, RunContext, Watchdog, hook_table};
use crate::memory::ProgramVariables;
use crate::speculate::groups_are_independent;
use crate::tiering::{Attempted, Step, TierFacts, TierOverrides, Trial, next_step, slowdown};

/// What stays the same for all runs of a launch.
#[derive(Clone, Copy)]
pub struct LaunchContext<'a> {
    pub info: &'a KernelInfo,
    pub module: &'a Module,
    pub variables: &'a ProgramVariables,
    pub prepared: &'a PreparedKernel,
    pub types: &'a ArgumentTypes,
    pub launch: &'a Launch<'a>,
    pub bindings: &'a Bindings,
    pub overrides: TierOverrides,
}

impl<'a> LaunchContext<'a> {
    /// `prepared` is what the code was compiled from.
    fn start_run(self, prepared: &'a PreparedKernel, code: &'a Code) -> RunContext<'a> {
        let Self { info, module, variables, launch, bindings, .. } = self;
        let watchdog = Watchdog::start(launch.options.timeout);
        RunContext { info, module, variables, prepared, launch, bindings, code, watchdog }
    }

    fn may_read_stale_pixels(self) -> bool {
        self.launch.options.checks.has(Group::Races)
            && checks::may_read_stale_pixels(self.info, &self.prepared.usage, self.bindings)
    }

    fn baseline_variant(self) -> Variant {
        let has = |group| self.launch.options.checks.has(group);
        Variant {
            floats: has(Group::Floats),
            ..Variant::baseline(has(Group::Races), has(Group::Uninit), has(Group::Arithmetic))
        }
    }
}

/// Runs the launch on the device if there is one and it can, and else on the CPU.
pub fn run(context: LaunchContext, cache: &mut KernelCache, device: Option<&Device>) -> Result<Outcome, LaunchError> {
    let lockstep = cache.lockstep.prepare(context);
    let mut driver = LaunchDriver { context, cache, lockstep, notices: Vec::new() };
    let mismatches = driver.check_arguments()?;
    let mut outcome = match device {
        Some(device) => driver.run_on_device(device)?,
        None => driver.run_on_cpu(None, None)?,
    };
    driver.cache.lockstep.was_relied_on |= outcome.relies_on_lockstep;
    checks::add_warnings(context.info, context.prepared, context.launch, &mut outcome.findings);
    outcome.findings.splice(..0, mismatches);
    if !std::mem::replace(&mut driver.cache.has_reported_casts, true) {
        outcome.findings.extend(crate::explain::casts(context.info, context.module, context.prepared, context.launch));
    }
    context.types.record_writes(context);
    outcome.notices.append(&mut driver.notices);
    Ok(outcome)
}

struct LaunchDriver<'a> {
    context: LaunchContext<'a>,
    cache: &'a mut KernelCache,
    lockstep: LockstepNeed,
    notices: Vec<String>,
}

impl LaunchDriver<'_> {
    /// Runs the checks that need a sample of the launch, if they have a suspicion.
    fn check_arguments(&mut self) -> Result<Vec<Diagnostic>, LaunchError> {
        let context @ LaunchContext { types, launch, .. } = self.context;
        let suspects = types.suspects(launch.arguments, &mut self.cache.suspicions);
        let mut pairs = overlap::suspects(context);
        if !pairs.is_empty() {
            let count = self.cache.overlapping_launches.entry(launch.enqueued.clone()).or_default();
            *count += 1;
            pairs.retain(|_| count.is_power_of_two());
        }
        let has = |group| launch.options.checks.has(group);
        if (suspects.is_empty() || !has(Group::Memory)) && (pairs.is_empty() || !has(Group::Host)) {
            return Ok(Vec::new());
        }
        for region in launch.arguments.iter().filter_map(Argument::region) {
            // A device that has failed does so again in the launch, where that is reported.
            let _ = region.allocation.sync_to_host(region.extent());
        }
        let sample = checks::sample_reads(self.start_baseline(context.baseline_variant())?).unwrap_or_default();
        let mismatches = suspects.iter().filter_map(|suspect| types.confirm(context, &sample, suspect));
        Ok(mismatches.chain(pairs.into_iter().filter_map(|pair| overlap::confirm(context, &sample, pair))).collect())
    }

    /// With `part`, only those groups are left to run.
    fn run_on_cpu(&mut self, last: Option<Attempted>, part: Option<&Sample>) -> Result<Outcome, LaunchError> {
        let LaunchContext { prepared, launch, overrides, .. } = self.context;
        let items = part.map_or(launch.range.items(), |part| part.items(&launch.range));
        let mut facts = TierFacts {
            items,
            instructions: prepared.usage.instructions as f64,
            is_esimd: prepared.is_esimd,
            forced: overrides.tier,
            needs_lockstep: self.lockstep == LockstepNeed::Certain,
            may_defer: last.is_none() && self.cache.profile.was_faulty && self.may_defer()?,
            has_speculative_code: self.cache.specialisations.has_speculative_code(),
            has_optimised_code: !self.cache.optimised.is_empty(),
            was_compiled_before: self.cache.hotness.was_hot_before(prepared),
        };
        if facts.needs_lockstep && facts.forced == Some(Tier::Speculative) {
            crate::trace::record(Tier::Speculative, "undone");
        }
        let mut step = next_step(&self.cache.profile, &facts, last);
        if last.is_none() && facts.forced.is_none() {
            self.cache.profile.count_launch();
        }
        loop {
            let result = match step {
                Step::Baseline => Ok(checks::run(self.start_baseline(self.context.baseline_variant())?, part).outcome),
                Step::TimedBaseline(time_budget, trial) => self.run_timed_baseline(time_budget, trial, items, part)?,
                Step::ProbeGroup(group, time_budget) => {
                    let run = self.start_baseline(self.context.baseline_variant())?;
                    let needs_reporting_tier = checks::needs_reporting_tier(run, group, time_budget);
                    Err(Attempted::ProbeGroup { needs_reporting_tier })
                }
                Step::Optimised => self.run_optimised(part),
                Step::Speculative { conservative } => self.run_speculative(conservative, &facts),
                Step::Deferring => self.run_deferring(&facts)?,
            };
            if facts.forced.is_none() && matches!(step, Step::Optimised | Step::Speculative { .. } | Step::Deferring) {
                self.cache.hotness.note_hot();
            }
            match result {
                Ok(outcome) => {
                    let slowdown = slowdown(step, &facts, !outcome.findings.is_empty());
                    return Ok(Outcome { slowdown, ..outcome });
                }
                Err(attempted) => {
                    facts.may_defer = attempted.has_found_first_mistake() && self.may_defer()?;
                    step = next_step(&self.cache.profile, &facts, Some(attempted));
                }
            }
        }
    }

    fn start_baseline(&mut self, variant: Variant) -> Result<RunContext<'_>, LaunchError> {
        let LaunchContext { prepared, launch, .. } = self.context;
        let variant = Variant { stepped: self.cache.lockstep.stepped.clone(), ..variant };
        let code = match self.cache.baseline.take().filter(|code| code.variant == variant) {
            Some(code) => code,
            None => Code::new(prepared, variant, hook_table::<ReportingMonitor>(), launch.sink)?,
        };
        Ok(self.context.start_run(prepared, self.cache.baseline.insert(code)))
    }

    fn run_timed_baseline(
        &mut self,
        time_budget: Duration,
        trial: Trial,
        items: u64,
        part: Option<&Sample>,
    ) -> Result<Result<Outcome, Attempted>, LaunchError> {
        let run = self.start_baseline(self.context.baseline_variant())?;
        let result = checks::run_within(run, time_budget, part);
        let spent = run.watchdog.started.elapsed();
        let profile = &mut self.cache.profile;
        let needed = result.as_ref().err().map_or(spent, |tier_up| tier_up.expected);
        profile.ran_baseline(spent, needed, items);
        profile.was_faulty = result.as_ref().is_ok_and(Outcome::needed_reporting_tier);
        if result.is_ok() && matches!(trial, Trial::AfterDeopt(_)) {
            // Without a finding, the deopt was spurious.
            profile.conservative = !profile.was_faulty;
        }
        Ok(result
            .map_err(|TierUp { needs_reporting_tier, .. }| Attempted::TimedBaseline { trial, needs_reporting_tier }))
    }

    fn run_optimised(&mut self, part: Option<&Sample>) -> Result<Outcome, Attempted> {
        let context @ LaunchContext { prepared, launch, bindings, .. } = self.context;
        let KernelCache { optimised, profile, lockstep, .. } = self.cache;
        let wanted = Variant {
            tier: Tier::Optimised,
            tracking: checks::tracking_flags(bindings),
            stepped: lockstep.stepped.clone(),
            ..context.baseline_variant()
        };
        let proof = optimised.prover.prove(prepared, context);
        match optimised.code::<ReportingMonitor>(prepared, wanted, &proof, profile, launch.sink) {
            Ok(code) => {
                let run = context.start_run(prepared, code);
                let items = part.map_or(launch.range.items(), |part| part.items(&launch.range));
                let is_independent = groups_are_independent(prepared, bindings, launch, &proof);
                let mut outcome = None;
                if checks::may_run_in_parallel(&run) && (is_independent || !profile.groups_have_conflicted) {
                    outcome = checks::run_in_parallel(run, part, profile.optimised_time(items), is_independent);
                    profile.groups_have_conflicted |= outcome.is_none();
                }
                let outcome = outcome.unwrap_or_else(|| checks::run(context.start_run(prepared, code), part).outcome);
                profile.was_faulty = outcome.needed_reporting_tier();
                Ok(outcome)
            }
            Err(error) => {
                self.note_fallback(&error);
                Err(Attempted::Optimised)
            }
        }
    }

    /// A tier has failed. A slower one finds the same, so the user hears of it only in the summary.
    fn note_fallback(&mut self, error: &dyn std::fmt::Display) {
        let name = &self.context.info.name;
        self.notices.push(format!("kernel `{name}` ran in slower code, with all its checks, since clsan failed to optimise it; please report this: {error}"));
    }
}
