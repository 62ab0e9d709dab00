//! The commands that have yet to run, and what the host has waited for.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{Thread, ThreadId};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::access_index::{AccessIndex, DeclaredAccess};
use super::signal::{TASK_ENDED, WORK_OFFERED};
use crate::order::clock::{Timelines, VectorClock};
use crate::order::task::{FlushReason, Status, Task};

pub type Tasks = SmallVec<[Arc<Task>; 2]>;
pub(super) type CommandBody = Box<dyn FnOnce(&Arc<Task>) + Send>;
/// Values, such as page guards, that live until the host has waited for their command. Their destructors take other
/// locks, so they are dropped outside the scheduler's.
pub(super) type Retained = Vec<Box<dyn Any + Send>>;

pub(super) struct QueuedCommand {
    pub task: Arc<Task>,
    /// The dependencies: `explicit` from the wait list, which pass on their failure, and then the queue's own.
    pub after: Tasks,
    pub explicit: usize,
    /// The number of unfinished tasks in `after`, plus one until [`SchedulerState::complete`].
    pub blockers: usize,
    /// What the host had waited for when it was enqueued.
    pub host_synchronised: VectorClock,
    /// The addresses that it may use, and how.
    pub accesses: SmallVec<[DeclaredAccess; 2]>,
    pub work: Option<CommandBody>,
}

pub(super) struct SchedulerState {
    /// Keyed by serial number, as are the two sets.
    pub queued: BTreeMap<u64, Box<QueuedCommand>>,
    /// The flushed commands that have no pending dependency.
    ready: BTreeSet<u64>,
    /// The unflushed commands that may conflict with a concurrent one.
    conflicting: BTreeSet<u64>,
    accesses: AccessIndex,
    pub last_serial: u64,
    /// How many tasks have ended.
    pub ended: u64,
    /// All commands up to this one are flushed.
    background_serial: u64,
    /// The one command that is running, its thread, and what the host had waited for when it was enqueued.
    pub running: Option<(Arc<Task>, ThreadId, VectorClock)>,
    pub timelines: Timelines,
    /// Indexed by timeline, oldest first.
    retained: Vec<VecDeque<(Arc<Task>, Retained)>>,
    pub released_bytes: usize,
    pub executor_thread: Option<Thread>,
    /// Whether the executor thread is parked without a timeout.
    pub is_dormant: bool,
    /// The time of the first `clFlush` that the executor has not acted on, and the last command before it.
    pub pending_flush: Option<(Instant, u64)>,
    /// The last command before the latest `clFlush`.
    pub last_flush_serial: u64,
}

pub(super) static STATE: Mutex<SchedulerState> = Mutex::new(SchedulerState {
    queued: BTreeMap::new(),
    ready: BTreeSet::new(),
    conflicting: BTreeSet::new(),
    accesses: AccessIndex::new(),
    last_serial: 0,
    ended: 0,
    background_serial: 0,
    running: None,
    timelines: Timelines::new(),
    retained: Vec::new(),
    released_bytes: 0,
    executor_thread: None,
    is_dormant: false,
    pending_flush: None,
    last_flush_serial: 0,
});
/// Wakes the threads that wait for all ready commands. A wait for one task uses [`Task::ended`].
pub(super) static PROGRESS: Condvar = Condvar::new();

impl SchedulerState {
    /// Queues a command whose accesses and body are still to come.
    pub fn begin(&mut self, task: Arc<Task>, after: Tasks, explicit: usize) {
        let mut blockers = 1;
        for earlier in &after {
            let mut progress = earlier.progress.lock();
            if !progress.status.is_finished() {
                progress.dependants.push(task.serial);
                blockers += 1;
            }
        }
        let host_synchronised = self.timelines.host_synchronised().clone();
        let command =
            QueuedCommand { task, after, explicit, blockers, host_synchronised, accesses: SmallVec::new(), work: None };
        self.queued.insert(command.task.serial, Box::new(command));
    }

    /// Supplies a command's accesses and body, and marks the queued commands that may conflict with it.
    pub fn complete(&mut self, task: &Arc<Task>, accesses: SmallVec<[DeclaredAccess; 2]>, work: Option<CommandBody>) {
        let clock = (self.timelines.open() > 1).then(|| task.progress.lock().clock.clone());
        for access in &accesses {
            self.accesses.add(task, access, clock.as_ref(), |concurrent| {
                concurrent.flags.conflicting.store(true, Relaxed);
                if concurrent.flush_reason().is_none() {
                    self.conflicting.insert(concurrent.serial);
                }
            });
        }
        if let Some(command) = self.queued.get_mut(&task.serial) {
            command.accesses = accesses;
            command.work = work;
        }
        // Another thread may be waiting already for a command that follows this one.
        if task.flush_reason().is_some() && task.may_conflict() {
            let earlier = self.conflicting.range(..task.serial);
            self.flush_serials(earlier.map(|&serial| (serial, FlushReason::Background)).collect());
        }
        self.unblock(task.serial);
    }

    fn unblock(&mut self, serial: u64) {
        let Some(command) = self.queued.get_mut(&serial) else { return };
        command.blockers -= 1;
        if command.blockers == 0 && command.task.flush_reason().is_some() {
            self.ready.insert(serial);
        }
    }

