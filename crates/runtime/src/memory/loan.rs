//! Host memory that the program has lent to OpenCL: to a transfer, or to a `CL_MEM_USE_HOST_PTR` object.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::heap::{
    Block, FreedBlock, {self},
};
use clsan_os::{guard, pages};
use parking_lot::Mutex;

use super::host::{Extent, Owner};
use super::host_writes::note_host_write;
use crate::order::{Task, Uses, scheduler};
use crate::{Call, findings};

pub struct Loan {
    /// The part that exists. Nothing outside it is touched.
    pub range: Range<usize>,
    pub extent: Extent,
    call: Call,
    uses: Uses,
    /// Keeps a block that was freed too early, so that the run can go on.
    freed: OnceLock<Arc<FreedBlock>>,
    /// One mistake shows in several ways, and only the first is reported.
    reported_early_use: AtomicBool,
    reported_end: AtomicBool,
    /// Whether it outlasts the call that made it.
    is_lasting: AtomicBool,
    /// Whether the memory has gone, with its stack frame or its mapping.
    lost: AtomicBool,
}

/// The loans of heap memory, by their block's address and their own.
static LOANS: Mutex<BTreeMap<(usize, usize), Weak<Loan>>> = Mutex::new(BTreeMap::new());

impl Loan {
    pub fn new(call: Call, range: Range<usize>, extent: Extent) -> Arc<Self> {
        let (uses, freed, reported_early_use, reported_end, is_lasting, lost) = Default::default();
        Arc::new(Self { range, extent, call, uses, freed, reported_early_use, reported_end, is_lasting, lost })
    }

    /// For a loan that outlasts the call that made it.
    pub fn watch_for_free(self: &Arc<Self>) {
        self.is_lasting.store(true, Relaxed);
        if let Owner::Heap(block @ Block { freed: None, .. }) = &self.extent.owner {
            LOANS.lock().insert((block.start, Arc::as_ptr(self) as usize), Arc::downgrade(self));
            heap::pin(block);
        }
    }

    /// True the first time only for each of the two kinds. Memory that has ended changes, which is no early use.
    pub fn claim_report(&self, kind: Kind) -> bool {
        let is_first_use = !self.reported_early_use.swap(true, Relaxed);
        if kind == Kind::MissingSync { is_first_use } else { !self.reported_end.swap(true, Relaxed) }
    }

    /// Notes a command as it is enqueued.
    pub fn note_use(&self, task: &Arc<Task>) {
        self.uses.add(task);
        if let Some(freed) = self.freed.get().filter(|_| self.claim_report(Kind::HostUseAfterFree)) {
            let message =
                format!("{} uses a CL_MEM_USE_HOST_PTR object whose host memory was {}", task.describe(), verb(freed));
            let diagnostic = Diagnostic::new(Kind::HostUseAfterFree, task.call.site(), message)
                .related(format!("{} here", verb(freed)), freed.block().freed.unwrap_or_default().site())
                .related("the object was created here", self.call.site())
                .help("keep the memory until the object is destroyed, or create it with CL_MEM_COPY_HOST_PTR");
            findings::report(self.extent.note(diagnostic, "the memory is"));
        }
    }

    /// Whether the memory was in a stack frame that has gone. Any code may grow the stack over that, with any lock
    /// held, so a handler asks this first and leaves the finding to the command.
    pub fn was_popped(&self) -> bool {
        let is_popped = matches!(&self.extent.owner, Owner::Stack { frame, .. } if frame.has_returned());
        self.lost.fetch_or(is_popped, Relaxed) || is_popped
    }

