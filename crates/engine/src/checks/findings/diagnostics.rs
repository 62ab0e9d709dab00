//! Turns a launch's findings into drafts, each linked to its likely causes and to the finding that it repeats.

use clsan_diagnostic::Diagnostic;
use rustc_hash::FxHashSet;

use super::{Entry, FindingId, Findings};
use crate::exec::Machine;
use crate::explain::DiagnosticContext;
use crate::explain::{Facts, UninitSource};

impl Findings {
    /// The draft of each finding, with its causes.
    fn linked_diagnostics(&self, scene: &Machine) -> Vec<Diagnostic> {
        let mut diagnostics: Vec<Diagnostic> = Vec::with_capacity(self.list.len());
        let unlinked = |id: FindingId| DiagnosticContext::of(scene).diagnostic(&self.list[id.0 as usize].finding);
        for finding in &self.list {
            let mut diagnostic = DiagnosticContext::of(scene).diagnostic(&finding.finding);
            if let Some(cause) = finding.follows_from {
                diagnostic.add_cause(diagnostics[cause.0 as usize].clone());
            }
            for cause in self.misread.owners_of_all(&finding.words) {
                let repeat_of = self.list[cause.0 as usize].repeat_of.map(|first| unlinked(first).into());
                diagnostic.add_cause(Diagnostic { repeat_of, ..unlinked(cause) });
            }
            if let Facts::Uninit(UninitSource::Memory { object, .. }, _) = finding.finding.facts
                && let Some(cause) = scene.target(object).region().and_then(|region| region.allocation.uninit_cause())
            {
                diagnostic.add_cause(cause);
            }
            let first = finding.repeat_of.map(|first| &diagnostics[first.0 as usize]);
            diagnostic.repeat_of = first.map(|first| Diagnostic { follows_from: Vec::new(), ..first.clone() }.into());
            diagnostics.push(diagnostic);
        }
        diagnostics
    }

    /// A cause comes before its symptoms, and a finding before its repeats.
    fn in_order(&self, scene: &Machine, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        let is_distinct = |(finding, diagnostic): &(&Entry, Diagnostic)| {
            let loc = scene.run.prepared.locs.get(finding.finding.loc);
            let cause = (finding.finding.kind, finding.subject, finding.follows_from, diagnostic.follows_from.len());
            seen.insert((cause, loc.file, loc.line, loc.function.clone(), diagnostic.problem.clone()))
                || finding.finding.stops_launch
        };
        let mut diagnostics: Vec<_> =
            self.list.iter().zip(diagnostics).filter(is_distinct).map(|pair| pair.1).collect();
        diagnostics.sort_by_key(|diagnostic| !diagnostic.follows_from.is_empty());
        diagnostics
    }

    /// The drafts of a launch that has ended. Memory that a mistake left unwritten keeps its draft for later launches.
    pub fn finish(&self, scene: &Machine) -> Vec<Diagnostic> {
        let diagnostics = self.linked_diagnostics(scene);
        for (finding, diagnostic) in self.list.iter().zip(&diagnostics) {
            if let Some(region) = finding.leaves_uninit.and_then(|object| scene.target(object).region()) {
                region.allocation.set_uninit_cause(diagnostic);
            }
        }
        self.in_order(scene, diagnostics)
    }

    /// Whether there are findings that the launcher has not been given to keep.
    pub fn has_news(&self) -> bool {
        self.list.len() > self.checkpointed
    }

    pub fn checkpoint(&mut self, scene: &Machine) {
        self.checkpointed = self.list.len();
        scene.run.launch.sink.checkpoint(self.in_order(scene, self.linked_diagnostics(scene)));
    }
}
