//! What lockstep changes in the race check. With `--strict`, it reports the conflicts that only lockstep orders.

use clsan_diagnostic::Kind;
use clsan_passes::SiteKind;

use super::reporter::{FindingId, Occurrence, Reporter, Subject};
use crate::exec::Machine;
use crate::explain::{Facts, RacingAccess, Reliance};
use crate::races::{AccessKind, Conflict};

/// All that involve the write on one line make one finding. Unlike a race's, its subject has no object.
pub fn report(machine: &Machine, reporter: &mut Reporter, reliance: Reliance, follows_from: Option<FindingId>) {
    let run = &machine.run;
    let Reliance { accesses: accesses @ [first, second], object, .. } = reliance;
    let loc_of = |access: RacingAccess| run.code.loc(access.site);
    let writes = accesses.into_iter().filter(|access| access.kind.writes());
    let line = writes.map(|write| run.line(loc_of(write))).min().unwrap_or_default();
    let occurrence =
        Occurrence::new(Kind::DataRace, Subject { line, ..Subject::default() }, loc_of(second), second.item);
    let occurrence = Occurrence { follows_from, ..occurrence }.varying_by((first.kind, second.kind, object));
    let id = reporter.add(machine, occurrence, || Facts::Reliance(reliance));
    let Facts::Reliance(example) = &reporter.summary_of(id).facts else { return };
    let shown = run.line(loc_of(example.accesses[0]));
    for loc in accesses.map(loc_of).into_iter().filter(|&loc| run.line(loc) != shown) {
        reporter.also_at(run, id, loc);
    }
}

/// Whether `read` has followed a write by its own sub-group that is among the conflicts too. A later write of the same
/// value then changes nothing for it. Without lockstep the history does not even record such a read.
pub fn follows_own_write(machine: &Machine, read: &Conflict, conflicts: &[Conflict]) -> bool {
    let who = |conflict: &Conflict| (conflict.group, machine.run.info.sub_groups().of(conflict.item));
    let is_own_write = |write: &Conflict| {
        write.kind == AccessKind::WRITE
            && write.word == read.word
            && who(write) == who(read)
            && write.epoch <= read.epoch
    };
    machine.run.code.has_steps && !read.kind.writes() && conflicts.iter().any(is_own_write)
}

/// Whether two stores of one value at this site mean that an update was lost.
pub fn loses_update(machine: &Machine, site: u32) -> bool {
    let code = machine.run.code;
    code.sync_at(site).is_none() && matches!(code.site(site).kind, SiteKind::Access(access) if access.accumulates)
}
