//! Merges the reporters of consecutive batches of groups into the one that a single run of them all would have.

use clsan_diagnostic::Extent;

use super::{Entry, FindingId, Reporter};
use crate::exec::RunContext;
use crate::explain::{Facts, Finding};

impl Reporter {
    /// All groups of `later` must come after those so far.
    pub fn merge(&mut self, run: &RunContext, later: Self) {
        let mut ids = Vec::with_capacity(later.entries.len());
        for mut entry in later.entries {
            entry.first.follows_from = entry.first.follows_from.map(|cause: FindingId| ids[cause.0 as usize]);
            ids.push(self.merge_entry(run, entry));
        }
        self.misread.merge(later.misread, &ids);
        self.dropped += later.dropped;
        self.faulty_groups.extend(later.faulty_groups);
        self.faulty_locs.extend(later.faulty_locs);
    }

    fn merge_entry(&mut self, run: &RunContext, mut entry: Entry) -> FindingId {
        let new = self.next_id();
        let (summary, id) = self.ids_for(&entry.first);
        entry.repeat_of = (id != summary).then_some(summary);
        if let Some(repeat) = entry.as_repeat.take().filter(|_| summary != new) {
            self.add_totals(run, summary, &entry.finding);
            let Finding { stored_lane, stops_launch, .. } = entry.finding;
            entry.finding = Finding { stored_lane, stops_launch, ..repeat.finding };
        }
        if id == new {
            self.entries.push(entry);
            return id;
        }
        let known = self.entry(id);
        if id != summary {
            add_work_items(&mut known.finding, &entry.finding);
        }
        known.finding.stored_lane = known.finding.stored_lane.or(entry.finding.stored_lane);
        known.finding.stops_launch |= entry.finding.stops_launch;
        known.leaves_uninit = entry.leaves_uninit.or(known.leaves_uninit);
        known.uninit_words.merge(entry.uninit_words);
        id
    }

    /// Adds what a later batch has summed up of the same mistake.
    fn add_totals(&mut self, run: &RunContext, id: FindingId, later: &Finding) {
        let finding = self.summary_of(id);
        add_work_items(finding, later);
        include(&mut finding.pixels, &later.pixels);
        finding.endless |= later.endless;
        match (&mut finding.facts, &later.facts) {
            (Facts::Access(access), Facts::Access(later)) => {
                let span = &mut access.offsets.span;
                *span = span.start.min(later.offsets.span.start)..span.end.max(later.offsets.span.end);
                access.offsets.last = later.offsets.last;
            }
            (Facts::Race(race), Facts::Race(later)) => {
                race.include(later);
                for (&pair, barriers) in &later.pairs {
                    race.pairs.entry(pair).or_insert_with(|| barriers.clone()).retain(|site| barriers.contains(site));
                }
            }
            (Facts::Uninit(..), _) => {}
            _ => return,
        }
        let earlier_loc = |finding: &Finding| finding.facts.earlier_access().map(|access| run.code.loc(access.site));
        let shown = earlier_loc(finding).map(|loc| run.line(loc));
        let locs = earlier_loc(later).into_iter().chain([later.loc]).chain(later.other_locs.iter().copied());
        locs.filter(|&loc| Some(run.line(loc)) != shown).for_each(|loc| self.also_at(run, id, loc));
    }
}

fn add_work_items(finding: &mut Finding, later: &Finding) {
    finding.count += later.count;
    finding.last = later.last;
    include(&mut finding.work_items, &later.work_items);
}

fn include(extent: &mut Option<Extent>, other: &Option<Extent>) {
    if let Some(Extent { size, low, high }) = other {
        [low, high].into_iter().for_each(|corner| Extent::include(extent, size, corner));
    }
}