    /// Ends a task, and unblocks its dependants.
    pub fn end(&mut self, task: &Arc<Task>, status: Status) {
        let mut progress = task.progress.lock();
        task.advance(&mut progress, status);
        let dependants = std::mem::take(&mut progress.dependants);
        drop(progress);
        dependants.into_iter().for_each(|serial| self.unblock(serial));
        self.ended += 1;
        TASK_ENDED.raise();
        task.ended.notify_all();
        PROGRESS.notify_all();
    }

    /// Makes tasks run as soon as they are ready, with their dependencies and the earlier commands that may conflict.
    pub fn flush<'a>(&mut self, tasks: impl IntoIterator<Item = &'a Arc<Task>>, reason: FlushReason) {
        self.flush_serials(tasks.into_iter().map(|task| (task.serial, reason)).collect());
    }

    /// Flushes all commands up to a serial number.
    pub fn flush_up_to(&mut self, last: u64, reason: FlushReason) {
        let first = if reason == FlushReason::Background { self.background_serial + 1 } else { 0 };
        if first <= last {
            self.flush_serials(self.queued.range(first..=last).map(|(&serial, _)| (serial, reason)).collect());
            self.background_serial = self.background_serial.max(last.min(self.last_serial));
        }
    }

    fn flush_serials(&mut self, mut wanted: SmallVec<[(u64, FlushReason); 8]>) {
        while let Some((serial, reason)) = wanted.pop() {
            let Some(command) = self.queued.get(&serial).filter(|command| command.task.flush_reason() < Some(reason))
            else {
                continue;
            };
            command.task.raise_flush_reason(reason);
            wanted.extend(command.after.iter().map(|earlier| (earlier.serial, reason)));
            if command.blockers == 0 {
                self.ready.insert(serial);
            }
            // Conflicting commands run in the order of enqueueing, which gives the program the data that it expected.
            while let Some(&concurrent) =
                self.conflicting.first().filter(|&&concurrent| command.task.may_conflict() && concurrent <= serial)
            {
                self.conflicting.remove(&concurrent);
                wanted.push((concurrent, FlushReason::Background));
            }
        }
    }

    /// The command that can start now.
    pub fn next_to_run(&self) -> Option<&QueuedCommand> {
        self.queued.get(self.ready.first().filter(|_| self.running.is_none())?).map(|command| &**command)
    }

    /// Dequeues [`Self::next_to_run`], and marks it as running on the calling thread.
    pub fn start_next(&mut self) -> Option<Box<QueuedCommand>> {
        let serial = self.next_to_run()?.task.serial;
        self.ready.remove(&serial);
        let mut command = self.queued.remove(&serial)?;
        command.accesses.iter().for_each(|access| self.accesses.remove(&command.task, access));
        self.running =
            Some((command.task.clone(), std::thread::current().id(), std::mem::take(&mut command.host_synchronised)));
        Some(command)
    }

    pub fn progress(&self) -> u64 {
        self.last_serial + self.ended
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.ready.is_empty()
    }

    /// Whether no command up to a serial number is running or can.
    pub fn is_idle_up_to(&self, last: u64) -> bool {
        let running = self.running.as_ref().map(|(task, ..)| &task.serial);
        running.into_iter().chain(self.ready.first()).all(|&serial| serial > last)
    }

    pub fn wake_executor(&self) {
        if self.running.is_none() && !self.ready.is_empty() {
            WORK_OFFERED.raise();
            self.executor_thread.iter().for_each(Thread::unpark);
        }
    }

    /// The commands that happen before every unfinished and every future command.
    pub fn completed_watermark(&self) -> &VectorClock {
        let running = self.running.as_ref().map(|(task, _, host_synchronised)| (task.serial, host_synchronised));
        let oldest = self.queued.first_key_value().map(|(&serial, command)| (serial, &command.host_synchronised));
        let first = running.into_iter().chain(oldest).min_by_key(|(serial, _)| *serial);
        first.map_or(self.timelines.host_synchronised(), |(_, clock)| clock)
    }

    /// Keeps values alive until the host has waited for a task.
    pub fn retain_until_sync(&mut self, task: &Arc<Task>, retained: Retained) {
        let timeline = task.point.timeline;
        if retained.is_empty() {
            return;
        }
        if self.retained.len() <= timeline {
            self.retained.resize_with(timeline + 1, VecDeque::new);
        }
        let held = &mut self.retained[timeline];
        let place = held.iter().rposition(|(other, _)| other.serial < task.serial).map_or(0, |index| index + 1);
        held.insert(place, (task.clone(), retained));
    }

    /// Records that the host has waited for all of `clock`, and returns what was retained for those tasks.
    #[must_use]
    pub fn synchronise(&mut self, clock: &VectorClock) -> Vec<(Arc<Task>, Retained)> {
        let mut ended = Vec::new();
        for point in self.timelines.synchronise(clock) {
            if let Some(held) = self.retained.get_mut(point.timeline) {
                ended.extend(held.drain(..held.partition_point(|(task, _)| task.point.position <= point.position)));
            }
        }
        ended
    }
}
