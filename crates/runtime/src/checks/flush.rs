//! With `--strict`, checks that a queue is flushed before the host waits for another that depends on it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::problem::host::ObjectError;
use parking_lot::Mutex;

use crate::handles::ObjectId;
use crate::objects::{Event, Queue};
use crate::order::{Task, scheduler};
use crate::{Call, findings, settings};

/// A command's wait for a command of another queue.
struct Dependency {
    call: Call,
    queue: ObjectId,
    source: ObjectId,
    task: Arc<Task>,
}

/// Those whose source has not been flushed.
static UNFLUSHED: Mutex<Vec<Dependency>> = Mutex::new(Vec::new());

/// Notes an event in the wait list of a command.
pub fn note_wait(call: impl FnOnce() -> Call, queue: &Queue, event: &Event) {
    let is_unflushed = |source: &&Arc<Queue>| {
        settings().strict && !std::ptr::eq(&***source, queue) && source.flushed.load(Relaxed) < event.task.serial
    };
    if let Some(source) = event.queue.as_ref().filter(is_unflushed) {
        let [queue, source] = [queue, source].map(|queue| queue.handle.id());
        UNFLUSHED.lock().push(Dependency { call: call(), queue, source, task: event.task.clone() });
    }
}

pub fn note_flush(queue: &Queue) {
    if settings().strict {
        queue.flushed.store(scheduler::last_serial(), Relaxed);
        UNFLUSHED.lock().retain(|dependency| dependency.source != queue.handle.id());
    }
}

/// Runs before the host waits for commands of these queues, which flushes them.
pub fn check_wait<'a>(queues: impl Iterator<Item = &'a Queue> + Clone) {
    if !settings().strict {
        return;
    }
    queues.clone().for_each(note_flush);
    let is_awaited = |dependency: &mut Dependency| queues.clone().any(|queue| queue.handle.id() == dependency.queue);
    let awaited: Vec<_> = UNFLUSHED.lock().extract_if(.., is_awaited).collect();
    for Dependency { call, task, .. } in awaited {
        if !scheduler::is_host_synchronised(&task) {
            findings::report(call.stack, ObjectError::Unflushed { call: call.name.into(), other: task.info() });
        }
    }
}
