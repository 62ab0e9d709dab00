//! The program's own array, while a transfer that does not block has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::guard::{
    Reason, {self},
};
use clsan_os::pages;
use clsan_os::watchpoint::Watchpoint;
use parking_lot::Mutex;

use super::snapshot::Snapshot;
use super::{HELP, HostUse, message, watch_byte};
use crate::memory::host::Owner;
use crate::memory::loan::Loan;
use crate::memory::{Access, Span};
use crate::order::Task;
use crate::order::scheduler::{
    Submission, {self},
};
use crate::{StackId, findings};

type Watchpoints = Arc<Mutex<Vec<Watchpoint>>>;

pub struct TransferWatch {
    snapshot: Arc<Snapshot>,
    watchpoints: Watchpoints,
}

#[derive(Clone)]
struct Transfer {
    task: Arc<Task>,
    loan: Arc<Loan>,
    access: Access,
}

impl Transfer {
    fn is_pending(&self) -> bool {
        !self.loan.was_popped() && !scheduler::is_observed(&self.task)
    }

    fn report(&self, host: HostUse) {
        if self.loan.claim_report(Kind::MissingSync) {
            let offset = host.address - self.loan.range.start;
            let subject = format!("the address is byte {offset} of the transfer's memory, in");
            findings::report(self.loan.extent.note(host.diagnostic(&self.task, self.access), &subject));
            scheduler::run_early(&self.task);
        }
    }
}

/// Whether a source in memory of unknown origin may be guarded. Finding out is slow, so it is done for the first calls
/// from each place only. A change to a later source is found by comparison, without its line.
fn may_guard_source(call: StackId, pages: &std::ops::Range<usize>) -> bool {
    const CALLS_PER_PLACE: u32 = 16;
    static CALLS: Mutex<BTreeMap<StackId, u32>> = Mutex::new(BTreeMap::new());
    let calls = *CALLS.lock().entry(call).and_modify(|calls| *calls = calls.saturating_add(1)).or_default();
    calls < CALLS_PER_PLACE && pages::is_ordinary(pages)
}

impl TransferWatch {
    /// `span` holds the addresses that the command uses.
    pub fn start(submission: &mut Submission, loan: &Arc<Loan>, span: Span, access: Access) -> Self {
        let transfer = Transfer { task: submission.task().clone(), loan: loan.clone(), access };
        let range = &loan.range;
        let inner = pages::inner(range);

        // The gaps between rows are the program's.
        let may_guard = span.is_contiguous()
            && !inner.is_empty()
            && match loan.extent.owner {
                Owner::Unknown => access == Access::Write || may_guard_source(transfer.task.call.stack, &inner),
                _ => loan.extent.may_be_guarded(),
            };
        let guarded = transfer.clone();
        let on_touch = move |touch| {
            if guarded.is_pending() {
                guarded.report(HostUse::of(touch));
            }
        };
        let guard = may_guard.then(|| guard::protect(inner.clone(), access.forbids(), Reason::Command, on_touch));
        let unguarded = match guard {
            Some(Some(_)) => [range.start..inner.start, inner.end..range.end].map(Span::linear),
            _ => [span, Span::linear(range.end..range.end)],
        };
        let watch = Self { snapshot: Arc::new(Snapshot::take(loan, unguarded)), watchpoints: Arc::default() };
        if !range.is_empty() && loan.extent.has_known_life() {
            let is_guarded = |address: &usize| matches!(guard, Some(Some(_))) && inner.contains(address);
            let has_last =
                access == Access::Write && range.len() > 1 && (span.is_contiguous() || span.hull() == *range);
            for address in
                [range.start].into_iter().chain(has_last.then_some(range.end - 1)).filter(|at| !is_guarded(at))
            {
                // An early read of a small array has no other witness, and mostly starts at the start.
                let is_spare = access == Access::Read || address != range.start || matches!(guard, Some(Some(_)));
                let watchpoint = watch.watch_end(&transfer, address, is_spare);
                watch.watchpoints.lock().extend(watchpoint);
            }
        }
        submission.hold((guard, watch.watchpoints.clone()));
        watch
    }

    fn watch_end(&self, transfer: &Transfer, address: usize, is_spare: bool) -> Option<Watchpoint> {
        let transfer = transfer.clone();
        let snapshot = self.snapshot.clone();
        watch_byte(address, transfer.access, is_spare, move |host| {
            if !transfer.is_pending() {
                return true;
            }
            // Storing what is there already does a source no harm.
            let is_harmful = transfer.access == Access::Write || snapshot.first_change(&transfer.loan).is_some();
            if is_harmful {
                transfer.report(host);
            }
            is_harmful
        })
    }

    /// For the command, before it uses the memory.
    pub fn check(&self, task: &Task, loan: &Loan, access: Access) {
        // The host is waiting, and each of the command's own accesses would cost a signal.
        if task.is_due() {
            let _ended = std::mem::take(&mut *self.watchpoints.lock());
        }
        if let Some(bytes) = self.snapshot.first_change(loan).filter(|_| loan.claim_report(Kind::MissingSync)) {
            let place = match bytes.len() {
                1 => format!("byte {}", bytes.start),
                _ => format!("one of bytes {} to {}", bytes.start, bytes.end - 1),
            };
            let diagnostic = Diagnostic::new(Kind::MissingSync, task.call.site(), message("writes", task, access))
                .label(format!("{place} of the host memory changed after this call"))
                .help(HELP);
            findings::report(loan.extent.note(diagnostic, "the memory is in"));
        }
    }
}
