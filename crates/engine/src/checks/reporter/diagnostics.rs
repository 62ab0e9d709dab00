//! Turns a launch's findings into diagnostics, each linked to its likely causes and to the finding that it repeats.

use std::sync::Arc;

use clsan_diagnostic::Diagnostic;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::{Entry, FindingId, Reporter};
use crate::exec::Machine;
use crate::explain::{DiagnosticContext, Facts, UninitSource};

/// The findings so far of all the batches of a run.
pub type Checkpoint = Arc<Mutex<Vec<Diagnostic>>>;

impl Reporter {
    /// The diagnostic of each entry, with its causes.
    fn linked_diagnostics(&self, machine: &Machine) -> Vec<Diagnostic> {
        let context = DiagnosticContext::of(machine);
        let mut diagnostics: Vec<Diagnostic> = Vec::with_capacity(self.entries.len());
        let unlinked: Vec<_> = self.entries.iter().map(|entry| context.diagnostic(&entry.finding)).collect();
        for id in (0..self.entries.len() as u32).map(FindingId) {
            let entry = &self.entries[id.0 as usize];
            let mut diagnostic = self.with_originals(id, &unlinked);
            if let Some(cause) = entry.first.follows_from {
                diagnostic.add_cause(diagnostics[cause.0 as usize].clone());
            }
            for cause in self.misread.owners_of_all(&entry.uninit_words) {
                diagnostic.add_cause(self.with_originals(cause, &unlinked));
            }
            if let Facts::Uninit(UninitSource::Memory { object, .. }, _) = entry.finding.facts
                && let Some(cause) = machine.object(object).region().and_then(|region| region.allocation.uninit_cause())
            {
                diagnostic.add_cause(cause);
            }
            diagnostics.push(diagnostic);
        }
        diagnostics
    }

    /// An entry's diagnostic, linked to the finding that it repeats, and that to its leader.
    fn with_originals(&self, id: FindingId, unlinked: &[Diagnostic]) -> Diagnostic {
        let entry = &self.entries[id.0 as usize];
        let repeat_of = entry.repeat_of.or(entry.leader).map(|first| self.with_originals(first, unlinked).into());
        Diagnostic { repeat_of, ..unlinked[id.0 as usize].clone() }
    }

    /// Drops the repeats that no suppression could tell from an earlier entry, and puts each finding before those that
    /// may be folded into it.
    fn in_order(&self, machine: &Machine, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        let is_distinct = |(entry, diagnostic): &(&Entry, Diagnostic)| {
            let loc = machine.run.prepared.locs.get(entry.finding.loc);
            let mistake =
                (entry.finding.kind, entry.first.subject, entry.first.follows_from, diagnostic.follows_from.len());
            seen.insert((mistake, loc.file, loc.line, loc.function.clone(), diagnostic.problem.clone()))
                || entry.finding.stops_launch
        };
        let mut distinct: Vec<_> = self.entries.iter().zip(diagnostics).filter(is_distinct).collect();
        distinct.sort_by_key(|&(entry, ref diagnostic)| {
            let summary = entry.repeat_of.map_or(entry, |first| &self.entries[first.0 as usize]);
            (!diagnostic.follows_from.is_empty(), entry.first.subject.is_harmless, summary.leader.is_some())
        });
        distinct.into_iter().map(|pair| pair.1).collect()
    }

    /// The diagnostics of a launch that has ended. Memory that a mistake left uninitialised keeps a copy, as the cause
    /// of findings in later launches.
    pub fn finish(&mut self, machine: &Machine) -> Vec<Diagnostic> {
        self.group_races(&machine.run);
        let diagnostics = self.linked_diagnostics(machine);
        for (entry, diagnostic) in self.entries.iter().zip(&diagnostics) {
            if let Some(region) = entry.leaves_uninit.and_then(|object| machine.object(object).region()) {
                region.allocation.set_uninit_cause(diagnostic);
            }
        }
        self.in_order(machine, diagnostics)
    }

    /// Whether there are findings that no checkpoint has.
    pub fn has_new_findings(&self) -> bool {
        self.entries.len() > self.checkpointed
    }

    pub fn checkpoint(&mut self, machine: &Machine) {
        self.checkpointed = self.entries.len();
        self.group_races(&machine.run);
        let diagnostics = self.in_order(machine, self.linked_diagnostics(machine));
        let Some(shared) = &self.shared_checkpoint else { return machine.run.launch.sink.checkpoint(diagnostics) };
        let mut all = shared.lock();
        let known = all.len();
        for diagnostic in diagnostics {
            if !all[..known]
                .iter()
                .any(|other| (&other.problem, &other.site) == (&diagnostic.problem, &diagnostic.site))
            {
                all.push(diagnostic);
            }
        }
        if all.len() > known {
            machine.run.launch.sink.checkpoint(all.clone());
        }
    }
}
