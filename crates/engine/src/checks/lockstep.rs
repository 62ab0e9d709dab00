//! What lockstep changes in the race check. With `--strict`, it reports the conflicts that only lockstep orders.

use clsan_diagnostic::Kind;
use clsan_ir::SourceLocId;
use clsan_passes::SiteKind;

use super::reporter::{FindingId, Occurrence, Reporter, Subject};
use crate::exec::Machine;
use crate::explain::{Facts, Reliance};
use crate::races::{AccessKind, Conflict};

/// All reliance on one object within one function is one finding.
#[derive(Default)]
pub struct RelianceCheck {
    /// For each finding, the object and the place of its example.
    examples: Vec<(usize, SourceLocId)>,
}

impl RelianceCheck {
    pub fn report(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        reliance: Reliance,
        follows_from: Option<FindingId>,
    ) {
        let run = &machine.run;
        let Reliance { accesses: accesses @ [first, second], object, .. } = reliance;
        if accesses.iter().any(|access| access.kind == AccessKind::DISCARDED_READ) {
            return;
        }
        let locs = accesses.map(|access| run.code.loc(access.site));
        let function = |loc| &run.prepared.locs.get(loc).function;
        let known = self.examples.iter().find(|&&(other, loc)| other == object && function(loc) == function(locs[1]));
        let example = known.map(|&(_, loc)| loc).unwrap_or_else(|| {
            self.examples.push((object, locs[1]));
            locs[1]
        });
        // Without an object, the subject differs from that of any race.
        let subject = Subject { line: run.line(example), ..Subject::default() };
        let occurrence = Occurrence {
            follows_from,
            site: Some(second.site),
            ..Occurrence::new(Kind::DataRace, subject, locs[1], second.item)
        };
        let occurrence = occurrence.varying_by((first.kind, second.kind, object));
        let id = reporter.add(machine, occurrence, || Facts::Reliance(reliance));
        let Facts::Reliance(shown) = &reporter.summary_of(id).facts else { return };
        let shown = run.line(run.code.loc(shown.accesses[0].site));
        for loc in locs.into_iter().filter(|&loc| run.line(loc) != shown) {
            reporter.also_at(run, id, loc);
        }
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
