//! How finely speculative code checks for races. It starts with the cheapest test, and a deopt may show the need for a
//! finer one.

use clsan_passes::Usage;

use crate::api::RunOptions;
use crate::races::AccessKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Precision {
    /// Racing stores of one value are accepted.
    pub compares_stores: bool,
    /// Local memory has the exact detector, which knows the barriers of sub-groups.
    pub exact_in_local: bool,
    /// Global memory has the exact detector, which knows release and acquire. It needs the groups in order, on one
    /// thread.
    pub exact_in_global: bool,
}

/// Where a check has found that an access may race.
#[derive(Clone, Copy)]
pub enum PossibleRace {
    Local(AccessKind),
    Global(AccessKind),
    /// In global memory that is only written, where even one work-item's second write aborts.
    RepeatedWrite,
}

impl Precision {
    /// A finer one under which the access could pass, if there is any.
    pub fn refined(self, usage: &Usage, options: &RunOptions, race: PossibleRace) -> Option<Self> {
        use PossibleRace::{Global, Local, RepeatedWrite};
        let may_be_exact = !usage.copies_asynchronously && !usage.writes_images;
        match race {
            Local(_) if may_be_exact && usage.has_sub_group_sync && !usage.synchronizes => {
                (!self.exact_in_local).then_some(Self { exact_in_local: true, ..self })
            }
            // Under lockstep, a conflict is also what sends a lock to code with steps, where it may hang.
            Global(_) if may_be_exact && usage.synchronizes && !options.lockstep => {
                (!self.exact_in_global).then_some(Self { exact_in_global: true, ..self })
            }
            Local(AccessKind::WRITE) | Global(AccessKind::WRITE) | RepeatedWrite => {
                (!options.strict && !self.compares_stores).then_some(Self { compares_stores: true, ..self })
            }
            Local(_) | Global(_) => None,
        }
    }
}
