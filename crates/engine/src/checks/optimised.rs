//! Tells brisk code which good accesses it must still ask about. It makes the others by itself.

use clsan_ir::abi::tracking;
use clsan_passes::{Tier, TrackingFlags};

use super::ReportingMonitor;
use crate::exec::{Backing, Bindings, BoundObject, Machine};

/// By object. What is written whole, and only read, needs no shadow.
pub fn tracking(bindings: &Bindings) -> Vec<TrackingFlags> {
    let is_written = |target: &BoundObject| match &target.backing {
        Backing::Device(region) => region.allocation.is_all_written(),
        Backing::Value(_) => true,
        _ => false,
    };
    let watch = |target: &BoundObject| TrackingFlags {
        uninit: target.usage.writes || !is_written(target),
        ..TrackingFlags::ALL
    };
    bindings.objects.iter().map(watch).collect()
}

impl ReportingMonitor<'_> {
    #[inline]
    pub fn adopt_new_objects(&mut self, machine: &mut Machine) {
        while self.adopted < machine.objects.bound.len() && self.run.code.variant.tier == Tier::Optimised {
            let reasons = self.reasons_to_watch(self.adopted, machine.target(self.adopted));
            let object = machine.objects.get_mut(self.adopted);
            (object.tracked_reads, object.tracked_writes) = (reasons, reasons);
            self.adopted += 1;
        }
    }

    fn reasons_to_watch(&mut self, object: usize, target: &BoundObject) -> u64 {
        let Self { run, trails, .. } = self;
        let may_conflict = if self.races.is_some() && target.may_race() { tracking::MAY_CONFLICT } else { 0 };
        let is_used = (target.usage.reads || target.usage.writes) && target.accessible_bytes() != (0, 0);
        let Some(region) = target.region().filter(|_| is_used) else { return may_conflict };
        if run.launch.options.exact_footprint {
            return tracking::ALL;
        }
        if run.code.variant.uninit && !region.allocation.is_all_written() {
            if !target.is_dense(run.launch.range.items()) {
                return tracking::ALL;
            }
            trails.note_change(object, region, region.extent());
            region.allocation.prepare_shadow(region.extent(), false);
        }
        may_conflict
    }
}
