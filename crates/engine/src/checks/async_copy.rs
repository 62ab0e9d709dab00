//! Asynchronous copies. Each is carried out at once, and its memory stays out of bounds until the group waits.

use std::ops::Range;

use clsan_diagnostic::Kind;
use clsan_passes::Mode;

use super::ReportingMonitor;
use super::access::{Fate, MemoryAccess, Pointer};
use super::findings::{FindingId, Occurrence};
use crate::api::WorkItem;
use crate::exec::{AsyncCopy, GivenUp, Machine};
use crate::explain::Facts;

#[derive(Default)]
pub(super) struct Copies {
    /// With their sites.
    in_flight: Vec<(AsyncCopy, u32)>,
    /// How many events the group's copies have made.
    events: u64,
}

impl ReportingMonitor<'_> {
    pub fn start_copy(
        &mut self,
        machine: &mut Machine,
        stop: u32,
        size: u64,
        items: Range<usize>,
    ) -> Result<(), GivenUp> {
        let point = machine.sync_point(stop);
        let site = self.run.code.site_of_stop(stop);
        for item in items.clone().skip(1) {
            if let Some(position) = machine.differing_argument(point, items.start, item) {
                self.disagree(machine, item, stop, Some(position));
            }
        }
        let AsyncCopy { event, target, source } = machine.async_copy(point, items.start, size);
        machine.context.item = items.start as u64;
        let maker = if machine.items() == 1 { 0 } else { crate::races::ASYNC_COPY_ITEM };
        for index in 0..target.count {
            self.copy_element(machine, site, maker, [target.get(index), source.get(index)], size)?;
        }
        self.compare_overwrites(machine);
        self.copies.events += u64::from(event == 0);
        let event = if event == 0 { self.copies.events } else { event };
        if self.races.is_some() {
            self.copies.in_flight.push((AsyncCopy { event, target, source }, site));
        }
        items.for_each(|item| machine.answer(item, &[event]));
        Ok(())
    }

    fn copy_element(
        &mut self,
        machine: &mut Machine,
        site: u32,
        maker: u32,
        [to, from]: [Pointer; 2],
        size: u64,
    ) -> Result<(), GivenUp> {
        let length = size as usize;
        let is_tracked = self.run.code.variant.uninit;
        let mut data = [0; 128];
        let mut shadow = [0; 128];
        let mut taint = 0;
        let read = MemoryAccess::plain(site, maker, Mode::Read, size);
        let fault = self.judge(machine, read, from, (1, 0), None);
        match self.admit(machine, read, from, fault) {
            Fate::StopsLaunch => return Err(GivenUp),
            Fate::Dropped => taint = u64::from(site) + 1,
            Fate::CarriedOut { shadow_matters } => {
                machine.data(from.object, from.address, length).read(&mut data[..length]);
                if shadow_matters && is_tracked {
                    machine.shadow(from.object, from.address, length).read(&mut shadow[..length]);
                }
            }
        }
        let write = MemoryAccess { poisons: shadow != [0; 128], ..MemoryAccess::plain(site, maker, Mode::Write, size) };
        let fault = self.judge(machine, write, to, (1, 0), None);
        match self.admit(machine, write, to, fault) {
            Fate::StopsLaunch => return Err(GivenUp),
            Fate::Dropped => return Ok(()),
            Fate::CarriedOut { shadow_matters: true } if is_tracked => {
                machine.shadow(to.object, to.address, length).write(&shadow[..length]);
            }
            Fate::CarriedOut { .. } => {}
        }
        machine.data(to.object, to.address, length).write(&data[..length]);
        self.symptoms.store_taint(machine, to.address, size, taint, from.address);
        if write.poisons {
            self.copied(machine, site, to.address, from.address, size);
        }
        Ok(())
    }

    pub fn wait_for_copies(&mut self, machine: &mut Machine, stop: u32, items: Range<usize>) {
        let point = machine.sync_point(stop);
        let site = self.run.code.site_of_stop(stop);
        let mut agreed: Option<Vec<u64>> = None;
        for item in items {
            machine.context.item = item as u64;
            let (list, bytes) = machine.event_list(point, item);
            let touch = MemoryAccess::plain(site, item as u32, Mode::Read, bytes);
            if touch.bytes == 0 {
                continue;
            }
            if let Some(fault) = self.judge(machine, touch, list, (1, 0), None)
                && !matches!(self.admit(machine, touch, list, Some(fault)), Fate::CarriedOut { .. })
            {
                self.copies.in_flight.clear();
                continue;
            }
            if !machine.are_real_events(list, bytes, self.copies.events) {
                self.report(machine, Kind::AsyncCopy, site, || Facts::UnknownEvent);
                // It may have been meant for any copy.
                self.copies.in_flight.clear();
                continue;
            }
            let events: Vec<u64> = machine.events_at(list, bytes).collect();
            self.copies.in_flight.retain(|(copy, _)| !events.contains(&copy.event));
            if *agreed.get_or_insert_with(|| events.clone()) != events {
                self.disagree(machine, item, stop, None);
            }
        }
    }

    fn disagree(&mut self, machine: &Machine, item: usize, stop: u32, argument: Option<usize>) {
        let site = self.run.code.site_of_stop(stop);
        let occurrence = Occurrence {
            item: WorkItem { group: machine.group, local: item as u32 },
            follows_from: self.symptoms.cause_in(item as u32),
            ..self.occurrence(machine, Kind::AsyncCopy, site).worded_by(argument)
        };
        let id = self.report_as(machine, occurrence, || {
            argument.map_or(Facts::DifferingEventLists, Facts::DifferingCopyArgument)
        });
        self.symptoms.derail(item..item + 1, id);
        // The copy is made with the first work-item's arguments.
        self.symptoms.derail_address(0, occurrence.loc, id);
    }

    #[inline]
    pub(super) fn check_copies_in_flight(
        &mut self,
        machine: &Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        cause: Option<FindingId>,
    ) {
        if !self.copies.in_flight.is_empty() {
            self.report_disturbed_copy(machine, touch, pointer, cause);
        }
    }

    fn report_disturbed_copy(
        &mut self,
        machine: &Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        cause: Option<FindingId>,
    ) {
        let addresses = pointer.address..pointer.address + touch.bytes;
        let mut copies = self.copies.in_flight.iter();
        let hit =
            copies.find_map(|(copy, site)| Some((*site, copy.is_disturbed(addresses.clone(), touch.mode.writes())?)));
        if let Some((copy, fills)) = hit {
            let word = || Facts::AccessDuringCopy { mode: touch.mode, object: pointer.object, copy, fills };
            let occurrence = self.occurrence(machine, Kind::AsyncCopy, touch.site).about(pointer.object);
            let occurrence = Occurrence { follows_from: cause, ..occurrence.worded_by((touch.site, fills)) };
            let id = self.report_as(machine, occurrence, word);
            self.findings.explain_uninit(id, addresses);
        }
    }

    pub(super) fn report_unawaited_copies(&mut self, machine: &Machine) {
        for (copy, site) in std::mem::take(&mut self.copies).in_flight {
            let object = copy.target.first.object;
            let occurrence = self.occurrence(machine, Kind::AsyncCopy, site).about(object);
            // Touching it early has told the same story.
            let touched = self.findings.other(Kind::AsyncCopy, object, occurrence.subject.line);
            let occurrence = Occurrence {
                item: WorkItem { group: machine.group, local: 0 },
                follows_from: touched.or(self.symptoms.cause_in(0)),
                ..occurrence
            };
            self.report_as(machine, occurrence, || Facts::CopyNeverAwaited { object });
        }
    }
}
