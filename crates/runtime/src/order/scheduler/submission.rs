//! A command that is being enqueued.

use std::any::Any;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::host::Access;
use smallvec::SmallVec;

use super::access_index::DeclaredAccess;
use super::state::{CommandBody, Retained, STATE, Tasks};
use super::{executor, run_up_to};
use crate::Call;
use crate::order::clock::VectorClock;
use crate::order::task::{FlushReason, Status, Task};

/// With this many commands queued, the older half runs. A launch that runs before its concurrent commands are known
/// must record its accesses, which rules out the speculative tier, so the limit is as high as memory allows.
const MAX_QUEUED: usize = 1 << 15;

/// A command that has its position in the order. It can run once this is dropped.
pub(crate) struct Submission {
    task: Arc<Task>,
    accesses: SmallVec<[DeclaredAccess; 2]>,
    work: Option<CommandBody>,
    retained: Retained,
}

impl Submission {
    pub fn new(call: Call, kernel: Option<Arc<str>>, after: Tasks, explicit: usize, mut clock: VectorClock) -> Self {
        let waits_on_user_event = after.iter().any(|task| task.waits_on_user_event && !task.status().is_finished());
        after.iter().for_each(|earlier| clock.join(&earlier.progress.lock().clock));
        let mut state = STATE.lock();
        let point = state.timelines.extend(after.iter().rev().map(|task| task.point), &mut clock);
        state.last_serial += 1;
        let serial = state.last_serial;
        let task = Task { serial, kernel, point, waits_on_user_event, ..Task::new(call, Status::Queued, clock) };
        let task = Arc::new(task);
        state.begin(task.clone(), after, explicit);
        Self { task, accesses: SmallVec::new(), work: None, retained: Vec::new() }
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.task
    }

    /// Whether a user event that is not yet set holds the command back. Until it is set, the program may use the
    /// command's memory freely.
    pub fn waits_on_user_event(&self) -> bool {
        self.task.waits_on_user_event
    }

    /// Declares addresses that the command may access.
    pub fn declare_access(&mut self, addresses: Range<usize>, access: Access) {
        self.accesses.push((addresses, access));
    }

    /// Keeps a value alive until the host has waited for the command.
    pub fn retain_until_sync(&mut self, value: impl Any + Send) {
        self.retained.push(Box::new(value));
    }

    pub fn submit(mut self, work: impl FnOnce(&Arc<Task>) + Send + 'static) -> Arc<Task> {
        self.work = Some(Box::new(work));
        self.task.clone()
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        let mut state = STATE.lock();
        executor::start(&mut state);
        state.retain_until_sync(&self.task, take(&mut self.retained));
        state.complete(&self.task, take(&mut self.accesses), self.work.take());
        if take(&mut state.is_dormant) || self.task.flush_reason().is_some() {
            state.executor_thread.iter().for_each(|thread| thread.unpark());
        }
        let is_crowded = state.queued.len() >= MAX_QUEUED;
        drop(state);
        if is_crowded && self.task.serial.is_multiple_of(MAX_QUEUED as u64 / 2) {
            run_up_to(self.task.serial - MAX_QUEUED as u64 / 2, FlushReason::Background);
        }
    }
}
