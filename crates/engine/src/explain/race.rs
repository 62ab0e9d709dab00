//! The facts of a data race.

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::kernel::{KernelProblem, Operation, RaceDetails};
use clsan_ir::{ExecutionScope, Op, Space, SyncOp};
use clsan_passes::{AccessSite, Mode, SiteKind};

use super::access::operation;
use super::{DiagnosticContext, Race, RacingAccess};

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
            earlier_place: self.place(code.loc(first.site)),
            earlier_lane: self.lanes_at(code.loc(first.site)).filter(|lanes| lanes.count == 1).map(|lanes| lanes.first),
            barrier: race.barrier.map(|loc| self.place(loc)),
            causes: race.causes.iter().map(|&(flaw, site)| (flaw, self.place(code.loc(site)))).collect(),
            narrowest_scope: accesses.into_iter().filter_map(|access| self.access_site(access)?.scope()).min(),
            same_value,
            same_line: self.run.line(code.loc(first.site)) == self.run.line(code.loc(second.site)),
            same_sub_group: sub_groups.of(first.item.local) == sub_groups.of(second.item.local),
            is_volatile: accesses.into_iter().filter_map(|access| self.access_site(access)).any(|site| site.volatile),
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
            details: Detail(details.into()),
        }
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
