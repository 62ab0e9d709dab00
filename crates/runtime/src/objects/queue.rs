//! Command queues, and the order that they give their commands.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Context, Device};
use crate::Call;
use crate::handles::{
    Handle, {self},
};
use crate::order::scheduler::{
    Submission, Tasks, {self},
};
use crate::order::{Clock, Task};

pub struct Queue {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub device: Device,
    pub out_of_order: AtomicBool,
    pub profiling: AtomicBool,
    /// As the program gave them, for it to query.
    pub properties: Vec<u64>,
    frontier: Mutex<Frontier>,
}

/// How a command stands to the others of an out-of-order queue.
#[derive(Clone, Copy, Default)]
pub struct Ordering {
    pub follows_earlier: bool,
    pub precedes_later: bool,
}

/// Enough of a queue's commands to stand for all of them.
#[derive(Default)]
struct Frontier {
    /// What every new command follows.
    barrier: Option<Arc<Task>>,
    /// Commands that no later one of the queue is sure to follow.
    open: Vec<Arc<Task>>,
    /// Stands for those that were taken from `open` because they are over.
    closed: Clock,
}

impl Frontier {
    fn tasks(&self) -> Tasks {
        self.barrier.iter().chain(&self.open).cloned().collect()
    }
}

impl Queue {
    pub fn new(call: Call, context: Arc<Context>, device: Device, properties: Vec<u64>) -> Arc<Self> {
        context.queues_made.fetch_add(1, Relaxed);
        let (out_of_order, profiling, frontier) = Default::default();
        handles::create(call, |handle| Self { handle, context, device, out_of_order, profiling, properties, frontier })
    }

    /// Whether a later command could lack an order with one of this queue.
    pub(crate) fn may_have_rivals(&self) -> bool {
        self.out_of_order.load(Relaxed) || self.context.queues_made.load(Relaxed) > 1
    }

    pub(crate) fn begin(&self, call: Call, kernel: Option<Arc<str>>, waits: &Tasks, ordering: Ordering) -> Submission {
        let in_order = !self.out_of_order.load(Relaxed);
        let mut frontier = self.frontier.lock();
        let mut after = waits.clone();
        let mut clock = Clock::new();
        after.extend(frontier.barrier.clone());
        if in_order || ordering.follows_earlier {
            after.extend(frontier.open.drain(..));
            clock = std::mem::take(&mut frontier.closed);
        }
        let submission = Submission::new(call, kernel, after, waits.len(), clock);

        let Frontier { barrier, open, closed } = &mut *frontier;
        if in_order || ordering.precedes_later {
            *barrier = Some(submission.task().clone());
        } else {
            if open.len() == open.capacity() {
                open.retain(|task| !task.fold_into(closed));
                open.reserve(open.len());
            }
            open.push(submission.task().clone());
        }
        submission
    }

    /// Blocks until every command so far is over.
    pub fn finish(&self) {
        let frontier = self.frontier.lock();
        let (tasks, closed): (Tasks, _) = (frontier.tasks(), frontier.closed.clone());
        drop(frontier);
        scheduler::wait_all(&tasks);
        scheduler::observe_all(&closed);

        let Frontier { open, closed, .. } = &mut *self.frontier.lock();
        open.retain(|task| !task.fold_into(closed));
    }

    /// For the program's last release. OpenCL asks only for a flush, but drivers finish the queue and programs have
    /// come to rely on that. Commands behind a user event are left, since the program may set it later.
    pub fn close(&self) {
        let tasks = self.frontier.lock().tasks();
        scheduler::run_due(&tasks);
        let Frontier { barrier, open, closed } = &mut *self.frontier.lock();
        barrier.iter().chain(&*open).for_each(|task| _ = task.fold_into(closed));
        scheduler::observe_all(closed);
    }
}
