//! Checks asynchronous copies. Each is carried out at once, and no work-item may touch its memory until the group waits.

use std::ops::Range;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::kernel::{CopyArgument, KernelProblem};
use clsan_passes::Mode;

use super::access::{AccessChecks, MemoryAccess, Verdict};
use super::bounds::classify_access;
use super::reporter::{FindingId, Occurrence, Reporter, taint_of};
use super::uninit::UninitCheck;
use crate::exec::{Aborted, AccessRequest, AsyncCopy, HookResult, Machine, Pointer};
use crate::explain::Facts;
use crate::races::ASYNC_COPY_ITEM;

/// In the order of [`clsan_ir::SyncOp::AsyncCopy`].
const ARGUMENTS: [CopyArgument; 6] = {
    use CopyArgument::*;
    [Destination, Source, Count, Stride, Stride, Event]
};
/// The size of a `long16`.
const MAX_ELEMENT: usize = 128;

#[derive(Default)]
pub struct AsyncCopyCheck {
    /// With their sites.
    in_flight: Vec<(AsyncCopy, u32)>,
    /// How many events the group's copies have returned.
    events: u64,
}

impl AsyncCopyCheck {
    #[inline]
    pub fn any_in_flight(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn check_access(
        &self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        cause: Option<FindingId>,
    ) {
        let MemoryAccess { site, mode, pointer: Pointer { object, .. }, .. } = access;
        let conflict =
            |&(copy, site): &(AsyncCopy, u32)| Some((site, copy.conflict_with(access.addresses(), mode.writes())?));
        if let Some((copy, fills)) = self.in_flight.iter().find_map(conflict) {
            let occurrence =
                reporter.occurrence(machine, Kind::AsyncCopy, site).about(object).varying_by((site, fills));
            let occurrence = Occurrence { follows_from: cause, ..occurrence };
            let id = reporter.add(machine, occurrence, || Facts::AccessDuringCopy { mode, object, copy, fills });
            reporter.may_explain_uninit(id, access.addresses());
        }
    }

    /// Reports the copies that were never waited for.
    pub fn end_group(&mut self, machine: &Machine, reporter: &mut Reporter) {
        for (copy, site) in std::mem::take(self).in_flight {
            let object = copy.target.first.object;
            let mut occurrence = reporter.occurrence_in(machine, 0, Kind::AsyncCopy, site).about(object);
            // An access during the copy has shown the same mistake.
            let early_access = reporter.find_on_other_line(Kind::AsyncCopy, object, occurrence.subject.line);
            occurrence.follows_from = early_access.or(occurrence.follows_from);
            reporter.add(machine, occurrence, || Facts::CopyNeverAwaited { object });
        }
    }
}

/// Makes the copy with the first work-item's arguments.
pub fn start(
    machine: &mut Machine,
    reporter: &mut Reporter,
    accesses: &mut AccessChecks,
    uninit: &mut UninitCheck,
    id: u32,
    size: u64,
    items: Range<usize>,
) -> HookResult {
    let point = machine.sync_point(id);
    let site = machine.run.code.site_of_sync_point(id);
    for item in items.clone().skip(1) {
        if let Some(position) = machine.differing_argument(point, items.start, item) {
            report_disagreement(machine, reporter, site, item, ARGUMENTS[position]);
        }
    }
    let mut copy = machine.async_copy(point, items.start, size);
    machine.context.item = items.start as u64;
    for index in 0..copy.target.count {
        let to = copy.target.get(index);
        let from = copy.source.get(index);
        if copy_element(machine, reporter, accesses, site, to, from, size)? {
            uninit.copied(machine, reporter, site, to.address, from.address, size);
        }
    }
    accesses.flush(machine, reporter);
    if copy.event == 0 {
        accesses.copies.events += 1;
        copy.event = accesses.copies.events;
    }
    if accesses.races.is_some() {
        accesses.copies.in_flight.push((copy, site));
    }
    items.for_each(|item| machine.write_results(item, &[copy.event]));
    Ok(())
}

/// Returns whether it has copied uninitialised bits.
fn copy_element(
    machine: &mut Machine,
    reporter: &mut Reporter,
    accesses: &mut AccessChecks,
    site: u32,
    to: Pointer,
    from: Pointer,
    size: u64,
) -> HookResult<bool> {
    let length = size as usize;
    let has_shadow = machine.run.code.variant.uninit;
    let work_item = if machine.items() == 1 { 0 } else { ASYNC_COPY_ITEM };
    let data = &mut [0; MAX_ELEMENT][..length];
    let shadow = &mut [0; MAX_ELEMENT][..length];
    let mut taint = 0;
    match accesses.check(machine, reporter, MemoryAccess { work_item, ..MemoryAccess::read(machine, site, from, size) })
    {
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

pub fn wait(machine: &mut Machine, reporter: &mut Reporter, accesses: &mut AccessChecks, id: u32, items: Range<usize>) {
    let point = machine.sync_point(id);
    let site = machine.run.code.site_of_sync_point(id);
    let mut first_list: Option<Vec<u64>> = None;
    for item in items {
        machine.context.item = item as u64;
        let (list, bytes) = machine.event_list(point, item);
        if bytes == 0 {
            continue;
        }
        let read = MemoryAccess::read(machine, site, list, bytes);
        let is_readable = classify_access(machine, read, 1, 0, None).is_none()
            || matches!(accesses.check(machine, reporter, read), Verdict::CarriedOut { .. });
        let copies = &mut accesses.copies;
        if !is_readable || !machine.are_valid_events(list, bytes, copies.events) {
            if is_readable {
                reporter.add(machine, reporter.occurrence(machine, Kind::AsyncCopy, site), || {
                    KernelProblem::UnknownEvent.into()
                });
            }
            // The wait may have been meant for any copy.
            copies.in_flight.clear();
            continue;
        }
        let events: Vec<u64> = machine.events_at(list, bytes).collect();
        copies.in_flight.retain(|(copy, _)| !events.contains(&copy.event));
        if *first_list.get_or_insert_with(|| events.clone()) != events {
            report_disagreement(machine, reporter, site, item, CopyArgument::EventList);
        }
    }
}

/// A work-item differs from the first in an argument of a copy or a wait.
fn report_disagreement(machine: &Machine, reporter: &mut Reporter, site: u32, item: usize, argument: CopyArgument) {
    let occurrence = reporter.occurrence_in(machine, item as u32, Kind::AsyncCopy, site).varying_by(argument);
    let id = reporter.add(machine, occurrence, || KernelProblem::DifferingCopyArgument(argument).into());
    reporter.symptoms.set_cause(item as u32, id);
    // The copy is made with the first work-item's arguments.
    reporter.symptoms.set_cause_of_address(0, occurrence.loc, id);
}
