//! How finely speculative code checks. It starts with the cheapest tests, and a deopt may show the need for a finer one.

use clsan_passes::Usage;

use crate::api::RunOptions;
use crate::races::AccessKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Precision {
    /// Loads of uninitialised bits are accepted, and only their uses abort.
    pub follows_uninit: bool,
    /// Racing stores of one value are accepted.
    pub compares_stores: bool,
    /// Memory that is only written has cells too, so a work-item may overwrite its own stores.
    pub knows_writers: bool,
    /// Local memory has the exact detector, which knows the barriers of sub-groups.
    pub exact_in_local: bool,
    /// Global memory has the exact detector, which knows release and acquire. Groups take turns with it.
    pub exact_in_global: bool,
}

/// Where a check has found that an access may race.
#[derive(Clone, Copy)]
pub enum PossibleRace {
    Local(AccessKind),
    Global(AccessKind),
    /// In global memory that is only written, where the check does not know who has written.
    RepeatedWrite,
}

impl Precision {
    /// A finer one under which the access could pass, if there is any.
    pub fn refined(self, usage: &Usage, options: &RunOptions, race: PossibleRace) -> Option<Self> {
        use PossibleRace::{Global, Local, RepeatedWrite};
        let may_be_exact = !usage.copies_asynchronously && !usage.writes_images;
        let comparing = (!options.strict && !self.compares_stores).then_some(Self { compares_stores: true, ..self });
        match race {
            Local(_) if may_be_exact && usage.has_sub_group_sync && !usage.synchronizes => {
                (!self.exact_in_local).then_some(Self { exact_in_local: true, ..self })
            }
            // Under lockstep, a conflict is also what sends a lock to code with steps, where it may hang.
            Global(_) if may_be_exact && usage.synchronizes && !options.lockstep => {
                (!self.exact_in_global).then_some(Self { exact_in_global: true, ..self })
            }
            RepeatedWrite => comparing.or((!self.knows_writers).then_some(Self { knows_writers: true, ..self })),
            Local(AccessKind::WRITE) | Global(AccessKind::WRITE) => comparing,
            Local(_) | Global(_) => None,
        }
    }

    /// The same for a load of uninitialised bits.
    pub fn following_uninit(self) -> Option<Self> {
        (!self.follows_uninit).then_some(Self { follows_uninit: true, ..self })
    }
}