    /// Whether the memory is still there. It is reported if not.
    pub fn check_alive(&self) -> bool {
        let was_lost = self.lost.load(Relaxed);
        let what = match &self.extent.owner {
            _ if !self.is_lasting.load(Relaxed) || self.range.is_empty() => return true,
            Owner::Stack { frame, .. } if was_lost || frame.has_returned() => {
                "on the stack of a function that has returned"
            }
            Owner::Heap(block) if !heap::is_tracking() && (was_lost || is_gone(block)) => "that was freed",
            Owner::Unknown if was_lost || !pages::is_mapped(&self.range) => "that was given back to the system",
            _ => return true,
        };
        self.lost.store(true, Relaxed);
        // What `main` leaves unfinished has no effect on the program.
        if !scheduler::is_exiting() && self.claim_report(Kind::HostUseAfterFree) {
            let user = self.uses.unfinished();
            let who = user.as_ref().map_or_else(|| "a command".into(), |task| task.describe());
            let message = format!("{who} uses host memory {what}");
            let mut diagnostic = Diagnostic::new(Kind::HostUseAfterFree, self.call.site(), message)
                .label("the memory was handed to OpenCL here")
                .help("wait for the command before the memory goes, or give it memory that lives longer");
            if let Some(task) = user.filter(|task| task.call.stack != self.call.stack) {
                diagnostic = diagnostic.related(format!("{who} was enqueued here"), task.call.site());
            }
            findings::report(if self.extent.is_exact() {
                self.extent.note(diagnostic, "the memory was")
            } else {
                diagnostic
            });
        }
        false
    }

    /// The addresses that exist of `size` bytes at `offset`.
    fn clip(&self, offset: usize, size: usize) -> Range<usize> {
        let start = (self.range.start + offset).min(self.range.end);
        start..(start + size).min(self.range.end)
    }

    /// Copies from the host. Bytes that do not exist are left as they are.
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        let range = self.clip(offset, into.len());
        let _lift = guard::unprotect(range.clone());
        // SAFETY: the range is part of the loan, and no longer than `into`.
        unsafe { std::ptr::copy(range.start as *const u8, into.as_mut_ptr(), range.len()) }
    }

    /// Copies runs of `whole`, which are in order, to the host. Stores only what differs, since the memory may be
    /// read-only.
    pub fn update(&self, runs: &[Range<usize>], whole: &[u8]) {
        const CHUNK: usize = 1024;
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return };
        let hull = self.clip(first.start, last.end - first.start);
        if hull.is_empty() || scheduler::is_exiting() {
            return;
        }
        let _lift = guard::unprotect(hull.clone());
        for run in runs {
            let range = self.clip(run.start, run.len());
            for (address, new) in range.clone().step_by(CHUNK).zip(whole[run.start..][..range.len()].chunks(CHUNK)) {
                // SAFETY: the chunk is part of the loan.
                unsafe {
                    if std::slice::from_raw_parts(address as *const u8, new.len()) != new {
                        std::ptr::copy(new.as_ptr(), address as *mut u8, new.len());
                    }
                }
            }
        }
        note_host_write(hull);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if *self.is_lasting.get_mut()
            && let Owner::Heap(block) = &self.extent.owner
        {
            LOANS.lock().remove(&(block.start, &raw const *self as usize));
        }
    }
}

/// For a block of a sanitizer's, whose end the hooks do not see.
fn is_gone(block: &Block) -> bool {
    heap::block_at(block.start) != Some(*block)
}

fn verb(freed: &FreedBlock) -> &'static str {
    if freed.was_reallocated() { "reallocated" } else { "freed" }
}

/// Called inside `free` for a block that was lent at some time.
pub fn on_free(freed: FreedBlock) {
    let start = freed.block().start;
    let loans: Vec<_> =
        LOANS.lock().range((start, 0)..=(start, usize::MAX)).filter_map(|(_, loan)| loan.upgrade()).collect();
    let freed = Arc::new(freed);
    let mut latest: Option<(&Loan, Arc<Task>)> = None;
    for loan in &loans {
        loan.freed.get_or_init(|| freed.clone());
        if let Some(task) = loan.uses.unfinished().filter(|_| loan.claim_report(Kind::HostUseAfterFree))
            && latest.as_ref().is_none_or(|(_, other)| other.serial < task.serial)
        {
            latest = Some((loan, task));
        }
    }
    let Some((loan, task)) = latest else { return };
    let message = format!("host memory is {} while {} may still use it", verb(&freed), task.describe());
    let mut diagnostic =
        Diagnostic::new(Kind::HostUseAfterFree, freed.block().freed.unwrap_or_default().site(), message)
            .related("enqueued here, and not waited for since", task.call.site());
    diagnostic = if task.call.stack == loan.call.stack {
        diagnostic.help("make the transfer blocking, or wait for its event or its queue before freeing the memory")
    } else {
        diagnostic
            .related("given to a CL_MEM_USE_HOST_PTR object here", loan.call.site())
            .help("wait for the command before freeing the memory, or free it in the object's destructor callback")
    };
    findings::report(loan.extent.note(diagnostic, "the memory is"));
}
