//! The way of one launch through the tiers.

use std::time::Duration;

use clsan_diagnostic::Group;
use clsan_diagnostic::internal::InternalError;
use clsan_passes::{Tier, Variant};

use super::LinkedKernel;
use super::state::State;
use super::tiers::{
    TierOverrides, {self},
};
use crate::checks::{
    TooSlow, {self},
};
use crate::code::Code;
use crate::error::LaunchError;
use crate::exec::{Bindings, RunContext, Watchdog};
use crate::speculate::{
    Deopt, {self},
};
use crate::{Launch, Outcome};

pub struct LaunchDriver<'a> {
    pub kernel: &'a LinkedKernel,
    pub prepared: &'a clsan_passes::PreparedKernel,
    pub launch: &'a Launch<'a>,
    pub bindings: Bindings,
    pub overrides: TierOverrides,
    pub state: &'a mut State,
    pub notices: Vec<String>,
}

impl<'a> LaunchDriver<'a> {
    pub fn new(
        kernel: &'a LinkedKernel,
        prepared: &'a clsan_passes::PreparedKernel,
        launch: &'a Launch,
        overrides: TierOverrides,
        state: &'a mut State,
    ) -> Result<Self, LaunchError> {
        let bindings = Bindings::new(&kernel.linked, prepared, launch);
        let bindings = bindings.ok_or_else(|| LaunchError::Resource("there is no memory for its arguments".into()))?;
        Ok(Self { kernel, prepared, launch, bindings, overrides, state, notices: Vec::new() })
    }

    pub fn on_cpu(&mut self) -> Result<Outcome, LaunchError> {
        let may_be_fast = !self.launch.options.exact_footprint
            && self
                .overrides
                .tier
                .map_or_else(|| self.state.experience.may_try_fast(), |tier| tier == Tier::Speculative);
        if may_be_fast && let Some(outcome) = self.try_to_hurry()? {
            return Ok(outcome);
        }
        self.with_findings()
    }

    /// `None` when the launch needs code that makes findings.
    fn try_to_hurry(&mut self) -> Result<Option<Outcome>, LaunchError> {
        let is_forced = self.overrides.tier.is_some();
        let has_code = self.state.specialisations.has_fast_code();
        if let Some(budget) = self.budget(Tier::Speculative).filter(|_| !is_forced && !has_code) {
            match self.carefully(budget)? {
                Ok(outcome) => return Ok(Some(outcome)),
                Err(too_slow) if too_slow.needs_care => return Ok(None),
                Err(_) => {}
            }
        }
        let doubt = match self.quickly() {
            Ok(outcome) => return Ok(Some(outcome)),
            Err(doubt) => doubt,
        };
        if doubt.failure.is_some() || self.state.experience.is_wary || self.state.experience.was_faulty && !is_forced {
            return Ok(None);
        }
        // Careful code mostly finds the cause of a doubt soon. If not, there may have been none.
        let patience = if is_forced { Duration::ZERO } else { tiers::compile_time(self.prepared, Tier::Speculative) };
        match self.carefully(patience)? {
            Ok(outcome) => {
                self.state.experience.is_wary = outcome.findings.is_empty();
                return Ok(Some(outcome));
            }
            Err(too_slow) if too_slow.needs_care => return Ok(None),
            Err(_) => {}
        }
        if let Some(group) = doubt.group
            && checks::needs_care(self.careful_attempt(self.careful_variant())?, group, patience)
        {
            return Ok(None);
        }
        self.state.experience.is_wary = true;
        Ok(self.quickly().ok())
    }

    pub fn with_findings(&mut self) -> Result<Outcome, LaunchError> {
        match self.overrides.tier {
            Some(Tier::Baseline | Tier::Speculative) => return self.carefully_to_the_end(),
            None if self.state.brisk.is_empty() => {
                if let Some(budget) = self.budget(Tier::Optimised)
                    && let Ok(outcome) = self.carefully(budget)?
                {
                    return Ok(outcome);
                }
            }
            _ => {}
        }
        self.briskly()
    }

    /// How long the launch may run carefully before code of this tier is the better choice.
    fn budget(&self, tier: Tier) -> Option<Duration> {
        self.state.experience.budget(tiers::compile_time(self.prepared, tier), self.launch.range.items())
    }

    pub fn careful_variant(&self) -> Variant {
        let has = |group| self.launch.options.checks.has(group);
        Variant::baseline(has(Group::Races), has(Group::Uninit), has(Group::Arithmetic))
    }

