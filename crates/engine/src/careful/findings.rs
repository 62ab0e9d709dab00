//! The findings of one launch: one for each cause, with its first example and the work-items that share it.

use clsan_ir::PlaceId;
use clsan_report::{Checks, Draft, Extent, Kind, Severity, channel};
use rustc_hash::FxHashMap;

use super::Careful;
use super::cause::Cause;
use crate::debugger;
use crate::exec::Machine;
use crate::explain::Scene;
use crate::launch::WorkItem;
use crate::races::Order;

/// The most places that one finding shows beside its own.
const MOST_OTHER_PLACES: usize = 6;

/// What tells two causes of one kind apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    /// A file and a line.
    pub line: (u32, u32),
    pub object: Option<usize>,
    pub variable: Option<u32>,
}

pub struct Finding {
    pub kind: Kind,
    pub place: PlaceId,
    pub cause: Cause,
    /// Other lines where the same cause shows.
    pub other_places: Vec<PlaceId>,
    pub first: WorkItem,
    pub last: WorkItem,
    pub count: u64,
    /// The boxes around the global ids, and around the pixels outside an image.
    pub work_items: Option<Extent>,
    pub pixels: Option<Extent>,
    /// The launch was stopped because one work-item did this without end.
    pub endless: bool,
    subject: Subject,
    /// A bit for each work-item of the last one's group that was counted.
    counted: Vec<u64>,
}

impl Finding {
    fn count(&mut self, item: WorkItem, range: &crate::Range) {
        if item.group != self.last.group {
            self.counted.clear();
        }
        let (word, bit) = (item.local as usize / 64, 1 << (item.local % 64));
        self.counted.resize(self.counted.len().max(word + 1), 0);
        if self.counted[word] & bit == 0 {
            self.counted[word] |= bit;
            self.count += 1;
            self.last = item;
            if item.local != Order::COPIER {
                let axes = 0..range.dimensions as usize;
                let size = [0, 1, 2].map(|axis| range.offset[axis].saturating_add(range.global[axis]));
                Extent::include(
                    &mut self.work_items,
                    &size[axes.clone()],
                    &range.global_id(item).map(|id| id as i64)[axes],
                );
            }
        }
    }

    pub fn also_at(&mut self, place: PlaceId, scene: &Scene) {
        let is_new = |known: &PlaceId| scene.line(*known) != scene.line(place);
        if is_new(&self.place) && self.other_places.len() < MOST_OTHER_PLACES && self.other_places.iter().all(is_new) {
            self.other_places.push(place);
        }
    }
}

pub struct Findings {
    checks: Checks,
    range: crate::Range,
    list: Vec<Finding>,
    positions: FxHashMap<(Kind, Subject), usize>,
    deposited: usize,
    /// In order.
    pub faulty_groups: Vec<u64>,
}

impl Findings {
    pub fn new(checks: Checks, range: crate::Range) -> Self {
        Self {
            checks,
            range,
            list: Vec::new(),
            positions: FxHashMap::default(),
            deposited: 0,
            faulty_groups: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Counts a work-item for a finding, which is made if it is new. `None` when its check is off.
    pub fn add(
        &mut self,
        (kind, subject): (Kind, Subject),
        place: PlaceId,
        item: WorkItem,
        cause: impl FnOnce() -> Cause,
    ) -> Option<&mut Finding> {
        if !self.checks.reports(kind) {
            return None;
        }
        let position = *self.positions.entry((kind, subject)).or_insert_with(|| {
            if debugger::is_attached() && kind.severity() == Severity::Error {
                let id = &self.range.global_id(WorkItem { local: item.local % Order::COPIER, ..item })
                    [..self.range.dimensions as usize];
                debugger::pause(&format!("{kind} in work-item {id:?}"));
            }
            let (other_places, counted, endless) = Default::default();
            let (cause, first, last) = (cause(), item, item);
            self.list.push(Finding {
                kind,
                place,
                cause,
                other_places,
                first,
                last,
                count: 0,
                work_items: None,
                pixels: None,
                endless,
                subject,
                counted,
            });
            self.list.len() - 1
        });
        if self.faulty_groups.last() != Some(&item.group) {
            self.faulty_groups.push(item.group);
        }
        self.list[position].count(item, &self.range);
        Some(&mut self.list[position])
    }

    /// Whether there is a finding of this kind about the object, away from a line.
    pub fn has_other(&self, kind: Kind, object: usize, line: (u32, u32)) -> bool {
        self.list
            .iter()
            .any(|found| found.kind == kind && found.subject.object == Some(object) && found.subject.line != line)
    }

    pub fn add_worded(&mut self, kind: Kind, subject: Subject, item: WorkItem, draft: Draft) {
        self.add((kind, subject), PlaceId::default(), item, || Cause::Worded(draft.into()));
    }

    pub fn raise_counts(&mut self, counts: &[(PlaceId, u64)], scene: &Scene) {
        for finding in self.list.iter_mut().filter(|finding| finding.kind != Kind::DataRace) {
            let here = counts.iter().filter(|(place, _)| scene.line(*place) == finding.subject.line);
            finding.count = here.map(|found| found.1).fold(finding.count, u64::max);
        }
    }

    pub fn drafts(&self, scene: &Scene) -> Vec<Draft> {
        // Reading too early finds memory unwritten, which is then only a symptom.
        let is_early = |finding: &&Finding| matches!(finding.kind, Kind::DataRace | Kind::AsyncCopy);
        let early = self.list.iter().filter(is_early).filter_map(|found| found.subject.object);
        let early: Vec<usize> = early.flat_map(|object| scene.aliases(object).chain([object])).collect();
        let is_symptom = |finding: &Finding| {
            finding.kind == Kind::Uninitialized && finding.subject.object.is_some_and(|object| early.contains(&object))
        };
        self.list.iter().filter(|finding| !is_symptom(finding)).map(|finding| scene.draft(finding)).collect()
    }

    /// Whether there are findings that the launcher has not been given to keep.
    pub fn has_news(&self) -> bool {
        self.list.len() > self.deposited
    }

    pub fn deposit(&mut self, scene: &Scene) {
        self.deposited = self.list.len();
        channel::deposit(self.drafts(scene));
    }
}

impl Careful<'_> {
    /// Counts the running work-item for a finding at a site. `word` puts it into words if it is new.
    pub(super) fn report(
        &mut self,
        machine: &Machine,
        kind: Kind,
        site: u32,
        word: impl FnOnce(&Scene, PlaceId) -> Draft,
    ) {
        self.report_for(machine, machine.item(), (kind, None), site, word);
    }

    pub(super) fn report_for(
        &mut self,
        machine: &Machine,
        item: WorkItem,
        (kind, object): (Kind, Option<usize>),
        site: u32,
        word: impl FnOnce(&Scene, PlaceId) -> Draft,
    ) -> Option<&mut Finding> {
        let (scene, place) = (Scene::of(machine), self.attempt.code.place(site));
        let subject = Subject { line: scene.line(place), object, variable: None };
        self.findings.add((kind, subject), place, item, || Cause::Worded(word(&scene, place).into()))
    }
}
