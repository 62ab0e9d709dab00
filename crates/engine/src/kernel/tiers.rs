//! When optimised code is worth its compile time. The choice changes how long a launch takes, never what it finds.
//!
//! A kernel runs carefully until that has cost as much as optimising it would, which is never more than twice the
//! cost of the best choice.

use std::sync::OnceLock;
use std::time::Duration;

use clsan_passes::Tier;

/// A guess at how much longer careful code takes than fast code.
const SLOWDOWN: u32 = 50;
/// The least that a work-item takes in careful code.
const CAREFUL_ITEM: Duration = Duration::from_nanos(50);
/// How much more code a kernel has in the brisk tier than in the fast one.
const BRISK_GROWTH: f64 = 2.0;
/// Fast code is tried again after at most this many careful launches.
const MAX_PAUSE: u32 = 64;

/// Overrides for choices that must not change what a launch does or finds. Tests hold them to that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TierOverrides {
    pub tier: Option<Tier>,
    pub proofs: bool,
    /// The lanes of fast code, whether they pay or not.
    pub lanes: Option<usize>,
}

impl TierOverrides {
    pub fn from_env() -> Self {
        static TUNING: OnceLock<TierOverrides> = OnceLock::new();
        let named = |variable| std::env::var(variable).unwrap_or_default();
        *TUNING.get_or_init(|| Self {
            tier: (Tier::ALL.into_iter().find(|tier| named("CLSAN_TIER") == tier.name()))
                .or(crate::debugger::is_attached().then_some(Tier::Baseline)),
            proofs: named("CLSAN_PROOFS") != "off",
            lanes: named("CLSAN_LANES").parse().ok().filter(|lanes| [1, 4, 8, 16].contains(lanes)),
        })
    }
}

/// What a kernel's launches so far have shown.
#[derive(Default)]
pub struct Profile {
    /// Time spent in careful code since optimised code was last compiled.
    rent: Duration,
    /// The seconds that a work-item took in fast code, or is expected to.
    fast_item: Option<f64>,
    /// Doubts in a row, and careful launches to go before the next try.
    doubts: u32,
    pause: u32,
    /// Fast code has doubted without cause, so it should take less for granted.
    pub is_wary: bool,
    /// The last launch that was judged in full had a finding, so a doubt is likely to have a cause.
    pub was_faulty: bool,
}

/// How long LLVM may take to optimise a kernel with its checks.
pub fn compile_time(kernel: &clsan_passes::PreparedKernel, tier: Tier) -> Duration {
    let size = kernel.usage.instructions as f64 * if tier == Tier::Optimised { BRISK_GROWTH } else { 1.0 };
    Duration::from_secs_f64(0.012 + size * 1e-4 + size * size * 1e-8)
}

impl Profile {
    pub fn may_try_fast(&mut self) -> bool {
        let paused = self.pause > 0;
        self.pause -= u32::from(paused);
        !paused
    }

    /// How long a launch may run carefully, or `None` when it should be optimised from the start.
    pub fn budget(&self, compile_time: Duration, items: u64) -> Option<Duration> {
        let least = CAREFUL_ITEM.as_secs_f64() * items as f64;
        let expected = self.fast_item.map_or(least, |item| item * items as f64 * f64::from(SLOWDOWN));
        compile_time.checked_sub(self.rent).filter(|budget| expected < budget.as_secs_f64())
    }

    pub fn expected_fast(&self, items: u64) -> Duration {
        let seconds = self.fast_item.map(|item| item * items as f64);
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::MAX)
    }

    pub fn ran_carefully(&mut self, spent: Duration, needed: Duration, items: u64) {
        self.rent += spent;
        self.fast_item = Some(needed.as_secs_f64() / items as f64 / f64::from(SLOWDOWN));
    }

    pub fn compiled(&mut self) {
        self.rent = Duration::ZERO;
    }

    pub fn ran_fast(&mut self, spent: Duration, items: u64) {
        (self.fast_item, self.doubts) = (Some(spent.as_secs_f64() / items as f64), 0);
    }

    pub fn doubted(&mut self) {
        self.pause = (1 << self.doubts.min(MAX_PAUSE.ilog2())) - 1;
        self.doubts += 1;
    }
}
