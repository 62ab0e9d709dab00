//! Finds a wait for a user event that nobody is left to set.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::process;

use super::device;
use super::state::State;
use crate::order::task::Demand;
use crate::order::{Status, Task, callbacks};
use crate::{StackId, findings};

/// The threads that kernels start bear the device's name. Those that callbacks start are the program's.
fn is_only_thread() -> bool {
    let Ok(mut names) = process::thread_names() else { return false };
    names.retain(|name| name != device::THREAD_NAME);
    let for_callbacks = names.iter().any(|name| name == callbacks::THREAD_NAME);
    names.len() == 1 + usize::from(for_callbacks)
}

/// The user event that keeps the calling thread's wait for `task` from ever ending.
pub(super) fn cause(state: &State, task: &Arc<Task>) -> Option<Arc<Task>> {
    if !state.is_idle() || !callbacks::are_finished() || !is_only_thread() {
        return None;
    }
    let wanted = state.queued.values().filter(|command| command.task.demand() == Some(Demand::Due));
    let mut awaited = [task].into_iter().chain(wanted.flat_map(|command| &command.after));
    awaited.find(|task| task.is_user_event() && !task.status().is_over()).cloned()
}

/// Reports the wait, and lets it end.
pub(super) fn resolve(event: &Arc<Task>) {
    let message = "the program's only thread waits for a user event that has not been set";
    let diagnostic = Diagnostic::new(Kind::Hang, StackId::capture().site(), message)
        .label("this call would never return")
        .related("the event was created here", event.call.site())
        .note("clsan set the event, so that the run goes on")
        .help("call clSetUserEventStatus before waiting, or make the call one that does not block");
    findings::report(diagnostic);
    super::set_user_event(event, Status::Complete);
    event.flags.set_by_clsan.store(true, Relaxed);
}
