//! An index of the memory that queued commands may access, to find those that may conflict with a new one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::host::Access;
use clsan_os::intervals::IntervalMap;

use crate::order::clock::VectorClock;
use crate::order::task::Task;

pub(super) type DeclaredAccess = (Range<usize>, Access);

/// For each range and timeline, the commands that access it, oldest first.
type Accessors = IntervalMap<usize, VecDeque<Arc<Task>>>;

/// Accesses that are known to conflict are kept apart: they need no marking, so a search stops at the first of them.
pub(super) struct AccessIndex {
    /// Both are indexed by [`Access`].
    ordered: [Accessors; 2],
    conflicting: [Accessors; 2],
}

fn insert(accessors: &mut Accessors, range: &Range<usize>, task: Arc<Task>) {
    let tasks = accessors.get_or_default(range, task.point.timeline);
    let place = tasks.iter().rposition(|other| other.serial <= task.serial).map_or(0, |index| index + 1);
    tasks.insert(place, task);
}

impl AccessIndex {
    pub const fn new() -> Self {
        Self { ordered: [const { IntervalMap::new() }; 2], conflicting: [const { IntervalMap::new() }; 2] }
    }

    /// Adds an access, and calls `on_conflict` for each concurrent command that it conflicts with, and then for `task`.
    /// `clock` is `None` if `task` is known to follow all the others.
    pub fn add(
        &mut self,
        task: &Arc<Task>,
        (range, access): &DeclaredAccess,
        clock: Option<&VectorClock>,
        mut on_conflict: impl FnMut(&Task),
    ) {
        let mut may_conflict = false;
        for other in [Access::Write, Access::Read].into_iter().filter(|other| other.conflicts_with(*access)) {
            let Some(clock) = clock else { break };
            // A command that another thread has since enqueued on the same timeline follows the new one.
            let has_concurrent = |(_, timeline, tasks): &(_, usize, &VecDeque<Arc<Task>>)| {
                *timeline != task.point.timeline && tasks.back().is_some_and(|last| !clock.includes(last.point))
            };
            let ordered = &mut self.ordered[other as usize];
            let conflicting = &mut self.conflicting[other as usize];
            let found = ordered.overlapping(range.clone()).filter(has_concurrent);
            for (range, timeline) in found.map(|(range, timeline, _)| (range, timeline)).collect::<Vec<_>>() {
                let mut tasks = ordered.remove(&range, timeline).unwrap_or_default();
                for concurrent in tasks.split_off(tasks.partition_point(|earlier| clock.includes(earlier.point))) {
                    on_conflict(&concurrent);
                    insert(conflicting, &range, concurrent);
                }
                if !tasks.is_empty() {
                    ordered.insert(&range, timeline, tasks);
                }
                may_conflict = true;
            }
            may_conflict = may_conflict || conflicting.overlapping(range.clone()).any(|entry| has_concurrent(&entry));
        }
        if may_conflict {
            on_conflict(task);
        }
        let accessors = if may_conflict { &mut self.conflicting } else { &mut self.ordered };
        insert(&mut accessors[*access as usize], range, task.clone());
    }

    /// Removes an access of a command that is about to run, which is the oldest on its timeline.
    pub fn remove(&mut self, task: &Task, (range, access): &DeclaredAccess) {
        for accessors in [&mut self.ordered[*access as usize], &mut self.conflicting[*access as usize]] {
            let Some(tasks) = accessors.get_mut(range, task.point.timeline) else { continue };
            if tasks.pop_front_if(|first| first.serial == task.serial).is_some() {
                if tasks.is_empty() {
                    accessors.remove(range, task.point.timeline);
                }
                return;
            }
        }
    }
}
