//! Command queues and events, and the order that a queue gives its commands.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::{Context, DeviceType};
use crate::handles::{self, Handle};
use crate::order::scheduler::{self, Submission, Tasks};
use crate::order::{Task, VectorClock};
use crate::{Call, settings};

/// The number of queues that are being closed with `--strict`.
static CLOSING_UNAWAITED: AtomicU64 = AtomicU64::new(0);

pub struct Queue {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub device: DeviceType,
    pub out_of_order: AtomicBool,
    pub profiling: AtomicBool,
    /// Kept as given, only to answer queries.
    pub properties: Vec<u64>,
    /// The serial number of the last command before its latest flush. Only `--strict` keeps it.
    pub(crate) flushed: AtomicU64,
    frontier: Mutex<Frontier>,
}

/// How a command is ordered with the others of an out-of-order queue. A barrier sets both.
#[derive(Clone, Copy, Default)]
pub struct QueueOrder {
    pub follows_earlier: bool,
    pub precedes_later: bool,
}

/// The maximal commands of a queue's partial order: waiting for them waits for all.
#[derive(Default)]
struct Frontier {
    /// What every new command follows.
    barrier: Option<Arc<Task>>,
    /// Commands that no later one of the queue is sure to follow.
    open: Vec<Arc<Task>>,
    /// The joined clocks of the finished commands that were removed from `open`.
    closed: VectorClock,
}

impl Frontier {
    fn tasks(&self) -> Tasks {
        self.barrier.iter().chain(&self.open).cloned().collect()
    }
}

impl Queue {
    pub fn new(call: Call, context: Arc<Context>, device: DeviceType, properties: Vec<u64>) -> Arc<Self> {
        context.queues_made.fetch_add(1, Relaxed);
        let (out_of_order, profiling, flushed, frontier) = Default::default();
        handles::create(call, |handle| Self {
            handle,
            context,
            device,
            out_of_order,
            profiling,
            properties,
            flushed,
            frontier,
        })
    }

    /// Whether a later command could be unordered with one of this queue.
    pub(crate) fn allows_concurrency(&self) -> bool {
        self.out_of_order.load(Relaxed) || self.context.queues_made.load(Relaxed) > 1
    }

    pub(crate) fn begin(
        &self,
        call: Call,
        kernel: Option<Arc<str>>,
        waits: &Tasks,
        ordering: QueueOrder,
    ) -> Submission {
        let in_order = !self.out_of_order.load(Relaxed);
        let mut frontier = self.frontier.lock();
        let mut after = waits.clone();
        let mut clock = VectorClock::new();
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
                open.retain(|task| !task.join_if_finished(closed));
                open.reserve(open.len());
            }
            open.push(submission.task().clone());
        }
        submission
    }

    /// Blocks until every command enqueued so far has finished.
    pub fn finish(&self) {
        let frontier = self.frontier.lock();
        let tasks = frontier.tasks();
        let closed = frontier.closed.clone();
        drop(frontier);
        scheduler::wait_all(&tasks);
        scheduler::synchronise_clock(&closed);

        let Frontier { open, closed, .. } = &mut *self.frontier.lock();
        open.retain(|task| !task.join_if_finished(closed));
    }

    /// Whether commands are running now that the host will not be ordered after, so that any later one may conflict.
    pub(crate) fn is_any_closing_unawaited() -> bool {
        CLOSING_UNAWAITED.load(Relaxed) > 0
    }

    /// Runs when the program releases its last reference. OpenCL requires only a flush, but drivers finish the queue
    /// and programs rely on that, so only `--strict` takes it for no wait. Commands that wait on a user event stay
    /// queued, since the program may set it later.
    pub fn close(&self) {
        let tasks = self.frontier.lock().tasks();
        if settings().strict {
            CLOSING_UNAWAITED.fetch_add(1, Relaxed);
            scheduler::run_awaited(&tasks);
            CLOSING_UNAWAITED.fetch_sub(1, Relaxed);
            return;
        }
        scheduler::run_awaited(&tasks);
        let Frontier { barrier, open, closed } = &mut *self.frontier.lock();
        barrier.iter().chain(&*open).for_each(|task| _ = task.join_if_finished(closed));
        scheduler::synchronise_clock(closed);
    }
}

/// The program's view of a task.
pub struct Event {
    pub handle: Handle,
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub queue: Option<Arc<Queue>>,
    /// The API's number for the kind of command.
    pub command_type: u32,
    pub task: Arc<Task>,
}

impl Event {
    pub fn of_command(queue: Arc<Queue>, command_type: u32, task: Arc<Task>) -> Arc<Self> {
        let context = queue.context.clone();
        handles::create(task.call, |handle| Self { handle, context, queue: Some(queue), command_type, task })
    }

    pub fn of_user(call: Call, context: Arc<Context>, command_type: u32) -> Arc<Self> {
        let task = Task::user_event(call);
        handles::create(call, |handle| Self { handle, context, queue: None, command_type, task })
    }
}
