//! The mistakes that need no state to be judged.

use clsan_diagnostic::Kind;
use clsan_ir::ExecutionScope;
use clsan_ir::abi::FINISHED;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, SCOPE_WORK_GROUP};
use clsan_passes::SiteKind;

use super::ReportingMonitor;
use super::findings::{FindingId, Occurrence};
use crate::api::WorkItem;
use crate::exec::{BadBroadcast, Machine};
use crate::explain::Facts;
use crate::image::{self, Image};

impl ReportingMonitor<'_> {
    pub fn bad_operands(&mut self, machine: &Machine, site: u32, operands: [u64; 2]) {
        let SiteKind::Arithmetic(op, ty) = self.run.code.site(site).kind else { return };
        let is_by_zero = op.is_division() && operands[1] & ty.mask() == 0;
        let kind = if is_by_zero { Kind::DivisionByZero } else { Kind::UndefinedArithmetic };
        let mut occurrence = self.occurrence(machine, kind, site);
        let uninit_divisor = self.symptoms.cause_of_address(occurrence.item.local, occurrence.loc);
        occurrence.follows_from = uninit_divisor.or(occurrence.follows_from);
        self.report_as(machine, occurrence, || Facts::BadOperands { op, ty, operands });
    }

    pub fn image_fault(&mut self, machine: &Machine, site: u32, object: usize, image: &Image, fault: image::Fault) {
        let occurrence = self.occurrence(machine, fault.kind(), site).about(object);
        let tainted_by = self.symptoms.cause_of_taint(self.symptoms.pixel_taint).filter(|_| fault.is_outside());
        self.findings.faulty_locs.insert(occurrence.loc);
        let id = tainted_by.unwrap_or_else(|| {
            let follows_from = self.symptoms.cause_of_address(occurrence.item.local, occurrence.loc);
            let occurrence = Occurrence { follows_from: follows_from.filter(|_| fault.is_outside()), ..occurrence };
            let id = self.report_as(machine, occurrence, || Facts::Image { object, fault });
            fault.include_in(&mut self.findings.summary_of(id).finding.pixels, image);
            id
        });
        self.dropped += u64::from(fault.is_outside());
        if fault.is_write() && fault.is_outside() {
            // The write may have been meant for a pixel that now stays unwritten.
            self.findings.get(id).leaves_uninit = Some(object);
        } else if !fault.is_write() && fault.is_outside() {
            self.symptoms.pixel_taint = self.symptoms.invalid_read(site, id);
        } else if fault.is_of_channel_type() && !fault.is_write() {
            let item = occurrence.item.local as usize;
            self.symptoms.derail(item..item + 1, id);
        }
    }

    pub fn unsupported(&mut self, machine: &Machine, site: u32, what: Option<&str>) {
        // Whatever led here, the rest of the launch is not checked.
        let occurrence = Occurrence { follows_from: None, ..self.occurrence(machine, Kind::Unsupported, site) };
        let reason = self.report_as(machine, occurrence, || {
            what.map_or(Facts::ImageNotAnArgument, |what| Facts::Unsupported(what.into()))
        });
        self.stop_for(reason);
    }

    pub fn trapped(&mut self, machine: &Machine, site: u32, why: &str) {
        let reason = self.report(machine, Kind::Assertion, site, || Facts::Trap(why.into()));
        self.stop_for(reason);
    }

    pub(super) fn disagree_on_flags(&mut self, machine: &Machine, stop: u32, item: usize) {
        self.report_at_stop(machine, item, Kind::BarrierDivergence, stop, || Facts::DifferingBarrierFlags);
    }

    pub fn bad_broadcast(
        &mut self,
        machine: &Machine,
        stop: u32,
        level: ExecutionScope,
        bad: &BadBroadcast,
        size: usize,
    ) {
        let word = || Facts::BadBroadcast { level, bad: *bad, size };
        self.report_at_stop(machine, bad.item, Kind::UndefinedArithmetic, stop, word);
    }

    /// The group will come to this stop again and again.
    pub fn in_a_rut(&mut self, machine: &Machine, stop: u32) {
        let reason = self.report_at_stop(machine, 0, Kind::Hang, stop, || Facts::Livelock);
        self.stop_for(reason);
    }

    /// The work-items wait at different places, and none can go on.
    pub fn diverged(&mut self, machine: &Machine) {
        let is_split = |items: &std::ops::Range<usize>| {
            machine.sync_point_ids[items.clone()].iter().any(|&stop| machine.level(stop) == ExecutionScope::SubGroup)
        };
        let (level, items) = match machine.sub_groups().find(is_split) {
            Some(items) => (ExecutionScope::SubGroup, items),
            None => (ExecutionScope::WorkGroup, 0..machine.items()),
        };
        let sync_point_ids = &machine.sync_point_ids[items.clone()];
        if let Some(stop) =
            sync_point_ids.iter().copied().find(|&stop| stop != FINISHED && machine.level(stop) == level)
        {
            let mut finding = None;
            for absent in items.filter(|&item| machine.sync_point_ids[item] != stop) {
                let word = || Facts::Divergence {
                    expected: stop,
                    sync_point_ids: sync_point_ids.into(),
                    other: machine.sync_point_ids[absent],
                };
                finding = Some(self.report_at_stop(machine, absent, Kind::BarrierDivergence, stop, word));
            }
            finding.into_iter().for_each(|finding| self.symptoms.derail(0..machine.items(), finding));
        }
        if let Some(races) = &mut self.races {
            races.history.order.group_barrier(FENCE_LOCAL | FENCE_GLOBAL, SCOPE_WORK_GROUP);
        }
    }

    /// Counts a work-item of the running group for a finding at a sync point.
    pub(super) fn report_at_stop(
        &mut self,
        machine: &Machine,
        item: usize,
        kind: Kind,
        stop: u32,
        word: impl FnOnce() -> Facts,
    ) -> FindingId {
        let occurrence = Occurrence {
            item: WorkItem { group: machine.group, local: item as u32 },
            follows_from: self.symptoms.cause_in_group(),
            ..self.occurrence(machine, kind, self.run.code.site_of_stop(stop))
        };
        self.report_as(machine, occurrence, word)
    }
}
