//! The ways in which one kernel can be instrumented.

use clsan_ir::SiteId;
use rustc_hash::FxHashSet;

use crate::prove::Proof;
use crate::vectorise::Lanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Unoptimised. Calls the engine for every access, which reports each error and goes on.
    Baseline,
    /// Reports the same, but is optimised, and calls the engine only for accesses that are invalid or tracked.
    Optimised,
    /// Checks inline, and deoptimises when a check fails: the launch is undone and run again in a reporting tier.
    Speculative,
}

/// What generated code does when a check fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    /// Calls a hook of the engine, which makes a finding.
    CallRuntime,
    Deoptimise,
    /// Notes the failure for the engine to read after the launch, and goes on. This is for a vendor's device.
    Record,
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

    pub fn on_failure(self) -> OnFailure {
        if self.makes_findings() { OnFailure::CallRuntime } else { OnFailure::Deoptimise }
    }

    pub fn makes_findings(self) -> bool {
        self != Self::Speculative
    }

    pub fn is_optimised(self) -> bool {
        self != Self::Baseline
    }
}

/// The tracking that optimised code is compiled to support for one object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrackingFlags {
    /// The engine must see every read, or every write, to prepare the shadow and the undo log for it.
    pub reads: bool,
    pub writes: bool,
    /// The engine must see the accesses that were not proved race-free.
    pub races: bool,
    /// Those of its stores can go to a store buffer instead.
    pub buffers_stores: bool,
    /// The object may have uninitialised bytes. If not, it has no shadow, and a store of such bytes deoptimises.
    pub uninit: bool,
    /// Every access to it is known to be valid, though that was not proved.
    pub is_in_bounds: bool,
}

impl TrackingFlags {
    pub const ALL: Self =
        Self { reads: true, writes: true, races: true, buffers_stores: false, uninit: true, is_in_bounds: false };
}

/// One way to compile a kernel. Bounds are always checked, since an out-of-bounds access would corrupt the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub tier: Tier,
    pub races: bool,
    pub uninit: bool,
    pub arithmetic: bool,
    /// Whether NaNs and infinities are followed even without fast-math options.
    pub floats: bool,
    /// Speculative code has deoptimised spuriously, so it follows undefined results to their uses.
    pub conservative: bool,
    /// Loaded values carry their shadow. Without this, speculative code deoptimises at a load of uninitialised bits,
    /// which spares most values a shadow.
    pub follows_uninit: bool,
    /// Speculative code has seen two writes to one place, so it tells the engine the values that it stores.
    pub compares_stores: bool,
    /// Speculative code tells the engine of its fences and atomics, as the reporting tiers do.
    pub announces_order: bool,
    /// By object. Objects past its end have [`TrackingFlags::ALL`].
    pub tracking: Vec<TrackingFlags>,
    /// What optimised code assumes.
    pub proof: Proof,
    pub lanes: Lanes,
    /// The accesses that a sub-group makes in lockstep. Speculative code has none.
    pub stepped: FxHashSet<SiteId>,
}

impl Variant {
    pub fn baseline(races: bool, uninit: bool, arithmetic: bool) -> Self {
        let (tracking, proof) = Default::default();
        let (floats, conservative, compares_stores, announces_order) = Default::default();
        Self {
            tier: Tier::Baseline,
            races,
            uninit,
            arithmetic,
            floats,
            conservative,
            follows_uninit: true,
            compares_stores,
            announces_order,
            tracking,
            proof,
            lanes: Lanes::SCALAR,
            stepped: FxHashSet::default(),
        }
    }

    /// `object` is `None` when it is known only at run time.
    pub fn tracking(&self, object: Option<u32>) -> TrackingFlags {
        object.and_then(|object| self.tracking.get(object as usize)).copied().unwrap_or(TrackingFlags::ALL)
    }
}
