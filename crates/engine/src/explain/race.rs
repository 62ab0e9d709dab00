//! Data races, and the repair that fits each.

use clsan_diagnostic::{Diagnostic, Kind, Shape};
use clsan_ir::{ExecutionScope, Op, SourceLocId, Space, SyncOp};
use clsan_passes::{AccessSite, Mode, SiteKind};

use super::DiagnosticContext;
use super::access::action;
use super::{Race, RacingAccess};
use crate::exec::ObjectName;

impl DiagnosticContext<'_> {
    pub(super) fn race(&self, loc: SourceLocId, race: &Race) -> Diagnostic {
        let Race { object, first, second, .. } = *race;
        let [earlier, later] = [first, second].map(|party| self.action(party));
        let same_group = first.item.group == second.item.group;
        let between = if same_group { "two work-items of a group" } else { "two groups" };
        let part = self.path(object, race.offset);
        let part = part.unwrap_or_else(|| format!("byte {} of {}", race.offset, self.name(object)));
        let both = if later == earlier { format!("{later}s") } else { format!("{later} and {earlier}") };
        let message = format!("{both} of {} by {between}, with nothing to order them", self.name(object));
        let mut diagnostic = self.begin(Kind::DataRace, loc, message).label(format!("{later} of {part}")).related(
            format!("{earlier} of {part}, in {}", self.who(first.item)),
            self.site(self.run.code.loc(first.site)),
        );
        if let Some(barrier) = race.barrier {
            diagnostic = diagnostic.related("this barrier does not fence that memory", self.site(barrier));
        }
        if !same_group {
            let [a, b] = [first, second].map(|party| self.group_id(party.item.group));
            diagnostic =
                diagnostic.note(format!("the two are in groups {a} and {b}, which may run in any order or at once"));
        }
        if same_group && race.between_groups {
            diagnostic = diagnostic.note("the same race happens between groups");
        }
        if let Some(alias) = self.run.arguments_aliasing(&self.targets[object]).find(|&other| other != object) {
            diagnostic = diagnostic.note(format!("{} is the same memory as {}", self.name(alias), self.name(object)));
        }
        if race.same_value {
            diagnostic = diagnostic.note("both write the same value, which is reported only with --strict");
        }
        self.describe(diagnostic.help(self.repair(race)), object)
    }

    fn access_site(&self, party: RacingAccess) -> Option<&AccessSite> {
        let sites = &self.run.code.executable.sites;
        match &((party.site as usize) < sites.count()).then(|| self.run.code.site(party.site))?.kind {
            SiteKind::Access(access) => Some(access),
            _ => None,
        }
    }

    fn action(&self, party: RacingAccess) -> &'static str {
        let plain = if party.kind.writes() { Mode::Write } else { Mode::Read };
        action(self.access_site(party).map_or(plain, |site| site.mode), party.kind.is_atomic())
    }

    fn repair(&self, race: &Race) -> String {
        let Race { first, second, object, .. } = *race;
        let flag = ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE"][race.memory as usize];
        let [a, b] = [first, second].map(|party| self.run.line(self.run.code.loc(party.site)));
        let is_variable = matches!(self.targets[object].name, ObjectName::Variable(_));
        let is_single = is_variable && self.layout(object).is_some_and(|it| !matches!(it.shape, Shape::Array { .. }));
        match (first.kind.is_atomic(), second.kind.is_atomic()) {
            (true, true) => "the scope of these atomics covers only one group; use `memory_scope_device`".into(),
            _ if race.barrier.is_some() => {
                format!("a barrier orders only the memory that it names; add {flag} to its flags")
            }
            (true, false) | (false, true) if race.between_groups => {
                "an atomic protects only against other atomics; make both atomic, or move one to another launch".into()
            }
            (true, false) | (false, true) => {
                format!(
                    "an atomic protects only against other atomics; make both atomic, or put `barrier({flag})` between them"
                )
            }
            _ if race.with_read && race.between_writes && (a == b || race.between_groups) => {
                "updates get lost when several work-items read, change and write one place; use an atomic, such as \
                 `atomic_add` or `atomic_max`"
                    .into()
            }
            _ if !race.with_read && a == b && is_single => {
                format!(
                    "work-items share {}; make it a private variable, or let only one of them write",
                    self.name(object)
                )
            }
            _ if !race.with_read && a == b => {
                "give each work-item a place of its own, or let only one of them write".into()
            }
            _ if race.between_groups => self.repair_between_groups(race).into(),
            _ => self.repair_within_group(race, flag, a == b),
        }
    }

    fn is_volatile(&self, race: &Race) -> bool {
        [race.first, race.second].into_iter().any(|party| self.access_site(party).is_some_and(|site| site.volatile))
    }

    fn has_barrier(&self, level: ExecutionScope) -> bool {
        self.run.code.executable.sync_points.iter().any(|point| point.sync == SyncOp::Barrier(level))
    }

    fn repair_within_group(&self, race: &Race, flag: &str, on_one_line: bool) -> String {
        let sub_groups = self.run.info.sub_groups();
        let are_neighbours = sub_groups.of(race.first.item.local) == sub_groups.of(race.second.item.local);
        let has_fence = self.run.prepared.code.functions().flat_map(|code| code.insts()).any(|it| it.op == Op::Fence);
        let between = format!("put `barrier({flag})` between the two, where all work-items of the group reach it");
        if are_neighbours && self.is_volatile(race) {
            format!(
                "this assumes that neighbouring work-items run in lockstep, which `volatile` does not make them; \
                 put `barrier({flag})` or `sub_group_barrier` between the steps"
            )
        } else if !are_neighbours && self.has_barrier(ExecutionScope::SubGroup) {
            format!("the two are in different sub-groups, which `sub_group_barrier` does not order; {between}")
        } else if has_fence && !self.has_barrier(ExecutionScope::WorkGroup) {
            format!("a fence does not wait for other work-items; {between}")
        } else if on_one_line {
            format!(
                "put `barrier({flag})` between the steps, outside any `if`; where one step reads what it also writes, \
                 read into a variable and call another barrier before writing"
            )
        } else {
            between
        }
    }

    fn repair_between_groups(&self, race: &Race) -> &'static str {
        let global_atomic = self.run.code.executable.sites.iter().find_map(|site| match site.kind {
            SiteKind::Access(access) if access.atomic_scope.is_some() && access.space != Space::Local => Some(access),
            _ => None,
        });
        match global_atomic {
            Some(atomic) if atomic.is_opencl1 => {
                "an atomic flag or counter orders other memory only after a fence; call \
                 `mem_fence(CLK_GLOBAL_MEM_FENCE)` between the write and the atomic, or split the kernel into two launches"
            }
            Some(_) => {
                "an atomic flag or counter orders other memory only if the writer releases and the reader acquires, \
                 both at device scope; otherwise split the kernel into two launches"
            }
            None if self.is_volatile(race) => {
                "`volatile` neither makes an access atomic nor orders it; use atomics, or split the kernel into two launches"
            }
            None if self.has_barrier(ExecutionScope::WorkGroup) => {
                "a barrier cannot order two groups; split the kernel into two launches there"
            }
            None => "write the results to a second buffer, or split the kernel into two launches",
        }
    }
}
