//! Memory that both host and device can reach: SVM, USM, mapped regions and the arrays of `CL_MEM_USE_HOST_PTR`.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use clsan_os::{guard, pages};
use clsan_report::{Draft, Kind};

use super::{HostUse, watch_byte};
use crate::checks::sampling::FirstCalls;
use crate::findings;
use crate::memory::loan::Loan;
use crate::memory::{Access, Footprint, Mapping, Storage};
use crate::order::Task;
use crate::order::scheduler::{self, Submission};

/// Watches addresses for what clashes with `access` until the command is observed, and says whether it can. `judge`
/// is asked about a use once the command has run, so that the program goes on with the data that it expected.
fn watch(
    submission: &mut Submission,
    addresses: Range<usize>,
    storage: &Storage,
    access: Access,
    judge: impl Fn(&HostUse, &Task) -> Option<Draft> + Send + Sync + 'static,
) -> bool {
    static CALLS: FirstCalls = FirstCalls::new();
    let (task, mirror) = (submission.task().clone(), storage.mirror());
    let has_loose_start =
        !addresses.is_empty() && (!addresses.start.is_multiple_of(pages::PAGE) || addresses.len() < pages::PAGE);
    let watches_start = has_loose_start
        && mirror.as_ref().is_some_and(|mirror| mirror.extent.has_known_life())
        && CALLS.admit(task.call.stack);
    let (loan, is_reported) = (mirror.clone(), AtomicBool::new(false));
    let on_use = Arc::new(move |host: HostUse| {
        if loan.as_deref().is_some_and(Loan::was_popped) || scheduler::is_observed(&task) {
            return;
        }
        scheduler::run_early(&task);
        if let Some(draft) = judge(&host, &task).filter(|_| !is_reported.swap(true, Relaxed)) {
            findings::report(draft);
        }
    });
    let on_start = on_use.clone();
    let on_start = move |host| {
        on_start(host);
        true
    };
    let start = watches_start.then(|| watch_byte(addresses.start, access, access == Access::Read, on_start)).flatten();
    let guard = guard::protect(addresses, access.forbids(), move |touch| on_use(HostUse::of(touch)));
    let is_watched = start.is_some() || guard.is_some();
    // A guard must go before its memory does.
    submission.hold((guard, start, storage.record.clone(), mirror));
    is_watched
}

/// For a transfer to or from SVM or a mapped region.
pub fn watch_storage(submission: &mut Submission, storage: &Arc<Storage>, range: Range<usize>, access: Access) {
    // Device USM, and coarse-grained memory that is not mapped, are guarded already.
    if storage.record.purpose.is_fine() || !storage.record.purpose.is_block() {
        let identity = storage.record.identity();
        let judge =
            move |host: &HostUse, task: &Task| Some(identity.note_address(host.draft(task, access), host.address));
        watch(submission, storage.guardable(range), storage, access, judge);
    }
}

/// For a map command that does not block.
pub fn watch_mapping(submission: &mut Submission, storage: &Arc<Storage>, mapping: &Mapping) {
    let Some(addresses) = mapping.guardable(storage).filter(|_| findings::is_enabled(Kind::MissingSync)) else {
        return;
    };
    // Until a host pointer is mapped, it may be in rightful use under an earlier mapping.
    if mapping.staging.is_none() && (submission.is_gated() || !storage.mappings.lock().is_empty()) {
        return;
    }
    let judge = |host: &HostUse, task: &Task| {
        let message = format!("the host {} a region before waiting for the command that maps it", host.verb());
        Some(Draft { message, ..host.draft(task, Access::Write) })
    };
    watch(submission, addresses, mapping.staging.as_ref().unwrap_or(storage), Access::Write, judge);
}

/// Watches memory that both the host and a kernel can reach. The host may use the bytes that the kernel does not,
/// and which those are is known only once it has run.
pub struct KernelWatch(OnceLock<Vec<Footprint>>);

impl KernelWatch {
    /// `access` is the most that the kernel may do to `range`.
    pub fn start(
        submission: &mut Submission,
        storage: &Arc<Storage>,
        range: Range<usize>,
        access: Access,
    ) -> Option<Arc<Self>> {
        if submission.is_gated() || !findings::is_enabled(Kind::MissingSync) {
            return None;
        }
        let mirror = storage.mirror();
        let (base, addresses) = match &mirror {
            Some(loan) if loan.extent.may_be_guarded() => {
                (loan.range.start, loan.range.start + range.start..loan.range.end.min(loan.range.start + range.end))
            }
            None if storage.record.purpose.is_fine() => (storage.record.start(), storage.guardable(range)),
            _ => return None,
        };
        let this = Arc::new(Self(OnceLock::new()));
        let (footprint, identity) = (this.clone(), storage.record.identity());
        let judge = move |host: &HostUse, task: &Task| {
            let offset = host.address - base;
            let clashes = |part: &&Footprint| {
                part.access.clashes(host.access.unwrap_or(Access::Read))
                    && part.bytes.is_exact()
                    && part.bytes.meet(&(offset..offset + 1)).is_some()
            };
            let access = footprint.0.get()?.iter().find(clashes)?.access;
            Some(identity.note_address(host.draft(task, access), identity.start + offset))
        };
        watch(submission, addresses, storage, access, judge).then_some(this)
    }

    pub fn settle(&self, footprint: Vec<Footprint>) {
        self.0.get_or_init(|| footprint);
    }
}
