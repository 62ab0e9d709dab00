//! Checks accesses to images.

use super::access::{AccessChecks, MemoryAccess};
use super::reporter::{Occurrence, Reporter, taint_of};
use crate::exec::Machine;
use crate::explain::Facts;
use crate::image::{Fault, Image};

/// Checks the memory of a pixel that is inside its image. Returns false when the access is dropped.
pub fn check_pixel(
    machine: &Machine,
    reporter: &mut Reporter,
    accesses: &mut AccessChecks,
    access: MemoryAccess,
) -> bool {
    let tainted_by = reporter.symptoms.cause_of_taint(reporter.symptoms.pixel_taint);
    let verdict = accesses.check(machine, reporter, MemoryAccess { tainted_by, is_pixel: true, ..access });
    if !verdict.is_carried_out() {
        reporter.symptoms.pixel_taint = taint_of(access.site);
    }
    verdict.is_carried_out()
}

pub fn report_fault(machine: &Machine, reporter: &mut Reporter, site: u32, object: usize, image: &Image, fault: Fault) {
    let occurrence = reporter.occurrence(machine, fault.kind(), site).about(object);
    let tainted_by = reporter.symptoms.cause_of_taint(reporter.symptoms.pixel_taint).filter(|_| fault.is_outside());
    reporter.faulty_locs.insert(occurrence.loc);
    let id = tainted_by.unwrap_or_else(|| {
        let follows_from = reporter.symptoms.cause_of_address(occurrence.item.local, occurrence.loc);
        let occurrence = Occurrence { follows_from: follows_from.filter(|_| fault.is_outside()), ..occurrence };
        let id = reporter.add(machine, occurrence, || Facts::Image { object, fault });
        fault.include_in(&mut reporter.summary_of(id).pixels, image);
        id
    });
    reporter.dropped += u64::from(fault.is_outside());
    if fault.is_write() && fault.is_outside() {
        // The write may have been meant for a pixel that now stays uninitialised.
        reporter.entry(id).leaves_uninit = Some(object);
    } else if fault.is_outside() {
        reporter.symptoms.pixel_taint = reporter.symptoms.invalid_read(site, id);
    } else if fault.is_of_channel_type() && !fault.is_write() {
        reporter.symptoms.set_cause(occurrence.item.local, id);
    }
}
