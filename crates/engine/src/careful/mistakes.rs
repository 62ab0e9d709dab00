//! The mistakes that need no state to be judged.

use clsan_ir::abi::FINISHED;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, SCOPE_WORK_GROUP};
use clsan_ir::{Level, PlaceId};
use clsan_passes::SiteKind;
use clsan_report::{Draft, Kind};

use super::{Careful, Harm};
use crate::exec::{BadSource, Machine};
use crate::explain::Scene;
use crate::image::{Fault, Image};
use crate::launch::WorkItem;

impl Careful<'_> {
    pub fn bad_operands(&mut self, machine: &Machine, site: u32, operands: [u64; 2]) {
        let SiteKind::Arithmetic(op, ty) = self.attempt.code.site(site).kind else { return };
        let is_by_zero = op.is_division() && operands[1] & ty.mask() == 0;
        if self.harm_of(machine) == Harm::None {
            let kind = if is_by_zero { Kind::DivisionByZero } else { Kind::UndefinedArithmetic };
            self.report(machine, kind, site, |scene, place| scene.bad_operands(place, op, ty, operands));
        }
    }

    pub fn image_fault(&mut self, machine: &Machine, site: u32, object: usize, image: &Image, fault: Fault) {
        if self.harm_of(machine) != Harm::Lost {
            let word = |scene: &Scene, place| scene.image_fault(place, object, image, fault);
            let finding = self.report_for(machine, machine.item(), (fault.kind(), Some(object)), site, word);
            finding.into_iter().for_each(|finding| fault.include_in(&mut finding.pixels, image));
        }
        if fault.is_write() {
            // The pixels that the write was meant for are not its readers' fault.
            self.trails.note_change(object, &image.region, image.region.extent());
            image.region.allocation.mark_written(image.region.extent());
        } else {
            self.inflict(machine, Harm::Zeroed);
        }
    }

    pub fn unsupported(&mut self, machine: &Machine, site: u32, what: &str) {
        self.report(machine, Kind::Unsupported, site, |scene, place| scene.unsupported(place, what));
    }

    pub fn trapped(&mut self, machine: &Machine, site: u32, why: &str) {
        if self.harm_of(machine) == Harm::None || self.findings.is_empty() {
            self.report(machine, Kind::Assertion, site, |scene, place| scene.trap(place, why));
        }
    }

    pub(super) fn disagree_on_flags(&mut self, machine: &Machine, stop: u32, item: usize) {
        if self.is_unharmed() {
            self.report_at_stop(machine, item, Kind::BarrierDivergence, stop, |scene, at| scene.differing_flags(at));
        }
    }

    pub fn bad_broadcast(&mut self, machine: &Machine, stop: u32, level: Level, bad: &BadSource, size: usize) {
        if self.is_unharmed() {
            let word = |scene: &Scene, place| scene.bad_broadcast(place, level, bad, size);
            self.report_at_stop(machine, bad.item, Kind::UndefinedArithmetic, stop, word);
        }
    }

    /// The group will come to this stop again and again.
    pub fn in_a_rut(&mut self, machine: &Machine, stop: u32) {
        if self.is_unharmed() {
            self.report_at_stop(machine, 0, Kind::Hang, stop, |scene, place| scene.rut(place));
        }
    }

    /// The work-items wait at different places, and none can go on.
    pub fn diverged(&mut self, machine: &Machine) {
        let is_split = |items: &std::ops::Range<usize>| {
            machine.stops[items.clone()].iter().any(|&stop| machine.level(stop) == Level::SubGroup)
        };
        let (level, items) = match machine.sub_groups().find(is_split) {
            Some(items) => (Level::SubGroup, items),
            None => (Level::WorkGroup, 0..machine.items()),
        };
        let stops = &machine.stops[items.clone()];
        let waited_at = stops.iter().copied().find(|&stop| stop != FINISHED && machine.level(stop) == level);
        if let Some(stop) = waited_at.filter(|_| self.is_unharmed()) {
            for absent in items.clone().filter(|&item| machine.stops[item] != stop) {
                let word = |scene: &Scene, place| scene.divergence(place, stop, stops, machine.stops[absent]);
                self.report_at_stop(machine, absent, Kind::BarrierDivergence, stop, word);
            }
        }
        self.harm.iter_mut().for_each(|harm| *harm = Harm::Zeroed.max(*harm));
        if let Some(races) = &mut self.races {
            races.history.order.group_barrier(FENCE_LOCAL | FENCE_GLOBAL, SCOPE_WORK_GROUP);
        }
    }

    /// Counts a work-item of the running group for a finding at a sync point.
    fn report_at_stop(
        &mut self,
        machine: &Machine,
        item: usize,
        kind: Kind,
        stop: u32,
        word: impl FnOnce(&Scene, PlaceId) -> Draft,
    ) {
        let item = WorkItem { group: machine.group, local: item as u32 };
        self.report_for(machine, item, (kind, None), self.attempt.code.site_of_stop(stop), word);
    }
}
