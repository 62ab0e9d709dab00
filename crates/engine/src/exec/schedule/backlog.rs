//! Sub-groups that are held up by a work-item in a waiting loop.
//!
//! The sub-groups of a group make progress independently, but the work-items of one sub-group need not. So while one
//! of them waits, the other sub-groups run and the rest of its own does not.

use std::collections::VecDeque;
use std::ops::Range;

use clsan_ir::SyncOp;
use clsan_ir::abi::FINISHED;

use crate::checks::ReportingMonitor;
use crate::exec::{GivenUp, Machine, Worker};

/// After this many rounds in which no waiting loop has changed its state, none ever will.
const IDLE_ROUNDS_OF_DEADLOCK: u32 = 4;

pub struct Backlog {
    /// By sub-group, and empty for code that never yields.
    queues: Vec<Queue>,
    idle_rounds: u32,
}

#[derive(Clone, Default)]
struct Queue {
    /// The work-items that have yet to run, each with the stop to run from. The first is the one that waits.
    items: VecDeque<(usize, u32)>,
    /// The state of the first one's loop, if it has gone round more than once and has a state.
    state: Option<u64>,
}

impl Backlog {
    pub fn new(machine: &Machine) -> Self {
        let yields = machine.run.code.yields;
        Self { queues: vec![Queue::default(); if yields { machine.sub_groups().count() } else { 0 }], idle_rounds: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.queues.iter().all(|queue| queue.items.is_empty())
    }

    pub fn holds_up(&self, sub_group: usize) -> bool {
        self.queues.get(sub_group).is_some_and(|queue| !queue.items.is_empty())
    }
}

impl Worker<'_> {
    /// Runs work-items from the kernel's start or from a sync point, as far as no wait holds them up.
    #[inline]
    pub(super) fn resume(&mut self, backlog: &mut Backlog, stop: u32, items: Range<usize>) -> Result<(), GivenUp> {
        if backlog.queues.is_empty() {
            return self.run_region(stop, items);
        }
        let sub_groups = self.machine.run.info.sub_groups();
        for item in items {
            let queue = &mut backlog.queues[sub_groups.of(item as u32)];
            queue.items.push_back((item, stop));
            if queue.items.len() == 1 {
                self.drain(queue)?;
            }
        }
        Ok(())
    }

    /// Gives each waiting loop one more round. `others_moved` says whether other sub-groups have run since the last.
    pub(super) fn retry_waits(&mut self, backlog: &mut Backlog, others_moved: bool) -> Result<(), GivenUp> {
        // In a deadlock the first loop runs alone, until its polls report the hang.
        let turns = if backlog.idle_rounds < IDLE_ROUNDS_OF_DEADLOCK { usize::MAX } else { 1 };
        let mut moved = others_moved;
        for queue in backlog.queues.iter_mut().filter(|queue| !queue.items.is_empty()).take(turns) {
            let before = (queue.items.front().copied(), queue.state);
            self.drain(queue)?;
            moved |= queue.state.is_none() || before != (queue.items.front().copied(), queue.state);
        }
        backlog.idle_rounds = if moved { 0 } else { backlog.idle_rounds.saturating_add(1) };
        // A loop that repeats itself while something else moves may yet end.
        if moved {
            self.carefully(|careful: &mut ReportingMonitor, _| careful.forget_spin());
        }
        Ok(())
    }

    /// Runs the queue's work-items in turn, until one of them yields.
    fn drain(&mut self, queue: &mut Queue) -> Result<(), GivenUp> {
        queue.state = None;
        while let Some((item, from)) = queue.items.pop_front() {
            self.run_region(from, item..item + 1)?;
            let machine = &mut self.machine;
            let stop = machine.sync_point_ids[item];
            if stop != FINISHED && machine.sync_point(stop).sync == SyncOp::Yield {
                let [repeats, state] =
                    [0, 1].map(|position| machine.sync_argument(machine.sync_point(stop), item, position));
                queue.state = (repeats != 0).then_some(state);
                queue.items.push_front((item, stop));
                break;
            }
        }
        Ok(())
    }
}
