//! The ways in which one kernel can be instrumented.

use crate::prove::Proof;
use crate::vectorise::Lanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Asks the executor about every access, explains every mistake and goes on after it.
    Baseline,
    /// Does the same, but is optimised, and asks only about the accesses that are bad or must be seen.
    Optimised,
    /// Checks inline, and gives the launch up at the first doubt.
    Speculative,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Baseline, Self::Optimised, Self::Speculative];

    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Optimised => "optimised",
            Self::Speculative => "speculative",
        }
    }

    pub fn makes_findings(self) -> bool {
        self != Self::Speculative
    }

    pub fn is_optimised(self) -> bool {
        self != Self::Baseline
    }
}

/// What optimised code must be ready to do for an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrackingFlags {
    /// The executor must see every read, or every write, to prepare the memory for it.
    pub reads: bool,
    pub writes: bool,
    /// It must see the accesses that were not proved free of races.
    pub races: bool,
    /// The object may have unwritten bytes. If not, it must get none.
    pub uninit: bool,
}

impl TrackingFlags {
    pub const ALL: Self = Self { reads: true, writes: true, races: true, uninit: true };
}

/// Bounds are always checked, since a stray access would harm the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub tier: Tier,
    pub races: bool,
    pub uninit: bool,
    pub arithmetic: bool,
    /// By object. Objects past its end are watched in full.
    pub tracking: Vec<TrackingFlags>,
    /// What optimised code takes for granted.
    pub proof: Proof,
    pub lanes: Lanes,
}

impl Variant {
    pub fn baseline(races: bool, uninit: bool, arithmetic: bool) -> Self {
        let (tracking, proof) = Default::default();
        Self { tier: Tier::Baseline, races, uninit, arithmetic, tracking, proof, lanes: Lanes::SCALAR }
    }

    /// `object` is `None` when it is known only at run time.
    pub fn tracking(&self, object: Option<u32>) -> TrackingFlags {
        object.and_then(|object| self.tracking.get(object as usize)).copied().unwrap_or(TrackingFlags::ALL)
    }
}
