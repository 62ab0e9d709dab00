//! The progress of one command or user event.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use clsan_os::process;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::clock::{Clock, Step};
use super::{callbacks, scheduler};
use crate::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Queued,
    Submitted,
    Running,
    Complete,
    /// The program gave a user event this negative status, or clsan could not carry out the command.
    Failed(i32),
    /// An event in the command's wait list failed, so it did not run.
    Abandoned,
}

impl Status {
    pub fn is_over(self) -> bool {
        self >= Self::Complete
    }
}

/// Times by [`now`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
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
    pub(crate) call: Call,
    /// That of the process which made it.
    pub(super) generation: u32,
    /// The thread that made it.
    pub(super) thread: usize,
    pub(super) kernel: Option<Arc<str>>,
    pub(crate) step: Step,
    /// Whether it is, or was enqueued behind, a user event that the program had yet to set.
    pub(super) gated: bool,
    pub(super) progress: Mutex<Progress>,
    /// Goes with the scheduler's lock.
    pub(super) ended: Condvar,
    pub(super) flags: Flags,
}

/// Why a command is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    /// The host may go on to enqueue other commands without having waited for it.
    Early = 1,
    /// The process is ending, or the command keeps too much released memory alive.
    Forced = 2,
    /// The host waits for it.
    Due = 3,
}

#[derive(Default)]
pub(super) struct Flags {
    /// The strongest [`Demand`] so far, or 0.
    demand: AtomicU8,
    /// Whether a command that is not ordered with it may use the same bytes.
    pub contested: AtomicBool,
    polled: AtomicBool,
    pub failed: AtomicBool,
    /// Whether it is a user event that was set to end a deadlock. The program may still set it once.
    pub set_by_clsan: AtomicBool,
}

pub(super) struct Progress {
    pub status: Status,
    /// What is ordered before the task's end. Whole once the task has started.
    pub clock: Clock,
    pub profile: Profile,
    /// The serial numbers of the commands that wait for it to be over.
    pub dependants: SmallVec<[u64; 2]>,
    callbacks: Vec<(Status, Callback)>,
}

impl Task {
    /// A task that has no place among the commands.
    pub(super) fn new(call: Call, status: Status, clock: Clock) -> Self {
        let profile = Profile { queued: now(), ..Profile::default() };
        Self {
            serial: 0,
            call,
            generation: process::generation(),
            thread: process::thread_id(),
            ended: Condvar::new(),
            kernel: None,
            step: Step::default(),
            gated: true,
            progress: Mutex::new(Progress {
                status,
                clock,
                profile,
                dependants: SmallVec::new(),
                callbacks: Vec::new(),
            }),
            flags: Flags::default(),
        }
    }

    pub fn user_event(call: Call) -> Arc<Self> {
        Arc::new(Self::new(call, Status::Submitted, Clock::new()))
    }

    pub(super) fn is_user_event(&self) -> bool {
        self.serial == 0
    }

    pub(crate) fn is_gated(&self) -> bool {
        self.gated
    }

    pub(super) fn demand(&self) -> Option<Demand> {
        [None, Some(Demand::Early), Some(Demand::Forced), Some(Demand::Due)]
            [usize::from(self.flags.demand.load(Relaxed))]
    }

    pub(super) fn raise_demand(&self, demand: Demand) {
        self.flags.demand.fetch_max(demand as u8, Relaxed);
    }

    pub(crate) fn runs_early(&self) -> bool {
        self.demand() == Some(Demand::Early)
    }

    /// Whether the host is waiting for it, or about to.
    pub(crate) fn is_due(&self) -> bool {
        self.demand() == Some(Demand::Due)
    }

    /// Has a running command end with an error, since clsan could not carry it out.
    pub(crate) fn fail(&self) {
        self.flags.failed.store(true, Relaxed);
    }

    pub(crate) fn is_contested(&self) -> bool {
        self.flags.contested.load(Relaxed)
    }

    pub(crate) fn status(&self) -> Status {
        self.progress.lock().status
    }

