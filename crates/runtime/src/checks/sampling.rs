//! Keeps costly checks to the first rounds of a loop, in which a mistake shows as well as in any.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::StackId;

/// Counts the calls from each place, for one check.
pub struct FirstCalls(Mutex<BTreeMap<StackId, u32>>);

impl FirstCalls {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Counts a call, and says whether it is among the first from its place.
    pub fn admit(&self, call: StackId) -> bool {
        const PER_PLACE: u32 = 16;
        let mut counts = self.0.lock();
        let count = counts.entry(call).or_default();
        *count = count.saturating_add(1);
        *count <= PER_PLACE
    }
}
