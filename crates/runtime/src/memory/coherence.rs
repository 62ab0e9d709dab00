//! Where the array of a `CL_MEM_USE_HOST_PTR` object would differ from the copy that a device keeps.
//!
//! clsan writes each command's results to the array, so the program computes what it does on a CPU. But it remembers
//! the bytes that changed, until they are mapped or read back. Once the host has waited for the commands, guards cover
//! their whole pages, and a watchpoint the first of them.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{MemoryError, MemoryRule};
use clsan_os::guard::{self, GuardedAccess, PageGuard, Protection, Reason};
use clsan_os::instruction;
use clsan_os::watchpoint::{self, Trigger, Watchpoint};

use super::Storage;
use super::borrowed::BorrowedHostMemory;
use super::host::StorageClass;
use crate::order::Task;
use crate::{StackId, findings, settings};

/// Beyond this many ranges, further changes are not remembered.
const MAX_RANGES: usize = 16;

#[derive(Default)]
pub struct Coherence {
    /// The offsets at which the array would be stale, each with the command that wrote there.
    stale: Vec<(Range<usize>, Arc<Task>)>,
    guards: Vec<PageGuard>,
    watchpoint: Option<Watchpoint>,
    /// The offsets that the latest launch was given.
    launched: Range<usize>,
}

impl Coherence {
    pub(super) fn stop_watching(&mut self) {
        self.guards.clear();
        self.watchpoint = None;
    }

    fn remove(&mut self, gone: &Range<usize>) {
        let parts = |(range, task): (Range<usize>, Arc<Task>)| {
            let sides = [range.start..range.end.min(gone.start), range.start.max(gone.end)..range.end];
            sides.into_iter().filter(|side| !side.is_empty()).map(move |side| (side, task.clone()))
        };
        self.stale = std::mem::take(&mut self.stale).into_iter().flat_map(parts).collect();
    }

    /// Notes that a running command has changed the array.
    pub(super) fn add(&mut self, changed: Range<usize>, writer: &Arc<Task>) {
        match self.stale.last_mut() {
            Some((last, task)) if Arc::ptr_eq(task, writer) && last.end == changed.start => last.end = changed.end,
            _ => {
                self.remove(&changed);
                if self.stale.len() < MAX_RANGES {
                    self.stale.push((changed, writer.clone()));
                }
            }
        }
    }
}

/// Starts the watch when it is dropped, which is when the host has waited for a command.
pub(super) struct WatchAfterWait(pub Weak<Storage>);

impl Drop for WatchAfterWait {
    fn drop(&mut self) {
        if let Some(storage) = self.0.upgrade().filter(|storage| storage.uses.pending().is_none()) {
            storage.host_backing().filter(|host| host.is_alive()).inspect(|host| storage.watch_stale(host));
        }
    }
}

/// One watch of a range that is stale.
#[derive(Clone)]
struct Watcher {
    host: Arc<BorrowedHostMemory>,
    writer: Arc<Task>,
    created: StackId,
    /// Set by the first access. After a write, the host is filling its array anew.
    is_over: Arc<AtomicBool>,
}

impl Watcher {
    fn on_access(&self, address: usize, is_read: bool, stack: StackId) {
        if !self.is_over.swap(true, Relaxed) && is_read && self.host.is_alive() {
            let rule =
                MemoryRule::ReadWithoutMap { writer: self.writer.info(), created: findings::detail(self.created) };
            findings::report_memory(stack, MemoryError::Rule(rule), self.host.object.info().at(address));
        }
    }
}

impl Storage {
    /// Notes that a map or a transfer has brought part of the array in step.
    pub fn refresh_host(&self, range: Range<usize>) {
        if self.host_backing().is_some() {
            let mut coherence = self.coherence.lock();
            coherence.stop_watching();
            coherence.remove(&range);
        }
    }

    fn watch_stale(&self, host: &Arc<BorrowedHostMemory>) {
        let mut coherence = self.coherence.lock();
        coherence.stop_watching();
        if coherence.stale.is_empty() || !findings::is_enabled(Kind::Mapping) || !host.object.has_tracked_lifetime() {
            return;
        }
        let is_over = Arc::new(AtomicBool::new(false));
        let watcher = |writer: &Arc<Task>| Watcher {
            host: host.clone(),
            writer: writer.clone(),
            created: self.record.created,
            is_over: is_over.clone(),
        };
        // Any function may reuse the pages of a stack, also for a system call.
        let may_guard = host.object.may_be_guarded() && !matches!(host.object.class, StorageClass::Stack { .. });
        let guards = coherence.stale.iter().filter(|_| may_guard).filter_map(|(range, writer)| {
            let watcher = watcher(writer);
            let on_fault = move |fault: GuardedAccess| watcher.on_access(fault.address, !fault.write, fault.stack);
            guard::protect(host.clip(range.start, range.len()), Protection::Everything, Reason::Rule, on_fault)
        });
        coherence.guards = guards.collect();

        let (first, writer) = &coherence.stale[0];
        let address = host.range.start + first.start;
        let watcher = watcher(writer);
        let on_access = move |stack| {
            watcher.on_access(address, instruction::read_size(stack).is_some(), stack);
            true
        };
        let watch = || watchpoint::watch(address, Trigger::UseOrAnyWrite, true, on_access).ok();
        coherence.watchpoint = instruction::prepare().then(watch).flatten();
    }

    /// Runs as a launch starts, and warns if the host has changed the array since the last. Many programs do so for
    /// devices that share the host's memory, so the user must ask for this.
    pub fn check_host_unchanged(&self, task: &Task, range: &Range<usize>, is_read: bool) {
        let Some(host) = self.host_backing().filter(|_| settings().portability || settings().strict) else { return };
        let mut coherence = self.coherence.lock();
        coherence.stop_watching();
        let is_cached = std::mem::replace(&mut coherence.launched, range.clone()) == *range;
        drop(coherence);
        if !is_cached || !is_read || !self.mappings.lock().is_empty() || !host.check_alive() {
            return;
        }
        let cache = self.allocation().bytes().slice(range.clone());
        host.with_bytes(range.start, range.len(), |bytes| {
            if !bytes.equals(cache.slice(0..bytes.len())) {
                let created = findings::detail(self.record.created);
                let error = MemoryError::Rule(MemoryRule::ChangedWithoutMap { command: task.info(), created });
                findings::report_memory(task.call.stack, error, host.object.info());
            }
        });
    }
}