    /// The status, for a program that asks. The first answer is that the command is not over, and the second comes
    /// when it is, so that what the program learns does not depend on timing.
    pub fn poll(self: &Arc<Self>) -> Status {
        match self.flags.polled.swap(true, Relaxed) && !self.status().is_over() {
            true if self.gated => scheduler::run_early(self),
            true => scheduler::run_due(std::slice::from_ref(self)),
            false => {}
        }
        let status = self.status();
        if status.is_over() {
            scheduler::observe(self);
        }
        status.max(Status::Submitted)
    }

    pub fn profile(&self) -> Profile {
        self.progress.lock().profile
    }

    /// Calls back on another thread once the task has got as far as `status`, or has failed.
    pub fn on(self: &Arc<Self>, status: Status, callback: impl FnOnce(Status) + Send + 'static) {
        let mut progress = self.progress.lock();
        progress.callbacks.push((status, Box::new(callback)));
        self.post_due(&mut progress);
        drop(progress);
        scheduler::start(self);
        callbacks::settle();
    }

    pub(super) fn advance(self: &Arc<Self>, progress: &mut Progress, status: Status) {
        progress.status = status;
        if status == Status::Running {
            progress.profile.started = now();
        } else {
            progress.profile.ended = now().max(progress.profile.started + 1);
        }
        self.post_due(progress);
    }

    fn post_due(self: &Arc<Self>, progress: &mut Progress) {
        let status = progress.status;
        progress.callbacks.sort_by_key(|(wanted, _)| *wanted);
        for (wanted, callback) in progress.callbacks.extract_if(.., |(wanted, _)| *wanted <= status) {
            let task = self.clone();
            callbacks::post(move || {
                if wanted.is_over() {
                    scheduler::observe(&task);
                }
                callback(if status > Status::Complete { status } else { wanted });
            });
        }
    }

    /// Whether the program has made this task end before `later`, which has started.
    pub(crate) fn precedes(&self, later: &Task) -> bool {
        self.step.chain == later.step.chain || later.progress.lock().clock.includes(self.step)
    }

    /// What is ordered before the end of this task, which has started.
    pub(crate) fn clock(&self) -> Clock {
        self.progress.lock().clock.clone()
    }

    /// Adds all that is ordered before this task's end to a clock, if the task is over.
    pub(crate) fn fold_into(&self, clock: &mut Clock) -> bool {
        let progress = self.progress.lock();
        if progress.status.is_over() {
            clock.join(&progress.clock);
        }
        progress.status.is_over()
    }

    /// The command as a finding names it.
    pub(crate) fn describe(&self) -> String {
        self.kernel.as_ref().map_or_else(|| format!("`{}`", self.call.name), |name| format!("kernel `{name}`"))
    }
}

/// The latest commands that use something: at least the last of each chain.
#[derive(Default)]
pub struct Uses(Mutex<SmallVec<[Arc<Task>; 2]>>);

impl Uses {
    pub fn add(&self, task: &Arc<Task>) {
        let mut tasks = self.0.lock();
        if let Some(last) = tasks.last_mut().filter(|last| last.step.chain == task.step.chain) {
            if last.serial < task.serial {
                *last = task.clone();
            }
            return;
        }
        if tasks.len() == tasks.capacity() {
            tasks.sort_unstable_by_key(|task| (task.step.chain, std::cmp::Reverse(task.serial)));
            tasks.dedup_by_key(|task| task.step.chain);
            let kept = tasks.len();
            tasks.reserve(kept);
        }
        tasks.push(task.clone());
    }

    pub fn all(&self) -> SmallVec<[Arc<Task>; 2]> {
        self.0.lock().clone()
    }

    pub fn take(&mut self) -> SmallVec<[Arc<Task>; 2]> {
        std::mem::take(self.0.get_mut())
    }

    /// The latest one that the host has not waited for.
    pub fn unfinished(&self) -> Option<Arc<Task>> {
        self.all().into_iter().filter(|task| !scheduler::is_observed(task)).max_by_key(|task| task.serial)
    }
}
