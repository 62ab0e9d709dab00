//! Chooses the tier for each run of a launch. The choice changes how long a launch takes, never what it finds.
//!
//! This is the ski rental problem: a kernel runs in baseline code until that has cost as much as optimising it would,
//! which is at most twice the cost of the best choice in hindsight. A run that exceeds its time budget is undone.
//!
//! A deopt is either real, and the launch needs a reporting tier, or spurious. Baseline code is given a short time to
//! find a mistake. If it finds none, speculative code is compiled once more with fewer assumptions.
//!
//! After a real one, speculative code may still run all groups but those that need the reporting tier. It does so only
//! once a finding is known, since the findings in those groups come last, and a kill would lose them.
//!
//! [`next_step`] is pure: it reads no clock, and gets times from the [`Profile`].

mod profile;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;
use std::time::Duration;

use clsan_diagnostic::Slowdown;
use clsan_passes::Tier;
pub use profile::{Profile, projected_overrun};

/// How much more code a kernel has in the optimised tier than in the speculative one.
const OPTIMISED_GROWTH: f64 = 2.0;

/// Forced choices, for tests and for work on clsan. They must not change what a launch does or finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TierOverrides {
    pub tier: Option<Tier>,
    pub proofs: bool,
    /// The vector width of speculative code, whether it pays or not.
    pub lanes: Option<usize>,
}

impl TierOverrides {
    pub fn from_env() -> Self {
        static OVERRIDES: OnceLock<TierOverrides> = OnceLock::new();
        let named = |variable| std::env::var(variable).unwrap_or_default();
        *OVERRIDES.get_or_init(|| Self {
            tier: (Tier::ALL.into_iter().find(|tier| named("CLSAN_TIER") == tier.name()))
                .or(crate::debugger::is_attached().then_some(Tier::Baseline)),
            proofs: named("CLSAN_PROOFS") != "off",
            lanes: named("CLSAN_LANES").parse().ok().filter(|lanes| [1, 4, 8, 16].contains(lanes)),
        })
    }
}

/// What the choice depends on, of one launch and its kernel.
#[derive(Clone, Copy, Default)]
pub struct TierFacts {
    pub items: u64,
    pub instructions: f64,
    pub is_esimd: bool,
    pub forced: Option<Tier>,
    /// Only the reporting tiers run sub-groups in lockstep.
    pub needs_lockstep: bool,
    /// The launch is expected to need a reporting tier, but its groups need not all run in the same tier.
    pub may_defer: bool,
    pub has_speculative_code: bool,
    pub has_optimised_code: bool,
    /// An earlier process has optimised the kernel, so its machine code is likely to be in the cache.
    pub was_compiled_before: bool,
}

