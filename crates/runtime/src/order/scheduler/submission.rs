//! A command on its way into the queue.

use std::any::Any;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::claims::Claim;
use super::state::{Holds, STATE, Tasks, Work};
use super::{device, run_up_to};
use crate::Call;
use crate::memory::Access;
use crate::order::clock::Clock;
use crate::order::task::{Demand, Status, Task};

/// With this many commands queued, the older half runs. That takes launches out of the fast tier if they may yet get
/// rivals, so the number is as high as memory allows.
const MAX_QUEUED: usize = 1 << 15;

/// A command that has its place in the order. It can run once this is dropped.
pub(crate) struct Submission {
    task: Arc<Task>,
    claims: SmallVec<[Claim; 2]>,
    work: Option<Work>,
    holds: Holds,
}

impl Submission {
    pub fn new(call: Call, kernel: Option<Arc<str>>, after: Tasks, explicit: usize, mut clock: Clock) -> Self {
        let gated = after.iter().any(|task| task.gated && !task.status().is_over());
        after.iter().for_each(|earlier| clock.join(&earlier.progress.lock().clock));
        let mut state = STATE.lock();
        let step = state.chains.extend(after.iter().rev().map(|task| task.step), &mut clock);
        state.last_serial += 1;
        let task =
            Arc::new(Task { serial: state.last_serial, kernel, step, gated, ..Task::new(call, Status::Queued, clock) });
        state.begin(task.clone(), after, explicit);
        Self { task, claims: SmallVec::new(), work: None, holds: Vec::new() }
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.task
    }

    /// Whether the program itself decides, by a user event, when the command may start. Until then it may do as it
    /// likes with the command's memory.
    pub fn is_gated(&self) -> bool {
        self.task.gated
    }

    /// Notes addresses that the command may use.
    pub fn claim(&mut self, addresses: Range<usize>, access: Access) {
        self.claims.push((addresses, access));
    }

    /// Keeps something until the host has waited for the command.
    pub fn hold(&mut self, hold: impl Any + Send) {
        self.holds.push(Box::new(hold));
    }

    pub fn submit(mut self, work: impl FnOnce(&Arc<Task>) + Send + 'static) -> Arc<Task> {
        self.work = Some(Box::new(work));
        self.task.clone()
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        let mut state = STATE.lock();
        device::start(&mut state);
        state.hold(&self.task, take(&mut self.holds));
        state.complete(&self.task, take(&mut self.claims), self.work.take());
        if take(&mut state.dozing) || self.task.demand().is_some() {
            state.device_thread.iter().for_each(|thread| thread.unpark());
        }
        let is_crowded = state.queued.len() >= MAX_QUEUED;
        drop(state);
        if is_crowded && self.task.serial.is_multiple_of(MAX_QUEUED as u64 / 2) {
            run_up_to(self.task.serial - MAX_QUEUED as u64 / 2, Demand::Early);
        }
    }
}
