//! The progress of one command or user event.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::host::CommandInfo;
use clsan_os::process;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::clock::{TimelinePoint, VectorClock};
use super::scheduler::{self, Tasks};
use super::{callbacks, stale_waits};
use crate::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Queued,
    Submitted,
    Running,
    Complete,
    /// The program gave a user event this negative status.
    Failed(i32),
    /// clsan could not carry out the command, and has reported why.
    InternalError,
    /// An event in the command's wait list failed, so it did not run.
    Abandoned,
}

impl Status {
    pub fn is_finished(self) -> bool {
        self >= Self::Complete
    }
}

/// In the nanoseconds of [`now`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Timestamps {
    pub queued: u64,
    pub started: u64,
    pub ended: u64,
}

/// Nanoseconds on the clock that host and device share. Never zero.
pub fn now() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}

type Callback = Box<dyn FnOnce(Status) + Send>;

pub struct Task {
    /// Counts up in the order of enqueueing; 0 for a user event.
    pub(crate) serial: u64,
    pub call: Call,
    /// The fork generation of the process that created it.
    pub(super) generation: u32,
    /// The thread that made it.
    pub(super) thread: usize,
    pub(super) kernel: Option<Arc<str>>,
    pub(crate) point: TimelinePoint,
    /// Whether it is, or was enqueued behind, a user event that the program had yet to set.
    pub(crate) waits_on_user_event: bool,
    pub(super) progress: Mutex<Progress>,
    /// Used with the scheduler's lock.
    pub(super) ended: Condvar,
    pub(super) flags: Flags,
}

/// Why a queued command is to run, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FlushReason {
    /// The host is not waiting, and may enqueue more commands meanwhile.
    Background = 1,
    /// The process is ending, or the command keeps too much released memory alive.
    Drain = 2,
    /// The host waits for it.
    HostWait = 3,
}

#[derive(Default)]
pub(super) struct Flags {
    /// The strongest [`FlushReason`] so far, or 0.
    flush_reason: AtomicU8,
    /// Whether a command that is not ordered with it may use the same bytes.
    pub conflicting: AtomicBool,
    polled: AtomicBool,
    pub failed: AtomicBool,
    /// Whether it is a user event that was set to end a deadlock. The program may still set it once.
    pub set_by_clsan: AtomicBool,
}

pub(super) struct Progress {
    pub status: Status,
    /// All that happens before the task's end. Complete once the task has started.
    pub clock: VectorClock,
    pub timestamps: Timestamps,
    /// The serial numbers of the commands that wait for it.
    pub dependants: SmallVec<[u64; 2]>,
    callbacks: Vec<(Status, Callback)>,
}

impl Task {
    /// A task that is on no timeline.
    pub(super) fn new(call: Call, status: Status, clock: VectorClock) -> Self {
        let timestamps = Timestamps { queued: now(), ..Timestamps::default() };
        let progress = Progress { status, clock, timestamps, dependants: SmallVec::new(), callbacks: Vec::new() };
        Self {
            serial: 0,
            call,
            generation: process::generation(),
            thread: process::thread_id(),
            ended: Condvar::new(),
            kernel: None,
            point: TimelinePoint::default(),
            waits_on_user_event: true,
            progress: Mutex::new(progress),
            flags: Flags::default(),
        }
    }

    pub fn user_event(call: Call) -> Arc<Self> {
        Arc::new(Self::new(call, Status::Submitted, VectorClock::new()))
    }

    pub(super) fn is_user_event(&self) -> bool {
        self.serial == 0
    }

    pub(super) fn flush_reason(&self) -> Option<FlushReason> {
        [None, Some(FlushReason::Background), Some(FlushReason::Drain), Some(FlushReason::HostWait)]
            [usize::from(self.flags.flush_reason.load(Relaxed))]
    }

    pub(super) fn raise_flush_reason(&self, flush_reason: FlushReason) {
        self.flags.flush_reason.fetch_max(flush_reason as u8, Relaxed);
    }

    pub(crate) fn runs_in_background(&self) -> bool {
        self.flush_reason() == Some(FlushReason::Background)
    }

    /// Whether the host is waiting for it, or about to.
    pub(crate) fn is_awaited(&self) -> bool {
        self.flush_reason() == Some(FlushReason::HostWait)
    }