impl TierFacts {
    /// The least that a work-item takes in baseline code. An ESIMD kernel is long for its many lanes, which all run.
    fn least_baseline_seconds(&self) -> f64 {
        50e-9 + if self.is_esimd { self.instructions * 10e-9 } else { 0.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Runs to the end, however long that takes.
    Baseline,
    /// Runs baseline code, and undoes it if it exceeds this time budget.
    TimedBaseline(Duration, Trial),
    /// Runs only this group in baseline code, for at most so long, and undoes it.
    ProbeGroup(u64, Duration),
    /// Runs optimised code to the end.
    Optimised,
    /// Runs speculative code to the end, or to a deopt.
    Speculative { conservative: bool },
    /// Runs speculative code, and then the groups that have aborted in a reporting tier.
    Deferring,
}

/// Why baseline code is tried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trial {
    BeforeSpeculative,
    BeforeOptimised,
    /// To find the cause of a deopt, which happened in this group if that is known.
    AfterDeopt(Option<u64>),
}

/// A step that did not finish the launch.
#[derive(Clone, Copy, Debug)]
pub enum Attempted {
    /// The time budget was exceeded.
    TimedBaseline { trial: Trial, needs_reporting_tier: bool },
    /// The group was run and undone.
    ProbeGroup { needs_reporting_tier: bool },
    /// The optimised code failed to compile.
    Optimised,
    /// With `failed`, the cause was a failure of clsan.
    Speculative { group: Option<u64>, failed: bool },
    /// What is left needs a reporting tier: a check failed on a vendor's device, or in groups that were deferred or
    /// were too many for that.
    FailedCheck,
}

impl Attempted {
    /// Whether a trial has just shown that speculative code cannot run the whole launch.
    pub fn has_found_first_mistake(self) -> bool {
        match self {
            Self::TimedBaseline { trial, needs_reporting_tier } => {
                needs_reporting_tier && trial != Trial::BeforeOptimised
            }
            Self::ProbeGroup { needs_reporting_tier } => needs_reporting_tier,
            _ => false,
        }
    }
}

/// What to do first, or after `last`.
pub fn next_step(profile: &Profile, facts: &TierFacts, last: Option<Attempted>) -> Step {
    let is_forced = facts.forced.is_some();
    let may_speculate =
        !facts.needs_lockstep && facts.forced.map_or(profile.backoff == 0, |tier| tier == Tier::Speculative);
    let speculative =
        if facts.may_defer { Step::Deferring } else { Step::Speculative { conservative: profile.conservative } };
    let trial_before = |tier, has_code: bool, trial| {
        let time_budget = profile.time_budget(compile_time(facts, tier), facts);
        time_budget.filter(|_| !is_forced && !has_code).map(|time_budget| Step::TimedBaseline(time_budget, trial))
    };
    let reporting = || match facts.forced {
        Some(Tier::Baseline | Tier::Speculative) => Step::Baseline,
        _ => trial_before(Tier::Optimised, facts.has_optimised_code, Trial::BeforeOptimised).unwrap_or(Step::Optimised),
    };
    let after_finding = || if facts.may_defer { Step::Deferring } else { reporting() };
    let deopt_budget = || if is_forced { Duration::ZERO } else { compile_time(facts, Tier::Speculative) };
    match last {
        None if may_speculate => {
            trial_before(Tier::Speculative, facts.has_speculative_code, Trial::BeforeSpeculative).unwrap_or(speculative)
        }
        None | Some(Attempted::FailedCheck) => reporting(),
        Some(Attempted::TimedBaseline { trial, needs_reporting_tier }) => match trial {
            Trial::BeforeOptimised => Step::Optimised,
            _ if needs_reporting_tier => after_finding(),
            Trial::BeforeSpeculative => speculative,
            Trial::AfterDeopt(Some(group)) => Step::ProbeGroup(group, deopt_budget()),
            Trial::AfterDeopt(None) => Step::Speculative { conservative: true },
        },
        Some(Attempted::ProbeGroup { needs_reporting_tier: true }) => after_finding(),
        Some(Attempted::ProbeGroup { needs_reporting_tier: false }) => Step::Speculative { conservative: true },
        Some(Attempted::Speculative { failed, .. })
            if failed || profile.conservative || profile.was_faulty && !is_forced =>
        {
            reporting()
        }
        Some(Attempted::Speculative { group, .. }) => Step::TimedBaseline(deopt_budget(), Trial::AfterDeopt(group)),
        Some(Attempted::Optimised) => Step::Baseline,
    }
}

/// Why a launch ended in this step and not in speculative code. `None` if it did, or was too short to need that.
pub fn slowdown(step: Step, facts: &TierFacts, has_findings: bool) -> Option<Slowdown> {
    match step {
        Step::Speculative { .. } | Step::Deferring | Step::TimedBaseline(_, Trial::BeforeSpeculative) => None,
        _ if matches!(facts.forced, Some(Tier::Baseline | Tier::Optimised)) => Some(Slowdown::Debugger),
        _ if has_findings => Some(Slowdown::Findings),
        _ => Some(Slowdown::Deoptimised),
    }
}

/// Whether checks have been needless for so long that code without them should be compiled. Even one that is turned
/// off costs a test, and makes the launch keep an undo log.
pub fn should_omit_checks(profile: &Profile, facts: &TierFacts) -> bool {
    facts.forced.is_some() || profile.amplified_time > compile_time(facts, Tier::Speculative)
}

/// An estimate of how long it takes to get optimised code for the kernel with its checks.
fn compile_time(facts: &TierFacts, tier: Tier) -> Duration {
    let size = facts.instructions * if tier == Tier::Optimised { OPTIMISED_GROWTH } else { 1.0 };
    let passes = 0.001 + size * 5e-6;
    Duration::from_secs_f64(if facts.was_compiled_before { passes } else { 0.012 + size * 1e-4 + size * size * 1e-8 })
}
