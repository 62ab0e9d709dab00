//! Checks the elements of asynchronous copies, and that no work-item touches them while the copy is in flight.

use clsan_diagnostic::Kind;
use clsan_passes::Mode;

use super::access::{AccessChecks, MemoryAccess, Verdict};
use super::reporter::{FindingId, Occurrence, Reporter, taint_of};
use crate::exec::{Aborted, AccessRequest, AsyncCopy, HookResult, Machine, Pointer};
use crate::explain::Facts;
use crate::races::ASYNC_COPY_ITEM;

/// The size of a `long16`.
const MAX_ELEMENT: usize = 128;

pub fn check_access(machine: &Machine, reporter: &mut Reporter, access: MemoryAccess, cause: Option<FindingId>) {
    let MemoryAccess { site, mode, pointer: Pointer { object, .. }, .. } = access;
    let conflict = |copy: &AsyncCopy| Some((copy.site, copy.conflict_with(access.addresses(), mode.writes())?));
    if let Some((copy, fills)) = machine.copies_in_flight.iter().find_map(conflict) {
        let occurrence = reporter.occurrence(machine, Kind::AsyncCopy, site).about(object).varying_by((site, fills));
        let occurrence = Occurrence { follows_from: cause, ..occurrence };
        let id = reporter.add(machine, occurrence, || Facts::AccessDuringCopy { mode, object, copy, fills });
        reporter.may_explain_uninit(machine, id, access.addresses());
    }
}

/// Returns whether it has copied uninitialised bits.
pub fn copy_element(
    machine: &mut Machine,
    reporter: &mut Reporter,
    accesses: &mut AccessChecks,
    copy: &AsyncCopy,
    index: u64,
) -> HookResult<bool> {
    let [to, from] = [copy.target, copy.source].map(|end| end.get(index));
    let site = copy.site;
    let size = copy.target.size;
    let length = size as usize;
    let has_shadow = machine.run.code.variant.uninit;
    let work_item = if machine.items() == 1 { 0 } else { ASYNC_COPY_ITEM };
    let data = &mut [0; MAX_ELEMENT][..length];
    let shadow = &mut [0; MAX_ELEMENT][..length];
    let mut taint = 0;
    let read = MemoryAccess::read(machine, site, from, size);
    match accesses.check(machine, reporter, MemoryAccess { work_item, ..read }) {
        Verdict::StopsLaunch => return Err(Aborted),
        Verdict::Dropped => taint = taint_of(site),
        Verdict::CarriedOut { shadow_matters } => {
            machine.data(from.object, from.address, length).read(data);
            if shadow_matters && has_shadow {
                machine.shadow(from.object, from.address, length).read(shadow);
            }
        }
    }
    let poisons = shadow.iter().any(|&bits| bits != 0);
    let write = MemoryAccess::new(machine, Mode::Write, AccessRequest { site, pointer: to, bytes: size, poisons });
    match accesses.check(machine, reporter, MemoryAccess { work_item, ..write }) {
        Verdict::StopsLaunch => return Err(Aborted),
        Verdict::Dropped => return Ok(false),
        Verdict::CarriedOut { shadow_matters: true } if has_shadow => {
            machine.shadow(to.object, to.address, length).write(shadow)
        }
        Verdict::CarriedOut { .. } => {}
    }
    machine.data(to.object, to.address, length).write(data);
    reporter.symptoms.store_taint(machine, to.address, size, taint, from.address);
    Ok(poisons)
}
