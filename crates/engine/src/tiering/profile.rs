//! What a kernel's launches have shown so far, and the estimates made from it.

use std::time::Duration;

use super::TierFacts;

/// A guess at how many times longer baseline code takes than speculative code.
const SLOWDOWN: f64 = 50.0;
/// The same for optimised code.
const OPTIMISED_SLOWDOWN: u32 = 10;
/// Speculative code is tried again within this many launches.
const MAX_BACKOFF: u32 = 64;
/// A launch's first moments are spent on page faults, and say little about the rest.
const WARM_UP: Duration = Duration::from_millis(2);

#[derive(Clone, Default)]
pub struct Profile {
    /// Time spent in baseline code since optimised or speculative code was last compiled.
    pub(super) baseline_time: Duration,
    /// The seconds that a work-item took in speculative code, or is expected to.
    pub(super) speculative_item_seconds: Option<f64>,
    /// How many deopts came in a row.
    pub(super) deopts: u32,
    /// How many launches to run before speculating again. It doubles with each deopt in a row.
    pub(super) backoff: u32,
    /// There was a spurious deopt, so speculative code should assume less.
    pub conservative: bool,
    /// The most bytes that a work-item has put in the undo log of a buffer that was not saved beforehand.
    pub saved_per_item: u64,
    /// Time spent in speculative code with checks that an earlier launch had made needless.
    pub amplified_time: Duration,
    /// Whether the central group had a mistake too, when a launch first had one.
    pub is_mistake_widespread: Option<bool>,
    /// Optimised code has run on several threads, and was undone since they touched the same bytes.
    pub groups_have_conflicted: bool,
    /// The groups that the last launch deferred, in order.
    pub deferred: Vec<u64>,
    /// The last launch in a reporting tier had a finding or printed, so a deopt is unlikely to be spurious.
    pub was_faulty: bool,
}

impl Profile {
    /// How long a launch may run in baseline code, or `None` when it should be optimised from the start.
    pub(super) fn time_budget(&self, compile_time: Duration, facts: &TierFacts) -> Option<Duration> {
        let item = self.speculative_item_seconds.map_or(facts.least_baseline_seconds(), |item| item * SLOWDOWN);
        compile_time.checked_sub(self.baseline_time).filter(|budget| item * (facts.items as f64) < budget.as_secs_f64())
    }

    /// How long a launch is expected to take in speculative code.
    pub fn speculative_time(&self, items: u64) -> Duration {
        self.speculative_item_seconds.map_or(Duration::MAX, |item| saturating_seconds(item * items as f64))
    }

    /// The same in optimised code.
    pub fn optimised_time(&self, items: u64) -> Duration {
        self.speculative_time(items).saturating_mul(OPTIMISED_SLOWDOWN)
    }

    /// Call for each launch that only the backoff could keep from speculating.
    pub fn count_launch(&mut self) {
        self.backoff = self.backoff.saturating_sub(1);
    }

    /// `needed` is what the whole launch took or would have taken.
    pub fn ran_baseline(&mut self, spent: Duration, needed: Duration, items: u64) {
        self.baseline_time += spent;
        self.speculative_item_seconds = Some(needed.as_secs_f64() / items as f64 / SLOWDOWN);
    }

    pub fn compiled(&mut self) {
        self.baseline_time = Duration::ZERO;
    }

    pub fn ran_speculative(&mut self, spent: Duration, items: u64) {
        self.speculative_item_seconds = Some(spent.as_secs_f64() / items as f64);
        self.deopts = 0;
    }

    pub fn deoptimised(&mut self) {
        self.backoff = (1 << self.deopts.min(MAX_BACKOFF.ilog2())) - 1;
        self.deopts += 1;
    }
}

/// The projected time of a whole run, if what is left of it exceeds the budget or the budget is spent. `progress` is
/// the fraction that is done.
pub fn projected_overrun(time_budget: Duration, elapsed: Duration, progress: f64) -> Option<Duration> {
    let projected = saturating_seconds(elapsed.as_secs_f64() / progress);
    (elapsed > WARM_UP && projected.saturating_sub(elapsed) > time_budget || elapsed > time_budget).then_some(projected)
}

fn saturating_seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}
