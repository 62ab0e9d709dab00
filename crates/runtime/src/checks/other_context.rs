//! Checks that a command uses only the blocks of its queue's context.

use clsan_diagnostic::problem::host::{AllocationKind, MemoryError, MemoryRule, UsmKind};

use crate::findings;
use crate::handles::ObjectId;
use crate::memory::Storage;
use crate::order::Task;

pub(crate) fn check_kernel(task: &Task, context: ObjectId, storage: &Storage) {
    if storage.context.get().is_some_and(|owner| *owner != context) {
        let error = MemoryError::Rule(MemoryRule::OtherContext { command: task.info() });
        findings::report_memory(task.call.stack, error, storage.record.summary().info());
    }
}

/// A transfer may use any memory that the host can, and Level Zero has one that names the other context.
pub(crate) fn check_transfer(task: &Task, context: ObjectId, storage: &Storage) {
    let is_on_device = matches!(storage.record.kind, AllocationKind::Usm(UsmKind::Device) | AllocationKind::CoarseSvm);
    if is_on_device && !task.call.name.ends_with("FromContext") {
        check_kernel(task, context, storage);
    }
}
