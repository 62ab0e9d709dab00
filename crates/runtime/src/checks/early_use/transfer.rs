//! Watches the program's own array during a non-blocking transfer.

use std::collections::BTreeMap;
use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{Access, MemoryError};
use clsan_os::guard::{self, Reason};
use clsan_os::pages;
use clsan_os::watchpoint::Watchpoint;
use parking_lot::Mutex;

use super::{HostUse, watch_byte};
use crate::memory::borrowed::BorrowedHostMemory;
use crate::memory::host::StorageClass;
use crate::memory::host_access::protection_for;
use crate::memory::{Snapshot, Span};
use crate::order::Task;
use crate::order::scheduler::{self, Submission};
use crate::{StackId, findings};

pub struct TransferWatch {
    snapshot: Arc<Snapshot>,
    watchpoints: Arc<Mutex<Vec<Watchpoint>>>,
}

#[derive(Clone)]
struct Transfer {
    task: Arc<Task>,
    borrowed: Arc<BorrowedHostMemory>,
    access: Access,
}

impl Transfer {
    fn is_pending(&self) -> bool {
        !self.borrowed.frame_has_returned() && !scheduler::is_host_synchronised(&self.task)
    }

    fn report(&self, host: HostUse) {
        if self.borrowed.claim_report(Kind::MissingSync) {
            let memory = self.borrowed.object.info().at(host.address - self.borrowed.range.start);
            findings::report_memory(host.stack, host.error(&self.task, self.access), memory);
            scheduler::run_in_background(&self.task);
        }
    }
}

/// Whether a source in memory of unknown origin may be guarded. Finding out is slow, so only the first calls from each
/// stack do. For later ones the snapshot finds a change, but not its line.
fn may_guard_source(call: StackId, pages: &std::ops::Range<usize>) -> bool {
    const MAX_CALLS_PER_STACK: u32 = 16;
    static CALLS: Mutex<BTreeMap<StackId, u32>> = Mutex::new(BTreeMap::new());
    let calls = *CALLS.lock().entry(call).and_modify(|calls| *calls = calls.saturating_add(1)).or_default();
    calls < MAX_CALLS_PER_STACK && pages::is_ordinary(pages)
}

impl TransferWatch {
    /// `span` holds the addresses that the command uses.
    pub fn start(submission: &mut Submission, borrowed: &Arc<BorrowedHostMemory>, span: Span, access: Access) -> Self {
        let transfer = Transfer { task: submission.task().clone(), borrowed: borrowed.clone(), access };
        let range = &borrowed.range;
        let inner = pages::inner(range);

        // The program may use the gaps between rows.
        let may_guard = span.is_contiguous()
            && !inner.is_empty()
            && match borrowed.object.class {
                StorageClass::Unknown => access == Access::Write || may_guard_source(transfer.task.call.stack, &inner),
                _ => borrowed.object.may_be_guarded(),
            };
        let guarded = transfer.clone();
        let on_fault = move |fault| {
            if guarded.is_pending() {
                guarded.report(HostUse::of(fault));
            }
        };
        let protect = || guard::protect(inner.clone(), protection_for(access), Reason::Command, on_fault);
        let guard = may_guard.then(protect).flatten();
        let snapshot = Arc::new(Snapshot::take(borrowed, span, guard.is_some()));
        let watch = Self { snapshot, watchpoints: Arc::default() };
        if !range.is_empty() && borrowed.object.has_tracked_lifetime() {
            let has_last =
                access == Access::Write && range.len() > 1 && (span.is_contiguous() || span.hull() == *range);
            let ends = [range.start].into_iter().chain(has_last.then_some(range.end - 1));
            for address in ends.filter(|address| guard.is_none() || !inner.contains(address)) {
                // Only a watchpoint sees an early read of a small array, and most such reads begin at its first byte.
                let is_optional = access == Access::Read || address != range.start || guard.is_some();
                let watchpoint = watch.watch_end(&transfer, address, is_optional);
                watch.watchpoints.lock().extend(watchpoint);
            }
        }
        submission.retain_until_sync((guard, watch.watchpoints.clone()));
        watch
    }

    fn watch_end(&self, transfer: &Transfer, address: usize, is_optional: bool) -> Option<Watchpoint> {
        let transfer = transfer.clone();
        let snapshot = self.snapshot.clone();
        watch_byte(address, transfer.access, is_optional, move |host| {
            if !transfer.is_pending() {
                return true;
            }
            // Storing the value that a source already holds is harmless.
            let is_harmful = transfer.access == Access::Write || snapshot.first_change(&transfer.borrowed).is_some();
            if is_harmful {
                transfer.report(host);
            }
            is_harmful
        })
    }

    /// Runs in the command, before it uses the memory.
    pub fn check(&self, task: &Task, borrowed: &BorrowedHostMemory, access: Access) {
        // The host is blocked in a wait, and each of the command's own accesses would cost a signal.
        if task.is_awaited() {
            let _ended = std::mem::take(&mut *self.watchpoints.lock());
        }
        if let Some(bytes) = self.snapshot.first_change(borrowed).filter(|_| borrowed.claim_report(Kind::MissingSync)) {
            let error = MemoryError::ChangedAfterEnqueue { command: task.info(), access };
            findings::report_memory(task.call.stack, error, borrowed.object.info().over(bytes));
        }
    }
}
