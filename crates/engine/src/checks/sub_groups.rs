//! What the checks must know of sub-groups that take turns, or meet in part.

use clsan_ir::memory_model::{ACQUIRE, RELEASE, SCOPE_WORK_GROUP};

use super::ReportingMonitor;
use crate::races::{Atomic, MemorySpace};

impl ReportingMonitor<'_> {
    /// Starts the count of a loop's identical rounds afresh.
    pub fn forget_spin(&mut self) {
        self.spin = Default::default();
    }

    /// Orders the accesses of just these work-items, as if each released one new atomic and then acquired it.
    pub fn partial_barrier(&mut self, items: &[usize]) {
        let Some(races) = &mut self.races else { return };
        let order = &mut races.history.order;
        // No memory has such an address, and each release starts a new round.
        let atomic = (!u64::from(order.round()), MemorySpace::Local);
        for step in [RELEASE, ACQUIRE] {
            let does = Atomic { reads: step == ACQUIRE, writes: step == RELEASE, is_opencl1: false };
            items.iter().for_each(|&item| order.atomic(item as u32, atomic, (step, SCOPE_WORK_GROUP), does));
        }
    }
}
