//! Turns a launch's findings into drafts, each linked to its likely causes and to the finding that it repeats.

use clsan_diagnostic::Draft;
use rustc_hash::FxHashSet;

use super::{Finding, FindingId, Findings};
use crate::careful::cause::{Cause, Source};
use crate::explain::Scene;

impl Findings {
    /// The draft of each finding, with its causes.
    fn linked_drafts(&self, scene: &Scene) -> Vec<Draft> {
        let mut drafts: Vec<Draft> = Vec::with_capacity(self.list.len());
        let unlinked = |id: FindingId| scene.draft(&self.list[id.0 as usize]);
        for finding in &self.list {
            let mut draft = scene.draft(finding);
            if let Some(cause) = finding.follows_from {
                draft.add_cause(drafts[cause.0 as usize].clone());
            }
            for cause in self.misread.owners_of_all(&finding.words) {
                let repeat_of = self.list[cause.0 as usize].repeat_of.map(|first| unlinked(first).into());
                draft.add_cause(Draft { repeat_of, ..unlinked(cause) });
            }
            if let Cause::Unwritten(Source::Memory { object, .. }, _) = finding.cause
                && let Some(cause) = scene.region(object).and_then(|region| region.allocation.cause_of_gaps())
            {
                draft.add_cause(cause);
            }
            let first = finding.repeat_of.map(|first| &drafts[first.0 as usize]);
            draft.repeat_of = first.map(|first| Draft { follows_from: Vec::new(), ..first.clone() }.into());
            drafts.push(draft);
        }
        drafts
    }

    /// A cause comes before its symptoms, and a finding before its repeats.
    fn in_order(&self, scene: &Scene, drafts: Vec<Draft>) -> Vec<Draft> {
        let mut seen = FxHashSet::default();
        let is_distinct = |(finding, draft): &(&Finding, Draft)| {
            let place = scene.place(finding.place);
            let cause = (finding.kind, finding.subject, finding.follows_from, draft.follows_from.len());
            seen.insert((cause, place.file, place.line, place.function.clone(), draft.message.clone()))
                || finding.stops_launch
        };
        let mut drafts: Vec<_> = self.list.iter().zip(drafts).filter(is_distinct).map(|pair| pair.1).collect();
        drafts.sort_by_key(|draft| !draft.follows_from.is_empty());
        drafts
    }

    /// The drafts of a launch that has ended. Memory that a mistake left unwritten keeps its draft for later launches.
    pub fn finish(&self, scene: &Scene) -> Vec<Draft> {
        let drafts = self.linked_drafts(scene);
        for (finding, draft) in self.list.iter().zip(&drafts) {
            if let Some(region) = finding.leaves_unwritten.and_then(|object| scene.region(object)) {
                region.allocation.set_cause_of_gaps(draft);
            }
        }
        self.in_order(scene, drafts)
    }

    /// Whether there are findings that the launcher has not been given to keep.
    pub fn has_news(&self) -> bool {
        self.list.len() > self.deposited
    }

    pub fn deposit(&mut self, scene: &Scene) {
        self.deposited = self.list.len();
        clsan_ipc::deposit(self.in_order(scene, self.linked_drafts(scene)));
    }
}
