//! Decides which valid accesses optimised code must still announce. It makes the others without a call.

use clsan_ir::abi::tracking;
use clsan_passes::TrackingFlags;

use super::access::AccessChecks;
use crate::exec::{Backing, Bindings, BoundObject, Machine};

/// By object: what to compile the code for. Memory that is wholly initialised, and only read, needs no shadow.
pub fn tracking_flags(bindings: &Bindings) -> Vec<TrackingFlags> {
    let is_initialised = |object: &BoundObject| match &object.backing {
        Backing::Device(region) => region.allocation.is_all_written(),
        Backing::Value(_) => true,
        _ => false,
    };
    let flags = |object: &BoundObject| TrackingFlags {
        uninit: object.usage.writes || !is_initialised(object),
        ..TrackingFlags::ALL
    };
    bindings.objects.iter().map(flags).collect()
}

/// Sets an object's tracking bits for this run, and prepares its shadow if its accesses will not be tracked.
pub fn register(machine: &mut Machine, accesses: &mut AccessChecks, index: usize) {
    let run = &machine.run;
    let object = machine.object(index);
    let mut bits = if accesses.races.is_some() && object.may_race() { tracking::MAY_CONFLICT } else { 0 };
    let is_used = (object.usage.reads || object.usage.writes) && object.is_accessible();
    if let Some(region) = object.region().filter(|_| is_used) {
        let needs_shadow = run.code.variant.uninit && !region.allocation.is_all_written();
        let needs_undo = accesses.log.undos.is_some() && object.usage.writes;
        if run.launch.options.exact_footprint
            || (needs_shadow || needs_undo) && !object.is_dense(run.launch.range.items(), 0)
        {
            bits = tracking::ALL;
        } else if needs_shadow || needs_undo {
            accesses.log.record_change(index, region, region.extent());
            if needs_shadow {
                region.allocation.prepare_shadow(region.extent(), false);
            }
        }
    }
    let descriptor = machine.objects.descriptor_mut(index);
    descriptor.tracked_reads = bits;
    descriptor.tracked_writes = bits;
}