    /// Makes a running command end with [`Status::InternalError`].
    pub(crate) fn fail(&self) {
        self.flags.failed.store(true, Relaxed);
    }

    pub(crate) fn may_conflict(&self) -> bool {
        self.flags.conflicting.load(Relaxed)
    }

    pub(crate) fn status(&self) -> Status {
        self.progress.lock().status
    }

    /// The status for a query. The first query does not run the command and the second does, so that what the program
    /// sees does not depend on timing.
    pub fn poll(self: &Arc<Self>) -> Status {
        match self.flags.polled.swap(true, Relaxed) && !self.status().is_finished() {
            true if self.waits_on_user_event => scheduler::run_in_background(self),
            true => scheduler::run_awaited(std::slice::from_ref(self)),
            false => {}
        }
        let status = self.status();
        if status.is_finished() {
            scheduler::synchronise(self);
        }
        status.max(Status::Submitted)
    }

    pub fn timestamps(&self) -> Timestamps {
        self.progress.lock().timestamps
    }

    /// Calls back on another thread once the task has reached `status`, or has failed.
    pub fn on(self: &Arc<Self>, status: Status, callback: impl FnOnce(Status) + Send + 'static) {
        let mut progress = self.progress.lock();
        progress.callbacks.push((status, Box::new(callback)));
        self.post_reached_callbacks(&mut progress);
        drop(progress);
        scheduler::start(self);
        callbacks::wait_briefly();
    }

    pub(super) fn advance(self: &Arc<Self>, progress: &mut Progress, status: Status) {
        progress.status = status;
        if status == Status::Running {
            progress.timestamps.started = now();
        } else {
            progress.timestamps.ended = now().max(progress.timestamps.started + 1);
        }
        self.post_reached_callbacks(progress);
    }

    fn post_reached_callbacks(self: &Arc<Self>, progress: &mut Progress) {
        let status = progress.status;
        progress.callbacks.sort_by_key(|(wanted, _)| *wanted);
        for (wanted, callback) in progress.callbacks.extract_if(.., |(wanted, _)| *wanted <= status) {
            let task = self.clone();
            callbacks::post(move || {
                if wanted.is_finished() {
                    scheduler::synchronise(&task);
                }
                callback(if status > Status::Complete { status } else { wanted });
            });
        }
    }

    /// Whether this task happens before `later`, which must have started.
    pub(crate) fn precedes(&self, later: &Task) -> bool {
        self.point.timeline == later.point.timeline || later.progress.lock().clock.includes(self.point)
    }

    /// All that happens before the end of this task, which must have started.
    pub(crate) fn clock(&self) -> VectorClock {
        self.progress.lock().clock.clone()
    }

    /// If the task has finished, joins its clock into `clock` and returns true.
    pub(crate) fn join_if_finished(&self, clock: &mut VectorClock) -> bool {
        let progress = self.progress.lock();
        if progress.status.is_finished() {
            clock.join(&progress.clock);
        }
        progress.status.is_finished()
    }

    pub fn info(&self) -> CommandInfo {
        let stale_wait = Detail(stale_waits::meant_for(self).map(Box::new));
        CommandInfo { call: self.call.info(), kernel: self.kernel.clone(), stale_wait }
    }
}

/// The latest commands that use a resource: at least the last on each timeline.
#[derive(Default)]
pub struct LastUses(Mutex<Tasks>);

impl LastUses {
    pub fn add(&self, task: &Arc<Task>) {
        let mut tasks = self.0.lock();
        if let Some(last) = tasks.last_mut().filter(|last| last.point.timeline == task.point.timeline) {
            if last.serial < task.serial {
                *last = task.clone();
            }
            return;
        }
        if tasks.len() == tasks.capacity() {
            tasks.sort_unstable_by_key(|task| (task.point.timeline, std::cmp::Reverse(task.serial)));
            tasks.dedup_by_key(|task| task.point.timeline);
            let kept = tasks.len();
            tasks.reserve(kept);
        }
        tasks.push(task.clone());
    }

    pub fn all(&self) -> Tasks {
        self.0.lock().clone()
    }

    pub fn take(&mut self) -> Tasks {
        std::mem::take(self.0.get_mut())
    }

    /// The latest one that the host has not waited for.
    pub fn pending(&self) -> Option<Arc<Task>> {
        self.all().into_iter().filter(|task| !scheduler::is_host_synchronised(task)).max_by_key(|task| task.serial)
    }
}
