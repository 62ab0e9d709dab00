//! Data races, and the repair that fits each.

use clsan_ir::{PlaceId, Space, Sync};
use clsan_passes::{AccessSite, Mode, SiteKind};
use clsan_report::{Draft, Kind};

use super::Scene;
use super::access::action;
use crate::careful::findings::{Party, Race};
use crate::races::Memory;

impl Scene<'_> {
    pub(super) fn race(&self, place: PlaceId, race: &Race) -> Draft {
        let Race { object, first, second, .. } = *race;
        let [earlier, later] = [first, second].map(|party| self.action(party));
        let same_group = first.item.group == second.item.group;
        let between = if same_group { "two work-items of a group" } else { "two groups" };
        let part = self.path(object, race.offset).filter(|_| race.memory != Memory::Image);
        let part = part.unwrap_or_else(|| format!("byte {} of {}", race.offset, self.name(object)));
        let message =
            format!("{later} and {earlier} of {} by {between}, with nothing to order them", self.name(object));
        let mut draft = self.begin(Kind::DataRace, place, message).label(format!("{later} of {part}")).related(
            format!("{earlier} of {part}, in {}", self.who(first.item)),
            self.site(self.attempt.code.place(first.site)),
        );
        if let Some(barrier) = race.barrier {
            draft = draft.related("this barrier does not fence that memory", self.site(barrier));
        }
        if !same_group {
            let [a, b] = [first, second].map(|party| self.group_id(party.item.group));
            draft = draft.note(format!("the two are in groups {a} and {b}, which may run in any order or at once"));
        }
        if race.same_value {
            draft = draft.note("both write the same value, which is reported only with --strict");
        }
        self.describe(draft.help(self.repair(race, same_group)), object)
    }

    fn access_site(&self, party: Party) -> Option<&AccessSite> {
        let sites = &self.attempt.code.executable.sites;
        match &((party.site as usize) < sites.count()).then(|| self.attempt.code.site(party.site))?.kind {
            SiteKind::Access(access) => Some(access),
            _ => None,
        }
    }

    fn action(&self, party: Party) -> &'static str {
        let plain = if party.class.writes() { Mode::Write } else { Mode::Read };
        action(self.access_site(party).map_or(plain, |site| site.mode), party.class.is_atomic())
    }

    fn repair(&self, race: &Race, same_group: bool) -> String {
        let Race { first, second, .. } = *race;
        let flag = ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE"][race.memory as usize];
        let executable = &self.attempt.code.executable;
        let [a, b] = [first, second].map(|party| self.line(self.attempt.code.place(party.site)));
        let is_volatile =
            [first, second].into_iter().any(|party| self.access_site(party).is_some_and(|site| site.volatile));
        let [one, other] = [first, second].map(|party| self.attempt.kernel.info().sub_groups().of(party.item.local));
        let has_barrier = executable.sync_points.iter().any(|point| matches!(point.sync, Sync::Barrier(_)));
        let has_global_atomic = executable.sites.iter().any(|site| {
            matches!(site.kind, SiteKind::Access(access) if access.atomic_scope.is_some() && access.space != Space::Local)
        });
        match (first.class.is_atomic(), second.class.is_atomic()) {
            (true, true) => "the scope of these atomics covers only one group; use `memory_scope_device`".into(),
            _ if race.barrier.is_some() => format!("a barrier orders only the memory that it names; add {flag} to its flags"),
            (true, false) | (false, true) if same_group => {
                format!("an atomic protects only against other atomics; make both atomic, or put `barrier({flag})` between them")
            }
            (true, false) | (false, true) => {
                "an atomic protects only against other atomics; make both atomic, or move one to another launch".into()
            }
            _ if race.with_read && race.between_writes && a == b => {
                "updates get lost when several work-items read, change and write one place; use an atomic such as `atomic_add`".into()
            }
            _ if !race.with_read && a == b => "give each work-item a place of its own, or let only one of them write".into(),
            _ if same_group && is_volatile && one == other => format!(
                "this assumes that neighbouring work-items run in lockstep, which `volatile` does not make them; \
                 put `barrier({flag})` or `sub_group_barrier` between the steps"
            ),
            _ if same_group => format!("put `barrier({flag})` between the two, where all work-items of the group reach it"),
            _ if has_global_atomic => "an atomic flag or counter orders other memory only with a release before it and an acquire \
                                       after it, at device scope; in OpenCL 1.x, call `mem_fence(CLK_GLOBAL_MEM_FENCE)` before the atomic"
                .into(),
            _ if has_barrier => "a barrier cannot order two groups; split the kernel into two launches there".into(),
            _ => "write the results to a second buffer, or split the kernel into two launches".into(),
        }
    }
}
