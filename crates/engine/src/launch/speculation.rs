//! Runs a launch in speculative code: all of it, or all but the groups that need a reporting tier.

use std::time::Duration;

use clsan_passes::vectorise::Lanes;
use clsan_passes::{Tier, Variant};

use super::outputs::Outputs;
use super::{KernelCache, LaunchContext, LaunchDriver, LockstepNeed, lockstep};
use crate::api::{End, Outcome};
use crate::checks::{self, Sample};
use crate::error::LaunchError;
use crate::speculate::{self, Amplified, Deopt, Plan, Precision, Speculated, SpeculativeMonitor, Strategy};
use crate::tiering::{Attempted, TierFacts, should_omit_checks};

/// If over one group in so many aborts, the optimised tier runs them all.
const GROUPS_PER_DEFERRED: u64 = 4;
const PROBE_BUDGET: Duration = Duration::from_millis(10);

impl LaunchDriver<'_> {
    pub(super) fn run_speculative(&mut self, conservative: bool, facts: &TierFacts) -> Result<Outcome, Attempted> {
        self.cache.profile.conservative = conservative;
        self.speculate(0, facts).map(|speculated| speculated.outcome)
    }

    /// For a launch that is expected to need a reporting tier: whether [`Self::run_deferring`] is right, and may pay.
    pub(super) fn may_defer(&mut self) -> Result<bool, LaunchError> {
        let context @ LaunchContext { launch, bindings, overrides, .. } = self.context;
        let may_speculate = overrides.tier.is_none_or(|tier| tier == Tier::Speculative)
            && !launch.options.exact_footprint
            && self.lockstep == LockstepNeed::None;
        if !may_speculate || self.max_deferred() == 0 {
            return Ok(false);
        }
        let specialisation = self.cache.specialisations.for_launch(context.prepared, launch);
        let prepared = specialisation.kernel.as_ref().unwrap_or(context.prepared);
        let proof = specialisation.speculative.prover.prove(prepared, context);
        if !speculate::groups_are_independent(prepared, bindings, launch, &proof) {
            return Ok(false);
        }
        if overrides.tier.is_some() || !specialisation.speculative.is_empty() {
            return Ok(true);
        }
        // A mistake in the middle is likely to be in most groups, and then the compilation would be wasted.
        let is_widespread = match self.cache.profile.is_mistake_widespread {
            Some(known) => known,
            None => {
                let run = self.start_baseline(context.baseline_variant())?;
                checks::needs_reporting_tier(run, launch.range.central_group(), PROBE_BUDGET)
            }
        };
        Ok(!*self.cache.profile.is_mistake_widespread.insert(is_widespread))
    }

    fn max_deferred(&self) -> usize {
        let groups = self.context.launch.range.groups();
        (if self.context.overrides.tier.is_some() { groups } else { groups / GROUPS_PER_DEFERRED }) as usize
    }

    pub(super) fn run_deferring(&mut self, facts: &TierFacts) -> Result<Result<Outcome, Attempted>, LaunchError> {
        let Ok(Speculated { outcome: speculated, deferred }) = self.speculate(self.max_deferred(), facts) else {
            self.cache.profile.deferred.clear();
            return Ok(Err(Attempted::FailedCheck));
        };
        if deferred.is_empty() {
            self.cache.profile.was_faulty = false;
            return Ok(Ok(speculated));
        }
        let part = Sample { groups: deferred, counts: Vec::new() };
        let mut outcome = self.run_on_cpu(Some(Attempted::FailedCheck), Some(&part))?;
        outcome.deferred_groups = part.groups.len();
        let profile = &mut self.cache.profile;
        profile.was_faulty = outcome.needed_reporting_tier();
        // Groups that change from launch to launch must not pile up.
        let is_steady = profile.deferred.is_empty() || profile.deferred == part.groups;
        profile.deferred = if is_steady && profile.was_faulty { part.groups } else { Vec::new() };
        if outcome.end == End::Completed {
            outcome.end = speculated.end;
            outcome.findings.extend(speculated.findings);
        }
        Ok(Ok(outcome))
    }

    /// After a deopt for a possible race or uninitialised bits, it tries again while there is a more precise check.
    fn speculate(&mut self, max_deferred: usize, facts: &TierFacts) -> Result<Speculated, Attempted> {
        let mut result = self.speculate_once(max_deferred, facts);
        while let Err(Deopt { refinement: Some(precision), .. }) = result {
            self.cache.precision = precision;
            result = self.speculate_once(max_deferred, facts);
        }
        result.map_err(|Deopt { group, failure, .. }| {
            failure.iter().for_each(|error| self.note_fallback(error));
            Attempted::Speculative { group, failed: failure.is_some() }
        })
    }

    fn speculate_once(&mut self, max_deferred: usize, facts: &TierFacts) -> Result<Speculated, Deopt> {
        // This code has no steps, so it must look for the conflicts that would need them.
        let checked = (self.lockstep != LockstepNeed::None).then(|| lockstep::with_race_check(self.context.launch));
        let launch = checked.as_ref().unwrap_or(self.context.launch);
        let context @ LaunchContext { info, bindings, overrides, .. } = LaunchContext { launch, ..self.context };
        let KernelCache { specialisations, profile, precision, .. } = self.cache;
        if context.may_read_stale_pixels() {
            crate::trace::record(Tier::Speculative, "undone");
            return Err(Deopt::default());
        }
        let specialisation = specialisations.for_launch(context.prepared, launch);
        let prepared = specialisation.kernel.as_ref().unwrap_or(context.prepared);
        let cache = &mut specialisation.speculative;
        let proof = cache.prover.prove(prepared, context);
        let conservative = profile.conservative;
        let precision = Precision {
            follows_uninit: precision.follows_uninit
                || conservative
                || prepared.is_esimd
                || prepared.usage.stores_spare_lanes,
            compares_stores: precision.compares_stores && !launch.options.strict,
            ..*precision
        };
        let (amplified, patterns) = cache.prover.amplify(prepared, context, precision);
        // A deferred group needs the shadow that the others have left.
        let outputs =
            if conservative || max_deferred > 0 { Outputs::default() } else { Outputs::find(context, &cache.prover) };
        let amplified = Amplified { written_whole: outputs.written_whole.clone(), ..amplified };
        let saved_per_item = profile.saved_per_item;
        let omits_checks = should_omit_checks(profile, facts);
        let strategy = Strategy { conservative, precision, max_deferred, amplified, omits_checks, saved_per_item };
        let plan = Plan::new(prepared, bindings, launch, &proof, strategy).ok_or_else(Deopt::default)?;
        // Only scalar code makes the atomics of several work-items in the order that baseline code does.
        let lanes = match precision.exact_in_global && conservative {
            true => Lanes::SCALAR,
            false => speculate::lanes_for(info, prepared, &launch.range, &proof, conservative, overrides.lanes),
        };
        let wanted = Variant {
            tier: Tier::Speculative,
            tracking: plan.tracking.clone(),
            lanes,
            conservative,
            follows_uninit: precision.follows_uninit,
            compares_stores: precision.compares_stores,
            announces_order: precision.exact_in_global,
            ..context.baseline_variant()
        };
        let code = cache.code::<SpeculativeMonitor>(prepared, wanted, &proof, profile, launch.sink)?;
        let run = context.start_run(prepared, code);
        let items = launch.range.items();
        let suspects = &profile.deferred[..profile.deferred.partition_point(|&group| group < launch.range.groups())];
        let result = speculate::run(run, &plan, profile.speculative_time(items), suspects);
        let spent = run.watchdog.started.elapsed();
        profile.saved_per_item = saved_per_item.max(plan.saved_sparsely_per_item());
        if plan.strategy.amplified.has_passed() {
            profile.amplified_time += spent;
        }
        match result {
            Ok(_) => profile.ran_speculative(spent, items),
            Err(Deopt { refinement: Some(_), .. }) => {}
            Err(_) => profile.deoptimised(),
        }
        let has_passed = result.as_ref().is_ok_and(|run| run.deferred.is_empty() && run.outcome.end == End::Completed);
        if has_passed {
            cache.prover.amplifier.record(patterns);
            outputs.finish(&mut cache.prover);
        }
        result
    }
}
