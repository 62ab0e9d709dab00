//! Asynchronous copies. Each is carried out at once, and its memory stays out of bounds until the group waits.

use std::ops::Range;

use clsan_passes::Mode;
use clsan_report::Kind;

use super::access::{Pointer, Touch};
use super::{Careful, Harm};
use crate::exec::{AsyncCopy, Machine};
use crate::explain::Scene;
use crate::launch::WorkItem;
use crate::races::Order;

/// The names of a copy's arguments, in the order of [`clsan_ir::Sync::AsyncCopy`].
const ARGUMENTS: [&str; 6] = ["destination", "source", "number of elements", "stride", "stride", "event"];

#[derive(Default)]
pub(super) struct Copies {
    /// With their sites.
    in_flight: Vec<(AsyncCopy, u32)>,
    /// How many events the group's copies have made.
    events: u64,
}

impl Careful<'_> {
    pub fn start_copy(&mut self, machine: &mut Machine, stop: u32, size: u64, items: Range<usize>) {
        let (point, site) = (machine.sync_point(stop), self.attempt.code.site_of_stop(stop));
        for item in items.clone().skip(1) {
            if let Some(position) = machine.differing_argument(point, items.start, item) {
                self.disagree(machine, item, site, ARGUMENTS[position]);
            }
        }
        let AsyncCopy { event, target, source } = machine.async_copy(point, items.start, size);
        machine.context.item = items.start as u64;
        let maker = if machine.items() == 1 { 0 } else { Order::COPIER };
        let mut harm = self.harm_of(machine);
        for index in 0..target.count {
            if !self.copy_element(machine, site, maker, [target.get(index), source.get(index)], size) {
                break;
            }
        }
        self.compare_overwrites(machine);
        // The whole group has got the zeros.
        if std::mem::replace(&mut harm, self.harm_of(machine)) != harm {
            self.harm.iter_mut().for_each(|known| *known = harm.max(*known));
        }
        self.copies.events += u64::from(event == 0);
        let event = if event == 0 { self.copies.events } else { event };
        if self.races.is_some() {
            self.copies.in_flight.push((AsyncCopy { event, target, source }, site));
        }
        items.for_each(|item| machine.answer(item, &[event]));
    }

    /// Gives false when the rest is not worth trying.
    fn copy_element(
        &mut self,
        machine: &mut Machine,
        site: u32,
        maker: u32,
        [to, from]: [Pointer; 2],
        size: u64,
    ) -> bool {
        let (mut data, mut shadow, length) = ([0; 128], [0; 128], size as usize);
        let (is_tracked, mut can_go_on) = (self.attempt.code.variant.unwritten, true);
        let mut touch = Touch::plain(site, maker, Mode::Read, size);
        if let Some(fault) = self.judge(machine, touch, from, (1, 0), None) {
            can_go_on = self.drop_access(machine, touch, from, fault);
        } else {
            if self.observe(machine, touch, from, false) && is_tracked {
                shadow[..length].copy_from_slice(machine.shadow(from.object, from.address, length));
            }
            data[..length].copy_from_slice(machine.data(from.object, from.address, length));
        }
        touch = Touch { poisons: shadow != [0; 128], ..Touch::plain(site, maker, Mode::Write, size) };
        if let Some(fault) = self.judge(machine, touch, to, (1, 0), None) {
            return self.drop_access(machine, touch, to, fault) && can_go_on;
        }
        if self.observe(machine, touch, to, false) && is_tracked {
            machine.shadow(to.object, to.address, length).copy_from_slice(&shadow[..length]);
        }
        machine.data(to.object, to.address, length).copy_from_slice(&data[..length]);
        if touch.poisons {
            self.copied(machine, to.address, from.address, size);
        }
        can_go_on
    }

    pub fn wait_for_copies(&mut self, machine: &mut Machine, stop: u32, items: Range<usize>) {
        let (point, site) = (machine.sync_point(stop), self.attempt.code.site_of_stop(stop));
        let mut agreed: Option<Vec<u64>> = None;
        for item in items {
            machine.context.item = item as u64;
            let (list, bytes) = machine.event_list(point, item);
            let touch = Touch::plain(site, item as u32, Mode::Read, bytes);
            if touch.bytes == 0 {
                continue;
            }
            if let Some(fault) = self.judge(machine, touch, list, (1, 0), None) {
                self.drop_access(machine, touch, list, fault);
                self.copies.in_flight.clear();
                continue;
            }
            if !machine.are_real_events(list, bytes, self.copies.events) {
                if self.harm[item] == Harm::None {
                    self.report(machine, Kind::AsyncCopy, site, |scene, place| scene.unknown_event(place));
                }
                // It may have been meant for any copy.
                self.copies.in_flight.clear();
                continue;
            }
            let events: Vec<u64> = machine.events_at(list, bytes).collect();
            self.copies.in_flight.retain(|(copy, _)| !events.contains(&copy.event));
            if *agreed.get_or_insert_with(|| events.clone()) != events {
                self.disagree(machine, item, site, "list of events");
            }
        }
    }

    fn disagree(&mut self, machine: &Machine, item: usize, site: u32, argument: &str) {
        if self.harm[item] == Harm::None {
            let item = WorkItem { group: machine.group, local: item as u32 };
            self.report_for(machine, item, (Kind::AsyncCopy, None), site, |scene, at| {
                scene.differing_copies(at, argument)
            });
        }
        self.harm[item] = Harm::Lost;
        self.harm[0] = Harm::Lost;
    }

    #[inline]
    pub(super) fn check_copies_in_flight(&mut self, machine: &Machine, touch: Touch, pointer: Pointer) {
        if !self.copies.in_flight.is_empty() {
            self.report_disturbed_copy(machine, touch, pointer);
        }
    }

    fn report_disturbed_copy(&mut self, machine: &Machine, touch: Touch, pointer: Pointer) {
        let addresses = pointer.address..pointer.address + touch.bytes;
        let mut copies = self.copies.in_flight.iter();
        let hit =
            copies.find_map(|(copy, site)| Some((*site, copy.is_disturbed(addresses.clone(), touch.mode.writes())?)));
        if let Some((copy, fills)) = hit {
            let word = |scene: &Scene, place| scene.touched_in_flight(place, touch.mode, pointer.object, copy, fills);
            self.report_for(machine, machine.item(), (Kind::AsyncCopy, Some(pointer.object)), touch.site, word);
        }
    }

    pub(super) fn report_unawaited_copies(&mut self, machine: &Machine) {
        for (copy, site) in std::mem::take(&mut self.copies).in_flight {
            let object = copy.target.first.object;
            // Touching it early has told the same story.
            if self.harm[0] == Harm::None
                && !self.findings.has_other(
                    Kind::AsyncCopy,
                    object,
                    Scene::of(machine).line(self.attempt.code.place(site)),
                )
            {
                let item = WorkItem { group: machine.group, local: 0 };
                self.report_for(machine, item, (Kind::AsyncCopy, Some(object)), site, |scene, at| {
                    scene.never_awaited(at, object)
                });
            }
        }
    }
}
