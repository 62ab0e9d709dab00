//! Checks a running command's accesses against unordered commands and against the host's mappings.

use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{Access, MemoryError, MemoryInfo};
use parking_lot::Mutex;

use crate::findings;
use crate::memory::borrowed::BorrowedHostMemory;
use crate::memory::{Conflict, Footprint, History, Mapping, Span, Storage};
use crate::objects::Queue;
use crate::order::Task;

/// Whether a running command needs an exact footprint, because the upper bound `footprint` has a conflict.
pub fn may_conflict(storage: &Storage, task: &Task, footprint: &Footprint) -> bool {
    storage.needs_exact_footprints.is_completed()
        || Queue::is_any_closing_unawaited()
        || storage.mappings.lock().conflicting(footprint).next().is_some()
        || storage.history.lock().has_conflict(task, footprint)
}

/// Checks all that a command did to device memory.
pub fn check_device_access(storage: &Storage, task: &Arc<Task>, footprints: &[Footprint]) {
    check_claimed_access(storage, task, footprints, footprints);
}

/// The same, where mappings must leave alone all that is `claimed`, whether or not the command used it.
pub fn check_claimed_access(storage: &Storage, task: &Arc<Task>, footprints: &[Footprint], claimed: &[Footprint]) {
    let mut violated: Vec<(Arc<Mapping>, Access)> = Vec::new();
    for footprint in claimed {
        for mapping in storage.mappings.lock().conflicting(footprint) {
            if violated.iter().all(|(other, _)| other.call.stack != mapping.call.stack) {
                violated.push((mapping.clone(), footprint.access));
            }
        }
    }
    for (mapping, access) in &violated {
        let mapped = findings::detail(mapping.call.stack);
        let is_writable = mapping.is_writable();
        let error = MemoryError::AccessWhileMapped { command: task.info(), access: *access, mapped, is_writable };
        findings::report_memory(task.call.stack, error, storage.record.summary().info().over(mapping.span.hull()));
    }
    // A missing order with the map command is the same error.
    let is_new =
        |conflict: &Conflict| violated.iter().all(|(mapping, _)| conflict.ran_first.call.stack != mapping.call.stack);
    record(storage, task, footprints, is_new);
}

/// Checks an access that a command makes on the host's behalf, so that mappings do not forbid it.
pub fn check_order(storage: &Storage, task: &Arc<Task>, span: Span, access: Access) {
    record(storage, task, &[Footprint::of(span, access)], |_| true);
}

/// Checks a transfer's access to the program's own memory. `span` holds addresses.
pub fn check_host_order(memory: &BorrowedHostMemory, task: &Arc<Task>, span: Span, access: Access) {
    static HOST_HISTORY: Mutex<History> = Mutex::new(History::new());
    let is_truncated = span.hull() != memory.range && span.is_contiguous();
    let valid = if is_truncated { Span::linear(memory.range.clone()) } else { span };
    let mut conflicts = Vec::new();
    if !memory.range.is_empty() && valid.hull() == memory.range {
        HOST_HISTORY.lock().add(task, Footprint::of(valid, access), &mut conflicts);
    }
    Conflict::latest_first(conflicts).for_each(|conflict| report(conflict, memory.object.info()));
}

/// For a map command, as it runs.
pub fn check_overlapping_maps(storage: &Storage, mapping: &Mapping) {
    let other = storage.mappings.lock().overlapping(mapping.span, Access::Write).next().cloned();
    if let Some(other) = other.filter(|_| mapping.is_writable() && !storage.record.kind.is_fine_grained()) {
        let error =
            MemoryError::MappedTwice { call: mapping.call.name.into(), first: findings::detail(other.call.stack) };
        findings::report_memory(mapping.call.stack, error, storage.record.summary().info());
    }
}

fn record(storage: &Storage, task: &Arc<Task>, footprints: &[Footprint], is_new: impl Fn(&Conflict) -> bool) {
    if !findings::is_enabled(Kind::MissingSync) {
        return;
    }
    let mut conflicts = Vec::new();
    for footprint in footprints.iter().filter(|footprint| !footprint.bytes.hull().is_empty()) {
        storage.history.lock().add(task, footprint.clone(), &mut conflicts);
    }
    for conflict in Conflict::latest_first(conflicts).filter(is_new) {
        if conflict.is_certain {
            report(conflict, storage.record.summary().info());
            continue;
        }
        storage.needs_exact_footprints.call_once(|| {
            let [first, second] = conflict.accesses.map(|(task, _)| task.info());
            findings::notice(&format!(
                "whether {first} and {second} touch the same bytes was not checked once: nothing orders them, but the \
                 kernel had run before the other was enqueued"
            ));
        });
    }
}

fn report(conflict: Conflict, memory: MemoryInfo) {
    let site = conflict.accesses[1].0.call.stack;
    let error = MemoryError::Unordered(conflict.accesses.map(|(task, access)| (task.info(), access)));
    findings::report_memory(site, error, memory.over(conflict.bytes));
}
