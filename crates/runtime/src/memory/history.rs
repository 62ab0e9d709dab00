//! Race detection between commands: finds accesses to the same bytes that happens-before does not order.
//!
//! As in FastTrack (Flanagan and Freund, PLDI 2009), a past access is stored as one point on a timeline, and a new one
//! tests that point against its vector clock. An access is dropped once a later one subsumes it, or once the host has
//! waited for it. A conflict with a launch that did not record its accesses is only a possible one.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::host::Access;
use clsan_os::intervals::IntervalMap;
use smallvec::SmallVec;

use super::Footprint;
use crate::order::{Task, TimelinePoint, VectorClock, scheduler};

/// With more timelines than this in a history, testing them all is no faster than searching its entries.
const MAX_SUMMARISED_TIMELINES: usize = 8;
const MIN_PRUNED: usize = 16;

struct PastAccess {
    task: Arc<Task>,
    footprint: Footprint,
}

/// Keyed by the hull of the bytes, and by timeline.
type Entries = IntervalMap<usize, SmallVec<[PastAccess; 1]>>;

/// The accesses to one allocation that a future command may be unordered with.
#[derive(Default)]
pub struct History {
    /// Indexed by [`class`], so that an access is compared only with those that it can conflict with.
    classes: [Entries; 4],
    /// The last point of each timeline that has an entry. One more than `MAX_SUMMARISED_TIMELINES` marks an overflow.
    latest: SmallVec<[TimelinePoint; 2]>,
    /// The entries added since the last pruning, and the entries that it kept.
    added: usize,
    kept: usize,
}

pub struct Conflict {
    /// In the order of enqueueing.
    pub accesses: [(Arc<Task>, Access); 2],
    /// The one of the two commands that ran first.
    pub ran_first: Arc<Task>,
    pub bytes: Range<usize>,
    /// False when one of the two is a launch that did not record its accesses.
    pub is_certain: bool,
}

const CLASSES: [(Access, bool); 4] =
    [(Access::Write, false), (Access::Write, true), (Access::Read, false), (Access::Read, true)];

fn class(footprint: &Footprint) -> usize {
    2 * usize::from(footprint.access == Access::Read) + usize::from(footprint.is_atomic)
}

impl History {
    pub const fn new() -> Self {
        Self { classes: [const { IntervalMap::new() }; 4], latest: SmallVec::new_const(), added: 0, kept: 0 }
    }

    /// The conflicting entries that `clock` does not include, each with the first bytes of the conflict.
    fn unordered_conflicts(
        &self,
        clock: &VectorClock,
        footprint: &Footprint,
    ) -> impl Iterator<Item = (&PastAccess, Range<usize>)> {
        let follows_all =
            self.latest.len() <= MAX_SUMMARISED_TIMELINES && self.latest.iter().all(|&point| clock.includes(point));
        let classes = self.classes.iter().zip(CLASSES).filter(move |(_, (access, is_atomic))| {
            !follows_all && access.conflicts_with(footprint.access) && !(*is_atomic && footprint.is_atomic)
        });
        let near = classes.flat_map(|(entries, _)| entries.overlapping(footprint.bytes.hull()));
        // A timeline's entries are sorted, so the unordered ones are at its end.
        let unordered =
            near.flat_map(|(.., entries)| entries.iter().rev().take_while(|e| !clock.includes(e.task.point)));
        unordered.filter_map(|entry| Some((entry, entry.footprint.conflict(footprint)?)))
    }

    /// Whether [`Self::add`] would find a conflict.
    pub fn has_conflict(&self, task: &Task, footprint: &Footprint) -> bool {
        self.unordered_conflicts(&task.clock(), footprint).next().is_some()
    }

    /// Records an access by a running task. `conflicts` gets one entry for each call stack that it races with.
    pub fn add(&mut self, task: &Arc<Task>, footprint: Footprint, conflicts: &mut Vec<Conflict>) {
        let mut repeated = Vec::new();
        for (earlier, bytes) in self.unordered_conflicts(&task.clock(), &footprint) {
            let is_certain = earlier.footprint.bytes.is_exact() && footprint.bytes.is_exact();
            let mut accesses = [(earlier.task.clone(), earlier.footprint.access), (task.clone(), footprint.access)];
            accesses.sort_by_key(|(task, _)| task.serial);
            let conflict = Conflict { accesses, ran_first: earlier.task.clone(), bytes, is_certain };
            // Report the latest command, and the first of its footprints, which is a write if it has one.
            match conflicts.iter_mut().find(|found| found.ran_first.call.stack == earlier.task.call.stack) {
                Some(found) if found.rank() < conflict.rank() => *found = conflict,
                Some(_) => {}
                None => conflicts.push(conflict),
            }
            if is_certain && earlier.task.call.stack == task.call.stack && footprint.subsumes(&earlier.footprint) {
                repeated.push((class(&earlier.footprint), earlier.footprint.bytes.hull(), earlier.task.point));
            }
        }
        // Drop earlier iterations of a racing loop, which would otherwise take quadratic time.
        for (class, hull, point) in repeated {
            let mut entries = self.classes[class].remove(&hull, point.timeline).unwrap_or_default();
            entries.retain(|entry| entry.task.point != point);
            if !entries.is_empty() {
                self.classes[class].insert(&hull, point.timeline, entries);
            }
        }

        self.note_latest(task.point);
        let entries = self.classes[class(&footprint)].get_or_default(&footprint.bytes.hull(), task.point.timeline);
        let before = entries.len();
        while entries.last().is_some_and(|last| footprint.subsumes(&last.footprint)) {
            entries.pop();
        }
        entries.push(PastAccess { task: task.clone(), footprint });
        self.added += usize::from(entries.len() > before);
        if self.added > self.kept.max(MIN_PRUNED) {
            self.prune();
        }
    }

    fn note_latest(&mut self, point: TimelinePoint) {
        match self.latest.iter().position(|latest| latest.timeline == point.timeline) {
            Some(index) => self.latest[index].position = self.latest[index].position.max(point.position),
            None if self.latest.len() <= MAX_SUMMARISED_TIMELINES => self.latest.push(point),
            None => {}
        }
    }

    fn prune(&mut self) {
        let watermark = scheduler::completed_watermark();
        let mut points = Vec::new();
        for class in &mut self.classes {
            class.retain(|entries| {
                entries.retain(|entry| !watermark.includes(entry.task.point));
                points.extend(entries.iter().map(|entry| entry.task.point));
                !entries.is_empty()
            });
        }
        self.added = 0;
        self.kept = points.len();
        self.latest.clear();
        points.into_iter().for_each(|point| self.note_latest(point));
    }
}

impl Conflict {
    fn rank(&self) -> (bool, u64) {
        (self.is_certain, self.ran_first.serial)
    }

    /// Sorts conflicts for reporting: certain ones first, then the most recent.
    pub fn latest_first(mut conflicts: Vec<Self>) -> impl Iterator<Item = Self> {
        conflicts.sort_by_key(|conflict| std::cmp::Reverse(conflict.rank()));
        conflicts.into_iter()
    }
}
