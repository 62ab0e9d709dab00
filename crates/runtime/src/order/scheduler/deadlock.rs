//! Detects a wait for a user event that no thread is left to set.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::problem::host::ObjectError;
use clsan_os::process;

use super::executor;
use super::state::SchedulerState;
use crate::order::task::FlushReason;
use crate::order::{Status, Task, callbacks};
use crate::{StackId, findings};

/// Whether the program has no thread but the caller. Threads that kernels start inherit the executor's name and are
/// ignored. Those that callbacks start are the program's.
pub fn is_only_thread() -> bool {
    let Ok(mut names) = process::thread_names() else { return false };
    names.retain(|name| name != executor::THREAD_NAME);
    let for_callbacks = names.iter().any(|name| name == callbacks::THREAD_NAME);
    names.len() == 1 + usize::from(for_callbacks)
}

/// The user event that keeps the calling thread's wait for `task` from ever ending.
pub(super) fn cause(state: &SchedulerState, task: &Arc<Task>) -> Option<Arc<Task>> {
    if !state.is_idle() || !callbacks::are_finished() || !is_only_thread() {
        return None;
    }
    let wanted = state.queued.values().filter(|command| command.task.flush_reason() == Some(FlushReason::HostWait));
    let mut awaited = [task].into_iter().chain(wanted.flat_map(|command| &command.after));
    awaited.find(|task| task.is_user_event() && !task.status().is_finished()).cloned()
}

/// Reports the deadlock, and breaks it by setting the event.
pub(super) fn resolve(event: &Arc<Task>) {
    findings::report(StackId::capture(), ObjectError::Deadlock { created: findings::detail(event.call.stack) });
    super::set_user_event(event, Status::Complete);
    event.flags.set_by_clsan.store(true, Relaxed);
}
