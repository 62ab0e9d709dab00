//! The facts of a data race.

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::kernel::{KernelProblem, Operation, RaceDetails, RaceRepair};
use clsan_ir::{ExecutionScope, Op, SourceLocId, Space, SyncOp};
use clsan_passes::{AccessSite, Discarded, Mode, SiteKind};

use super::access::operation;
use super::{DiagnosticContext, Facts, Finding, Race, RacingAccess, RacingPair, Separation};
use crate::races::MemorySpace;

impl DiagnosticContext<'_> {
    pub(super) fn race(&self, race: &Race) -> KernelProblem {
        let Race { object, first, second, same_value, with_read, between_writes, between_groups, .. } = *race;
        let code = self.run.code;
        let accesses = [first, second];
        let sub_groups = self.run.info.sub_groups();
        let has_barrier = |scope| code.executable.sync_points.iter().any(|point| point.sync == SyncOp::Barrier(scope));
        let has_fence = self.run.prepared.code.functions().flat_map(|it| it.insts()).any(|inst| inst.op == Op::Fence);
        let alias = self.run.arguments_aliasing(&self.objects[object]).find(|&other| other != object);
        let details = RaceDetails {
            object: self.object(object).0,
            part: self.part(object, race.offset),
            alias: alias.map(|alias| self.name(alias)),
            fenced_memory: race.memory as usize,
            items: accesses.map(|access| self.work_item_id(access.item)),
            places: accesses.map(|access| self.place(code.loc(access.site))),
            earlier_lane: self.lanes_at(code.loc(first.site)).filter(|lanes| lanes.count == 1).map(|lanes| lanes.first),
            barrier: self.barrier_to_show(race).map(|loc| self.place(loc)),
            repairs: race.advice.repairs.iter().map(|repair| repair.map(|loc| self.place(loc))).collect(),
            rounds: race.advice.rounds.map(|rounds| rounds.map(|loc| self.place(loc))),
            other_races: race.advice.other_races.iter().map(|&object| self.name(object)).collect(),
            causes: race.causes.iter().map(|&(flaw, site)| (flaw, self.place(code.loc(site)))).collect(),
            narrowest_scope: accesses.into_iter().filter_map(|access| self.access_site(access)?.scope()).min(),
            same_value,
            same_line: self.run.line(code.loc(first.site)) == self.run.line(code.loc(second.site)),
            same_sub_group: sub_groups.of(first.item.local) == sub_groups.of(second.item.local),
            in_lockstep: code.has_steps && race.memory != MemorySpace::Image,
            is_volatile: accesses.into_iter().filter_map(|access| self.access_site(access)).any(|site| site.volatile),
            is_unused_lane: accesses.into_iter().filter_map(|access| self.access_site(access)).any(|site| {
                let Discarded { lanes, lane_bytes, is_conditional } = site.discarded;
                !race.is_used && lanes != 0 && lane_bytes != 0 && !is_conditional
            }),
            with_read,
            between_writes,
            between_groups,
            has_fence,
            has_group_barrier: has_barrier(ExecutionScope::WorkGroup),
            has_sub_group_barrier: has_barrier(ExecutionScope::SubGroup),
            global_atomic_is_opencl1: code.executable.sites.iter().find_map(|site| match site.kind {
                SiteKind::Access(access) if access.space != Space::Local => {
                    access.atomic_scope.map(|_| access.is_opencl1)
                }
                _ => None,
            }),
        };
        KernelProblem::Race {
            name: self.name(object),
            operations: accesses.map(|access| self.racing_operation(access)),
            same_group: first.item.group == second.item.group,
            is_used: race.is_used,
            details: Detail(details.into()),
        }
    }

    /// Of the barriers between the accesses that do not name their memory: one that the help changes, or else the last.
    fn barrier_to_show(&self, race: &Race) -> Option<SourceLocId> {
        let Separation::BarrierWithoutFlag(last) = race.separation else { return None };
        let pair = RacingPair { sites: [race.first.site, race.second.site], separation: race.separation };
        let mut between = race.pairs.get(&pair).into_iter().flatten().map(|&site| self.run.code.loc(site));
        let is_changed = |&loc: &SourceLocId| {
            let is_here = |barrier| self.run.line(barrier) == self.run.line(loc);
            race.advice
                .repairs
                .iter()
                .any(|it| matches!(*it, RaceRepair::WidenBarrier { barrier, .. } if is_here(barrier)))
        };
        Some(between.find(is_changed).unwrap_or(self.run.code.loc(last)))
    }

    /// The other lines where a mistake shows. For a race, those of the races that are folded into it come last.
    pub(super) fn other_locs(&self, finding: &Finding) -> Vec<SourceLocId> {
        let mut locs = finding.other_locs.clone();
        let Facts::Race(race) = &finding.facts else { return locs };
        let mut own = vec![finding.loc, self.run.code.loc(race.first.site)];
        // The help's places are shown too.
        for repair in &race.advice.repairs {
            if let RaceRepair::AddBarrier { before, .. } = *repair {
                own.push(before);
            }
        }
        for &loc in &race.advice.other_locs {
            let is_new = own.iter().chain(&locs).all(|&known| self.run.line(known) != self.run.line(loc));
            if is_new && locs.len() < Finding::MAX_OTHER_LOCS {
                locs.push(loc);
            }
        }
        locs
    }

    /// `None` for an access that no load, store or atomic made, such as an asynchronous copy's.
    pub(super) fn access_site(&self, access: RacingAccess) -> Option<&AccessSite> {
        let sites = &self.run.code.executable.sites;
        match &((access.site as usize) < sites.count()).then(|| self.run.code.site(access.site))?.kind {
            SiteKind::Access(site) => Some(site),
            _ => None,
        }
    }

    pub(super) fn racing_operation(&self, access: RacingAccess) -> Operation {
        let plain = if access.kind.writes() { Mode::Write } else { Mode::Read };
        operation(self.access_site(access).map_or(plain, |site| site.mode), access.kind.is_atomic())
    }
}
