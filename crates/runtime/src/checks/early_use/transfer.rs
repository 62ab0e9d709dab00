//! The program's own array, while a transfer that does not block has it.

use std::ops::Range;
use std::sync::Arc;

use clsan_os::{guard, pages};
use clsan_report::{Draft, Kind};

use super::{HELP, HostUse, message, watch_byte};
use crate::checks::sampling::FirstCalls;
use crate::findings;
use crate::memory::host::Owner;
use crate::memory::loan::Loan;
use crate::memory::{Access, HostWrites, Span};
use crate::order::Task;
use crate::order::scheduler::{self, Submission};

/// Of the bytes that no guard covers, so many runs of so many bytes are kept.
const MOST_RUNS: usize = 64;
const LONGEST_RUN: usize = 2 * pages::PAGE;

/// Bytes of a transfer as they were when it was enqueued.
pub struct Snapshot {
    /// Each run's offset in the loan, and its bytes.
    runs: Vec<(usize, Vec<u8>)>,
    taken: HostWrites,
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
        if self.loan.claim_report() {
            let offset = host.address - self.loan.range.start;
            let subject = format!("the address is byte {offset} of the transfer's memory, in");
            findings::report(self.loan.extent.note(host.draft(&self.task, self.access), &subject));
            scheduler::run_early(&self.task);
        }
    }
}

/// `span` holds the addresses that the command uses.
pub fn watch_transfer(submission: &mut Submission, loan: &Arc<Loan>, span: Span, access: Access) -> Arc<Snapshot> {
    static CALLS: FirstCalls = FirstCalls::new();
    let transfer = Transfer { task: submission.task().clone(), loan: loan.clone(), access };
    let is_among_first = CALLS.admit(transfer.task.call.stack);
    let (range, inner) = (&loan.range, pages::inner(&loan.range));

    // The gaps between rows are the program's, and a system call on them would fail under a guard.
    let is_guarded = span.is_contiguous()
        && !inner.is_empty()
        && match loan.extent.owner {
            Owner::Unknown => is_among_first && pages::is_ordinary(&inner),
            _ => loan.extent.may_be_guarded(),
        };
    let snapshot = Arc::new(match is_guarded {
        true => Snapshot::take(loan, [range.start..inner.start, inner.end..range.end]),
        false => Snapshot::take(loan, span.flattened().rows()),
    });
    if is_guarded {
        let transfer = transfer.clone();
        submission.hold(guard::protect(inner, access.forbids(), move |touch| {
            if transfer.is_pending() {
                transfer.report(HostUse::of(touch));
            }
        }));
    }
    if is_among_first && !range.is_empty() && loan.extent.has_known_life() {
        watch_ends(submission, &transfer, span, &snapshot);
    }
    snapshot
}

fn watch_ends(submission: &mut Submission, transfer: &Transfer, span: Span, snapshot: &Arc<Snapshot>) {
    let (range, fills) = (&transfer.loan.range, transfer.access == Access::Write);
    let has_last = fills && range.len() > 1 && (span.is_contiguous() || span.hull() == *range);
    for address in [range.start].into_iter().chain(has_last.then_some(range.end - 1)) {
        let (transfer, snapshot) = (transfer.clone(), snapshot.clone());
        // An early read has no other witness, and mostly starts at the start.
        let is_spare = !fills || address != range.start;
        submission.hold(watch_byte(address, transfer.access, is_spare, move |host| {
            if !transfer.is_pending() {
                return true;
            }
            // Storing what is there already does a source no harm.
            let is_harmful = fills || snapshot.first_change(&transfer.loan).is_some();
            if is_harmful {
                transfer.report(host);
            }
            is_harmful
        }));
    }
}

impl Snapshot {
    fn take(loan: &Loan, runs: impl IntoIterator<Item = Range<usize>>) -> Self {
        let taken = HostWrites::now();
        let copy = |run: Range<usize>| {
            let (offset, mut bytes) = (run.start - loan.range.start, vec![0; run.len().min(LONGEST_RUN)]);
            loan.read(offset, &mut bytes);
            (offset, bytes)
        };
        Self { runs: runs.into_iter().take(MOST_RUNS).map(copy).collect(), taken }
    }

    /// The offset of the first byte that the host has changed.
    fn first_change(&self, loan: &Loan) -> Option<usize> {
        if scheduler::is_exiting() || self.taken.may_have_hit(&loan.range) {
            return None;
        }
        self.runs.iter().find_map(|(offset, before)| {
            let mut now = before.clone();
            loan.read(*offset, &mut now);
            (now != *before).then(|| offset + now.iter().zip(before).take_while(|(a, b)| a == b).count())
        })
    }

    pub fn check(&self, task: &Task, loan: &Loan, access: Access) {
        if let Some(offset) = self.first_change(loan).filter(|_| loan.claim_report()) {
            let draft = Draft::new(Kind::MissingSync, task.call.site(), message("writes", task, access))
                .label(format!("byte {offset} of the host memory changed after this call"))
                .help(HELP);
            findings::report(loan.extent.note(draft, "the memory is in"));
        }
    }
}
