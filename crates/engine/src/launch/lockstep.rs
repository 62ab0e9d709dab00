//! Decides which of a launch's accesses must run in lockstep, and so which tiers can run it.

use clsan_diagnostic::Group;
use clsan_passes::lockstep::{SiteSet, conflicting_sites, observed_atomics, polled_reads};

use super::LaunchContext;
use super::prover::Prover;
use crate::api::{Launch, RunOptions};
use crate::tiering::TierOverrides;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockstepNeed {
    /// The launch is proved to give the same result without it.
    None,
    /// Speculative code, which has no steps, gives the same result if its race check passes.
    IfConflicting,
    /// Only code with steps can run the launch.
    Certain,
}

#[derive(Default)]
pub struct LockstepCache {
    prover: Prover,
    atomics: Option<SiteSet>,
    polled: Option<SiteSet>,
    /// The accesses that any launch so far has needed steps for. It only grows, so that code is seldom compiled again.
    pub stepped: SiteSet,
    /// Whether a launch has had a conflict that only lockstep ordered.
    pub was_relied_on: bool,
}

impl LockstepCache {
    /// Call before each launch. The answer depends on no check or override, since the result must not.
    pub fn prepare(&mut self, context: LaunchContext) -> LockstepNeed {
        if !context.launch.options.lockstep || context.info.sub_groups().size() == 1 {
            return LockstepNeed::None;
        }
        let mut launch = with_race_check(context.launch);
        launch.options.strict = false;
        let overrides = TierOverrides { proofs: true, ..context.overrides };
        let proof = self.prover.prove(context.prepared, LaunchContext { launch: &launch, overrides, ..context });
        let conflicting = conflicting_sites(&proof);
        let atomics = self.atomics.get_or_insert_with(|| observed_atomics(context.prepared));
        self.stepped.extend(conflicting.iter().chain(&*atomics));
        let may_wait = !self.polled.get_or_insert_with(|| polled_reads(context.prepared)).is_disjoint(&conflicting);
        match (atomics.is_empty(), conflicting.is_empty()) {
            (true, true) => LockstepNeed::None,
            (true, false) if !self.was_relied_on && !may_wait => LockstepNeed::IfConflicting,
            _ => LockstepNeed::Certain,
        }
    }
}

pub fn with_race_check<'a>(launch: &Launch<'a>) -> Launch<'a> {
    let options = RunOptions { checks: launch.options.checks.with(Group::Races), ..launch.options };
    Launch { options, enqueued: launch.enqueued.clone(), ..*launch }
}
