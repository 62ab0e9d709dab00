//! The variables that force a tier, for tests and for work on clsan.

use std::sync::OnceLock;

use clsan_passes::Tier;

/// Choices that must not change what a launch does or finds, which tests verify.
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
