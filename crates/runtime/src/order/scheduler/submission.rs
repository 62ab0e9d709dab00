//! A command on its way into the queue.

use std::any::Any;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use super::state::{Command, Holds, STATE, Tasks};
use super::{device, run_oldest};
use crate::memory::Access;
use crate::order::clock::Clock;
use crate::order::task::{Demand, Status, Task};
use crate::{Call, lifecycle};

const MOST_QUEUED: usize = 1024;

/// A command that has its place in the order. It is queued when this is dropped.
pub(crate) struct Submission {
    command: Command,
    holds: Holds,
}

impl Submission {
    pub fn new(call: Call, kernel: Option<Arc<str>>, after: Tasks, explicit: usize, mut clock: Clock) -> Self {
        let gated = after.iter().any(|task| task.gated && !task.status().is_over());
        after.iter().for_each(|earlier| clock.join(&earlier.progress.lock().clock));
        let mut state = STATE.lock();
        clock.join(&state.observed);
        let step = state.chains.extend(after.iter().rev().map(|task| task.step), &clock);
        clock.include(step);
        state.last_serial += 1;
        let task =
            Arc::new(Task { serial: state.last_serial, kernel, step, gated, ..Task::new(call, Status::Queued, clock) });
        let (claims, rivals) = Default::default();
        Self { command: Command { task, after, explicit, claims, rivals, work: None }, holds: Vec::new() }
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.command.task
    }

    /// Whether the program itself decides, by a user event, when the command may start. Until then it may do as it
    /// likes with the command's memory.
    pub fn is_gated(&self) -> bool {
        self.command.task.gated
    }

    /// Notes addresses that the command may use.
    pub fn claim(&mut self, addresses: Range<usize>, access: Access) {
        self.command.claims.push((addresses, access));
    }

    /// Keeps something until the host has waited for the command.
    pub fn hold(&mut self, hold: impl Any + Send) {
        self.holds.push(Box::new(hold));
    }

    pub fn submit(mut self, work: impl FnOnce(&Arc<Task>) + Send + 'static) -> Arc<Task> {
        self.command.work = Some(Box::new(work));
        self.command.task.clone()
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        let Command { task, after, explicit, claims, rivals, work } = &mut self.command;
        let (after, claims, rivals, work) = (take(after), take(claims), take(rivals), take(work));
        let mut command = Command { task: task.clone(), after, explicit: *explicit, claims, rivals, work };
        lifecycle::finish_commands_at_exit();

        let mut state = STATE.lock();
        device::start(&mut state);
        state.find_rivals(&mut command);
        let place = state.queued.iter().rposition(|other| other.task.serial < task.serial).map_or(0, |i| i + 1);
        state.queued.insert(place, command);
        let expired = state.hold(task, take(&mut self.holds));
        // Another thread may be waiting already for a command that follows this one.
        if let Some(demand) = task.demand() {
            state.demand([&*task], demand);
        }
        if take(&mut state.dozing) || task.demand().is_some() {
            state.device_thread.iter().for_each(|thread| thread.unpark());
        }
        let is_crowded = state.queued.len().is_multiple_of(MOST_QUEUED);
        drop((state, expired));
        if is_crowded {
            run_oldest(MOST_QUEUED / 2, Demand::Due);
        }
    }
}
