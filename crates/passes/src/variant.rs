//! The ways in which one kernel can be instrumented.

use crate::lanes::Lanes;
use crate::prove::Proof;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Asks the executor about every access, explains every mistake and goes on after it.
    Careful,
    /// Does the same, but is optimised, and asks only about the accesses that are bad or must be seen.
    Brisk,
    /// Checks inline, and gives the launch up at the first doubt.
    Fast,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Careful, Self::Brisk, Self::Fast];

    pub fn name(self) -> &'static str {
        match self {
            Self::Careful => "careful",
            Self::Brisk => "brisk",
            Self::Fast => "fast",
        }
    }

    pub fn makes_findings(self) -> bool {
        self != Self::Fast
    }

    pub fn is_optimised(self) -> bool {
        self != Self::Careful
    }
}

/// What optimised code must be ready to do for an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// The executor must see every read, or every write, to prepare the memory for it.
    pub reads: bool,
    pub writes: bool,
    /// It must see the accesses that were not proved free of races.
    pub races: bool,
    /// The object may have unwritten bytes. If not, it must get none.
    pub unwritten: bool,
}

impl Watch {
    pub const ALL: Self = Self { reads: true, writes: true, races: true, unwritten: true };
}

/// Bounds are always checked, since a stray access would harm the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub tier: Tier,
    pub races: bool,
    pub unwritten: bool,
    pub arithmetic: bool,
    /// By object. Objects past its end are watched in full.
    pub watches: Vec<Watch>,
    /// What optimised code takes for granted.
    pub proof: Proof,
    pub lanes: Lanes,
}

impl Variant {
    pub fn careful(races: bool, unwritten: bool, arithmetic: bool) -> Self {
        let (watches, proof) = Default::default();
        Self { tier: Tier::Careful, races, unwritten, arithmetic, watches, proof, lanes: Lanes::SCALAR }
    }

    /// `object` is `None` when it is known only at run time.
    pub fn watch(&self, object: Option<u32>) -> Watch {
        object.and_then(|object| self.watches.get(object as usize)).copied().unwrap_or(Watch::ALL)
    }
}
