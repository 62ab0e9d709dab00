//! The state of an event or a fence, as of the commands that the runtime has been given.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{ObjectKind, SignalClue, StaleWait};
use clsan_runtime::findings::detail;
use clsan_runtime::order::{Status, Task, scheduler, stale_waits};
use clsan_runtime::{Call, StackId};
use parking_lot::Mutex;

use crate::level_zero::sys::KernelTimestamps;

pub struct Signal {
    pub kind: ObjectKind,
    pub created: StackId,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The first task to set it since it was last reset. A wait ends with this one.
    first: Option<Arc<Task>>,
    /// The latest task to set it, which has no effect if it is not the first.
    latest: Option<Arc<Task>>,
    /// A command that resets it, and the task whose signal the host can still see until that has run.
    cleared: Option<(Arc<Task>, Arc<Task>)>,
    last_change: Option<Change>,
}

/// What explains a signal that is not set.
#[derive(Clone, Copy)]
enum Change {
    Recorded(StackId),
    Reset(StackId),
}

impl Signal {
    pub fn new(kind: ObjectKind, created: StackId) -> Arc<Self> {
        Arc::new(Self { kind, created, state: Mutex::default() })
    }

    pub fn set(&self, task: &Arc<Task>) {
        let mut state = self.state.lock();
        state.first.get_or_insert_with(|| task.clone());
        state.latest = Some(task.clone());
        state.last_change = None;
    }

    /// All that the host has waited for happens before the commands that wait for this signal.
    pub fn set_by_host(&self, call: Call) {
        let task = Task::user_event(call);
        scheduler::set_user_event(&task, Status::Complete);
        self.set(&task);
    }

    /// Notes that a recorded command will set it, if its list is executed.
    pub fn expect(&self, appended: Call) {
        self.state.lock().last_change.get_or_insert(Change::Recorded(appended.stack));
    }

    /// A command that the host has not waited for may run later, so its signal survives.
    pub fn reset_by_host(&self, call: Call) {
        let mut state = self.state.lock();
        let pending = state.latest.take().filter(|task| !scheduler::is_host_synchronised(task));
        let last_change = state.first.as_ref().map(|_| Change::Reset(call.stack)).or(state.last_change);
        *state = State { first: pending.clone(), latest: pending, cleared: None, last_change };
    }

    pub(super) fn reset_by(&self, command: &Arc<Task>) {
        let mut state = self.state.lock();
        if let Some(old) = state.first.take() {
            let cleared = scheduler::is_host_synchronised(&old).then(|| (command.clone(), old));
            *state = State { cleared, last_change: Some(Change::Reset(command.call.stack)), ..State::default() };
        }
    }

    pub fn is_set(&self) -> bool {
        self.state.lock().first.is_some()
    }

    /// The task that ends a wait by `call`, if there is one yet.
    pub(super) fn source(&self, call: impl FnOnce() -> Call) -> Option<Arc<Task>> {
        let state = self.state.lock();
        let (first, latest) = state.first.clone().zip(state.latest.clone())?;
        if !Arc::ptr_eq(&first, &latest) {
            self.note_stale(call(), &first, &latest, None);
        }
        Some(first)
    }

    /// Like [`Self::source`], for the host, which does not come after the commands that it has submitted.
    pub(super) fn source_for_host(&self, call: impl FnOnce() -> Call) -> Option<Arc<Task>> {
        let mut state = self.state.lock();
        if let Some(latest) = state.latest.clone()
            && let Some((reset, old)) = state.cleared.take()
            && !scheduler::is_host_synchronised(&reset)
        {
            self.note_stale(call(), &old, &latest, Some(&reset));
            return Some(old);
        }
        drop(state);
        self.source(call)
    }

    fn note_stale(&self, wait: Call, old: &Task, missed: &Task, pending_reset: Option<&Task>) {
        if !scheduler::is_host_synchronised(missed) {
            let pending_reset = pending_reset.map(|reset| detail(reset.call.stack));
            let signalled = detail(old.call.stack);
            stale_waits::record(
                missed,
                StaleWait { kind: self.kind, wait: detail(wait.stack), signalled, pending_reset },
            );
        }
    }

    /// The task whose times it holds.
    pub fn latest(&self) -> Option<Arc<Task>> {
        self.state.lock().latest.clone()
    }

    pub(super) fn clue(&self) -> Option<SignalClue> {
        self.state.lock().last_change.map(|change| match change {
            Change::Recorded(stack) => SignalClue::NotExecuted(detail(stack)),
            Change::Reset(stack) => SignalClue::Reset(detail(stack)),
        })
    }
}

pub fn timestamps(task: &Task) -> KernelTimestamps {
    let times = task.timestamps();
    [times.started, times.ended, times.started, times.ended]
}
