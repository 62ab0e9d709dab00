//! Turns a launch's findings into diagnostics, each linked to its likely causes and to the finding that it repeats.

use clsan_diagnostic::Diagnostic;
use rustc_hash::FxHashSet;

use super::{Entry, FindingId, Reporter};
use crate::exec::Machine;
use crate::explain::{DiagnosticContext, Facts, UninitSource};

impl Reporter {
    /// The diagnostic of each entry, with its causes.
    fn linked_diagnostics(&self, machine: &Machine) -> Vec<Diagnostic> {
        let context = DiagnosticContext::of(machine);
        let mut diagnostics: Vec<Diagnostic> = Vec::with_capacity(self.entries.len());
        let unlinked = |id: FindingId| context.diagnostic(&self.entries[id.0 as usize].finding);
        for entry in &self.entries {
            let mut diagnostic = context.diagnostic(&entry.finding);
            if let Some(cause) = entry.first.follows_from {
                diagnostic.add_cause(diagnostics[cause.0 as usize].clone());
            }
            for cause in self.misread.owners_of_all(&entry.uninit_words) {
                let repeat_of = self.entries[cause.0 as usize].repeat_of.map(|first| unlinked(first).into());
                diagnostic.add_cause(Diagnostic { repeat_of, ..unlinked(cause) });
            }
            if let Facts::Uninit(UninitSource::Memory { object, .. }, _) = entry.finding.facts
                && let Some(cause) = machine.object(object).region().and_then(|region| region.allocation.uninit_cause())
            {
                diagnostic.add_cause(cause);
            }
            let first = entry.repeat_of.map(|first| &diagnostics[first.0 as usize]);
            diagnostic.repeat_of = first.map(|first| Diagnostic { follows_from: Vec::new(), ..first.clone() }.into());
            diagnostics.push(diagnostic);
        }
        diagnostics
    }

    /// Drops the repeats that no suppression could tell from an earlier entry, and puts causes before symptoms.
    fn in_order(&self, machine: &Machine, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        let is_distinct = |(entry, diagnostic): &(&Entry, Diagnostic)| {
            let loc = machine.run.prepared.locs.get(entry.finding.loc);
            let mistake =
                (entry.finding.kind, entry.first.subject, entry.first.follows_from, diagnostic.follows_from.len());
            seen.insert((mistake, loc.file, loc.line, loc.function.clone(), diagnostic.problem.clone()))
                || entry.finding.stops_launch
        };
        let mut diagnostics: Vec<_> =
            self.entries.iter().zip(diagnostics).filter(is_distinct).map(|pair| pair.1).collect();
        diagnostics.sort_by_key(|diagnostic| !diagnostic.follows_from.is_empty());
        diagnostics
    }

    /// The diagnostics of a launch that has ended. Memory that a mistake left uninitialised keeps a copy, as the cause
    /// of findings in later launches.
    pub fn finish(&self, machine: &Machine) -> Vec<Diagnostic> {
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
        machine.run.launch.sink.checkpoint(self.in_order(machine, self.linked_diagnostics(machine)));
    }
}
