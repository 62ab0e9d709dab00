//! The speculative tier: groups run on all cores, and a sign of a mistake hands them back to a reporting tier.
//!
//! It makes no findings, so its checks can be coarse. They may deoptimise a correct group, but miss no mistake that a
//! reporting tier would find. Where groups cannot affect one another, only those that abort are *deferred* to that
//! tier. Otherwise the first abort undoes the launch.

mod exact;
mod lanes;
mod monitor;
mod plan;
mod precision;
mod race_shadows;
mod races;
mod store_buffer;
mod threads;
mod turns;
mod write_only;

use std::time::Duration;

use clsan_codegen::CodegenError;
use clsan_diagnostic::internal::InternalError;
use clsan_passes::Tier;
pub use lanes::lanes_for;
pub use monitor::SpeculativeMonitor;
pub use plan::{Amplified, Plan, Strategy, groups_are_independent};
pub use precision::Precision;
use threads::Pass;

use crate::api::Outcome;
use crate::exec::RunContext;
use crate::trace;

/// Something may be wrong, so the run was undone.
#[derive(Default)]
pub struct Deopt {
    /// The group that aborted, unless the deopt came from comparing the threads.
    pub group: Option<u64>,
    /// The cause was an access that a check with this precision might accept.
    pub refinement: Option<Precision>,
    /// Set when the cause was a bug of clsan's.
    pub failure: Option<InternalError>,
}

impl From<CodegenError> for Deopt {
    fn from(error: CodegenError) -> Self {
        Self { failure: Some(InternalError(error.to_string())), ..Self::default() }
    }
}

pub struct Speculated {
    pub outcome: Outcome,
    /// The groups that a reporting tier must still run, in order.
    pub deferred: Vec<u64>,
}

/// `expected` is how long the launch may take on one thread. `suspects` are groups that are likely to abort, in order.
pub fn run(run: RunContext, plan: &Plan, expected: Duration, suspects: &[u64]) -> Result<Speculated, Deopt> {
    // An undo log cannot take back one group alone, so the others then run twice.
    let needs_undo = plan.has_undo();
    let skips_suspects = needs_undo && suspects.len() <= plan.strategy.max_deferred;
    let mut deferred = if skips_suspects { suspects.to_vec() } else { Vec::new() };
    let mut may_defer = plan.strategy.max_deferred - deferred.len();
    let (halted, footprint) = loop {
        plan.prepare(&run);
        let Pass { aborted, halted, footprint } =
            threads::run(run, plan, expected, &deferred, may_defer).inspect_err(|_| {
                trace::record(Tier::Speculative, "undone");
                plan.undo();
            })?;
        deferred.extend(&aborted);
        deferred.sort_unstable();
        if aborted.is_empty() || !needs_undo {
            break (halted, footprint);
        }
        plan.undo();
        if halted.is_some() {
            break (halted, footprint);
        }
        may_defer = 0;
    };
    plan.compact_shadows(&run);
    if let Some(halt) = halted {
        trace::record(Tier::Speculative, "stopped");
        return Ok(Speculated { outcome: Outcome { was_speculative: true, ..Outcome::stopped(vec![halt]) }, deferred });
    }
    trace::record(Tier::Speculative, if deferred.is_empty() { "completed" } else { "deferred some groups" });
    let was_amplified = plan.strategy.amplified.has_passed();
    let mut outcome = Outcome { was_speculative: deferred.is_empty(), was_amplified, ..Outcome::default() };
    footprint.into_iter().for_each(|footprint| footprint.add_to(&mut outcome));
    Ok(Speculated { outcome, deferred })
}
