//! Schedules sub-groups that are blocked by a work-item in a spin-wait loop.
//!
//! The sub-groups of a group make progress independently, but the work-items of one sub-group need not. So while one
//! of them waits, the other sub-groups run and the rest of its own does not.

use std::collections::VecDeque;
use std::ops::Range;

use clsan_ir::SyncOp;
use clsan_ir::abi::FINISHED;

use crate::exec::{HookResult, Machine, Monitor, Worker};

/// After this many rounds in which no waiting loop has changed its state, the group is taken to be deadlocked.
const MAX_IDLE_ROUNDS: u32 = 4;

pub struct WaitQueues {
    /// By sub-group, and empty for code that never yields or that runs in lockstep.
    queues: Vec<Queue>,
    idle_rounds: u32,
}

#[derive(Default)]
struct Queue {
    /// The work-items that have yet to run, each with the sync point to resume from. The first is the one that waits.
    items: VecDeque<(usize, u32)>,
    /// The state of the first one's loop, if it has iterated more than once and has a state.
    state: Option<u64>,
}

impl WaitQueues {
    pub fn new(machine: &Machine) -> Self {
        let yields = machine.run.code.yields && !machine.run.code.has_steps;
        let queues = if yields { machine.sub_groups().map(|_| Queue::default()).collect() } else { Vec::new() };
        Self { queues, idle_rounds: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.queues.iter().all(|queue| queue.items.is_empty())
    }

    pub fn is_blocked(&self, sub_group: usize) -> bool {
        self.queues.get(sub_group).is_some_and(|queue| !queue.items.is_empty())
    }
}

impl<M: Monitor> Worker<'_, M> {
    /// Runs work-items from the kernel's start or from a sync point, or queues them behind one that waits.
    #[inline]
    pub(super) fn resume(&mut self, waits: &mut WaitQueues, id: u32, items: Range<usize>) -> HookResult {
        if waits.queues.is_empty() {
            return self.run_region(id, items);
        }
        let sub_groups = self.machine.run.info.sub_groups();
        for item in items {
            let queue = &mut waits.queues[sub_groups.of(item as u32)];
            queue.items.push_back((item, id));
            if queue.items.len() == 1 {
                self.drain(queue)?;
            }
        }
        Ok(())
    }

    /// Runs one more iteration of each waiting loop. `others_moved` tells whether other sub-groups have run since the
    /// last.
    pub(super) fn retry_waits(&mut self, waits: &mut WaitQueues, others_moved: bool) -> HookResult {
        // In a deadlock the first loop runs alone, until its polls report the hang.
        let turns = if waits.idle_rounds < MAX_IDLE_ROUNDS { usize::MAX } else { 1 };
        let mut moved = others_moved;
        for queue in waits.queues.iter_mut().filter(|queue| !queue.items.is_empty()).take(turns) {
            let before = (queue.items.front().copied(), queue.state);
            self.drain(queue)?;
            moved |= queue.state.is_none() || before != (queue.items.front().copied(), queue.state);
        }
        waits.idle_rounds = if moved { 0 } else { waits.idle_rounds.saturating_add(1) };
        // A loop that repeats itself while something else moves may yet end.
        if moved {
            self.machine.spin = Default::default();
        }
        Ok(())
    }

    /// Runs the queue's work-items in turn, until one of them yields.
    fn drain(&mut self, queue: &mut Queue) -> HookResult {
        queue.state = None;
        while let Some((item, from)) = queue.items.pop_front() {
            self.run_region(from, item..item + 1)?;
            let machine = &self.machine;
            let id = machine.sync_point_ids[item];
            if id != FINISHED && machine.sync_point(id).sync == SyncOp::Yield {
                let [repeats, state] =
                    [0, 1].map(|position| machine.sync_argument(machine.sync_point(id), item, position));
                queue.state = (repeats != 0).then_some(state);
                queue.items.push_front((item, id));
                break;
            }
        }
        Ok(())
    }
}
