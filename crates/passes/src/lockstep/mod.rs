//! Makes the work-items of a sub-group run in lockstep, as those of a GPU's warp do.
//!
//! A *step* is a sync point for the active work-items of a sub-group. One stands before each access whose order among
//! work-items can matter, and where paths that have steps meet again. [`crate::lower`] ranks the steps in the order of
//! the code, and the engine always passes the lowest that a work-item waits at. So a sub-group reconverges as early as
//! it can, and all of it has made one access before any of it makes the next.
//!
//! The race detector relies on this: such an access is in the block of the last step, with no sync point between, so
//! all the work-items that have passed that step make it.

mod copies;
mod helpers;
mod sites;
mod steps;
mod updates;

use clsan_ir::{Inst, Op, SiteId, SyncOp};
pub use helpers::inline_helpers;
use rustc_hash::FxHashSet;
pub use sites::{conflicting_sites, observed_atomics, polled_reads};

use crate::{Code, PreparedKernel};

pub type SiteSet = FxHashSet<SiteId>;

pub fn is_step(inst: &Inst) -> bool {
    inst.op == Op::Sync(SyncOp::Step)
}

/// Orders the accesses at these sites. A helper may get steps too, until [`inline_helpers`].
pub fn add_steps(code: &mut Code, kernel: &PreparedKernel, stepped: &SiteSet) {
    if stepped.is_empty() {
        return;
    }
    let callees = helpers::classify(code, stepped);
    let mut next = callees.iter();
    code.rewrite(|function, sites, _| {
        if next.next().is_none_or(|&callee| callee == helpers::Callee::HasSteps) {
            copies::split(function, sites, stepped);
            updates::mark(function, sites, stepped);
            steps::insert(function, &steps::Plan { sites, stepped, callees: &callees, usage: &kernel.usage });
        }
    });
}