    pub fn careful_attempt(&mut self, variant: Variant) -> Result<RunContext<'_>, LaunchError> {
        let &mut Self { kernel, prepared, launch, ref bindings, .. } = self;
        let code = match self.state.careful.take().filter(|code| code.variant == variant) {
            Some(code) => code,
            None => Code::new(prepared, variant, launch.sink)?,
        };
        let code = self.state.careful.insert(code);
        let watchdog = Watchdog::start(launch.options.timeout);
        Ok(RunContext {
            info: kernel.info(),
            module: &kernel.linked.module,
            variables: &kernel.linked.variables,
            prepared,
            launch,
            bindings,
            code,
            watchdog,
        })
    }

    fn carefully(&mut self, budget: Duration) -> Result<Result<Outcome, TooSlow>, LaunchError> {
        let run = self.careful_attempt(self.careful_variant())?;
        let outcome = checks::run_within(run, budget).map(|judged| judged.outcome);
        let spent = run.watchdog.started.elapsed();
        let experience = &mut self.state.experience;
        let needed = outcome.as_ref().err().map_or(spent, |too_slow| too_slow.expected);
        experience.ran_carefully(spent, needed, self.launch.range.items());
        experience.was_faulty = outcome.as_ref().is_ok_and(|outcome| !outcome.findings.is_empty());
        Ok(outcome)
    }

    fn carefully_to_the_end(&mut self) -> Result<Outcome, LaunchError> {
        Ok(checks::run(self.careful_attempt(self.careful_variant())?, None).outcome)
    }

    /// An optimised tier has failed. A slower one finds the same, so the user only hears of it in the summary.
    fn note_fallback(&mut self, error: &dyn std::fmt::Display) {
        let name = &self.kernel.info().name;
        self.notices.push(format!("kernel `{name}` ran in slower code, with all its checks, since clsan failed to optimise it; please report this: {error}"));
    }

    fn briskly(&mut self) -> Result<Outcome, LaunchError> {
        let wanted =
            Variant { tier: Tier::Optimised, tracking: checks::tracking(&self.bindings), ..self.careful_variant() };
        let &mut Self { kernel, prepared, launch, ref bindings, overrides, .. } = self;
        let State { brisk, experience, .. } = &mut *self.state;
        let proof = brisk.prover.prove(prepared, bindings, launch, overrides);
        let code = match brisk.code(prepared, wanted, &proof, experience, launch.sink) {
            Ok(code) => code,
            Err(error) => {
                self.note_fallback(&error);
                return self.carefully_to_the_end();
            }
        };
        let watchdog = Watchdog::start(launch.options.timeout);
        let outcome = checks::run(
            RunContext {
                info: kernel.info(),
                module: &kernel.linked.module,
                variables: &kernel.linked.variables,
                prepared,
                launch,
                bindings,
                code,
                watchdog,
            },
            None,
        )
        .outcome;
        experience.was_faulty = !outcome.findings.is_empty();
        Ok(outcome)
    }

    fn quickly(&mut self) -> Result<Outcome, Deopt> {
        self.try_fast_code().inspect_err(|doubt| doubt.failure.iter().for_each(|error| self.note_fallback(error)))
    }

    fn try_fast_code(&mut self) -> Result<Outcome, Deopt> {
        let base = self.careful_variant();
        let &mut Self { kernel, launch, ref bindings, overrides, .. } = self;
        let State { specialisations, experience, .. } = &mut *self.state;
        let special = specialisations.for_launch(self.prepared, launch);
        let prepared = special.kernel.as_ref().unwrap_or(self.prepared);
        let proof = special.fast.prover.prove(prepared, bindings, launch, overrides);
        let Some(plan) = speculate::Plan::new(prepared, bindings, launch, &proof, experience.is_wary) else {
            return Err(Deopt { group: None, failure: None });
        };
        let lanes = speculate::lanes_for(kernel, prepared, &launch.range, &proof, experience.is_wary, overrides.lanes);
        let wanted = Variant { tier: Tier::Speculative, tracking: plan.tracking.clone(), lanes, ..base };
        let code = special.fast.code(prepared, wanted, &proof, experience, launch.sink);
        let code = code.map_err(|error| Deopt { group: None, failure: Some(InternalError(error.to_string())) })?;
        let watchdog = Watchdog::start(launch.options.timeout);
        let items = launch.range.items();
        let run = RunContext {
            info: kernel.info(),
            module: &kernel.linked.module,
            variables: &kernel.linked.variables,
            prepared,
            launch,
            bindings,
            code,
            watchdog,
        };
        let outcome = speculate::run(run, &plan, experience.expected_fast(items));
        match outcome {
            Ok(_) => experience.ran_fast(watchdog.started.elapsed(), items),
            Err(_) => experience.doubted(),
        }
        outcome.map(|outcome| Outcome { was_speculative: true, ..outcome })
    }
}
