//! The memory that queued commands may use, to find those that clash with a new one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use clsan_os::intervals::IntervalMap;

use crate::memory::Access;
use crate::order::clock::Clock;
use crate::order::task::Task;

pub(super) type Claim = (Range<usize>, Access);

/// The commands of each chain that claim a range, oldest first.
type Claimants = IntervalMap<usize, VecDeque<Arc<Task>>>;

/// A claim that is known to clash is kept apart, since one of those is enough to tell that a new command clashes too.
pub(super) struct Claims {
    /// Each by [`Access`].
    uncontested: [Claimants; 2],
    contested: [Claimants; 2],
}

fn insert(claimants: &mut Claimants, range: &Range<usize>, task: Arc<Task>) {
    let tasks = claimants.get_or_default(range, task.step.chain);
    let place = tasks.iter().rposition(|other| other.serial <= task.serial).map_or(0, |index| index + 1);
    tasks.insert(place, task);
}

impl Claims {
    pub const fn new() -> Self {
        Self { uncontested: [const { IntervalMap::new() }; 2], contested: [const { IntervalMap::new() }; 2] }
    }

    /// Adds a claim, and tells `contest` of the commands that clash with nothing known to order them, the new one too.
    /// `clock` is `None` if the new one is known to follow all the others.
    pub fn add(&mut self, task: &Arc<Task>, claim: &Claim, clock: Option<&Clock>, mut contest: impl FnMut(&Task)) {
        let (range, access) = claim;
        let mut is_contested = false;
        for other in [Access::Write, Access::Read].into_iter().filter(|other| other.clashes(*access)) {
            let Some(clock) = clock else { break };
            // A command of the same chain that another thread has enqueued meanwhile follows the new one.
            let has_rival = |(_, chain, tasks): &(_, usize, &VecDeque<Arc<Task>>)| {
                *chain != task.step.chain && tasks.back().is_some_and(|last| !clock.includes(last.step))
            };
            let uncontested = &mut self.uncontested[other as usize];
            let contested = &mut self.contested[other as usize];
            let found = uncontested.overlapping(range.clone()).filter(has_rival);
            for (range, chain) in found.map(|(range, chain, _)| (range, chain)).collect::<Vec<_>>() {
                let mut tasks = uncontested.remove(&range, chain).unwrap_or_default();
                for rival in tasks.split_off(tasks.partition_point(|earlier| clock.includes(earlier.step))) {
                    contest(&rival);
                    insert(contested, &range, rival);
                }
                if !tasks.is_empty() {
                    uncontested.insert(&range, chain, tasks);
                }
                is_contested = true;
            }
            is_contested = is_contested || contested.overlapping(range.clone()).any(|entry| has_rival(&entry));
        }
        if is_contested {
            contest(task);
        }
        let claimants = if is_contested { &mut self.contested } else { &mut self.uncontested };
        insert(&mut claimants[*access as usize], range, task.clone());
    }

    /// For a command that is about to run, which is the oldest of its chain.
    pub fn remove(&mut self, task: &Task, (range, access): &Claim) {
        for claimants in [&mut self.uncontested[*access as usize], &mut self.contested[*access as usize]] {
            let Some(tasks) = claimants.get_mut(range, task.step.chain) else { continue };
            if tasks.pop_front_if(|first| first.serial == task.serial).is_some() {
                if tasks.is_empty() {
                    claimants.remove(range, task.step.chain);
                }
                return;
            }
        }
    }
}
