//! Memory that both host and device can reach: SVM, USM, mapped regions and the arrays of `CL_MEM_USE_HOST_PTR`.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::guard::{
    Reason, {self},
};
use clsan_os::pages;

use super::{HostUse, watch_byte};
use crate::findings;
use crate::memory::loan::Loan;
use crate::memory::{Access, Footprint, Mapping, Storage};
use crate::order::Task;
use crate::order::scheduler::{
    Submission, {self},
};

/// What a use of watched memory turns out to be.
enum Verdict {
    Mistake(Box<Diagnostic>),
    /// These addresses around it are the host's to use in any way.
    Rightful(Range<usize>),
}

/// Watches addresses for what clashes with `access` until the command is observed, and says whether it can. `judge`
/// is asked about a use once the command has run, so that the program goes on with the data that it expected.
fn watch(
    submission: &mut Submission,
    addresses: Range<usize>,
    storage: &Storage,
    access: Access,
    reason: Reason,
    judge: impl Fn(&HostUse, &Task) -> Verdict + Send + Sync + 'static,
) -> bool {
    const ALL: Range<usize> = 0..usize::MAX;
    let task = submission.task().clone();
    let mirror = storage.mirror();
    let has_loose_start =
        !addresses.is_empty() && (!addresses.start.is_multiple_of(pages::PAGE) || addresses.len() < pages::PAGE);
    let watches_start = has_loose_start && mirror.as_ref().is_some_and(|mirror| mirror.extent.has_known_life());
    let loan = mirror.clone();
    // A loop over an array meets both its watchpoint and its guard.
    let is_reported = AtomicBool::new(false);
    let on_use = Arc::new(move |host: HostUse| {
        if loan.as_deref().is_some_and(Loan::was_popped) || scheduler::is_observed(&task) {
            return ALL;
        }
        scheduler::run_early(&task);
        match judge(&host, &task) {
            Verdict::Rightful(addresses) => addresses,
            Verdict::Mistake(diagnostic) => {
                if !is_reported.swap(true, Relaxed) {
                    findings::report(*diagnostic);
                }
                ALL
            }
        }
    });
    let on_start = on_use.clone();
    let on_start = move |host| {
        on_start(host);
        true
    };
    let start = watches_start.then(|| watch_byte(addresses.start, access, access == Access::Read, on_start)).flatten();
    let guard = match reason {
        Reason::PartialCommand => guard::protect_parts(addresses, access.forbids(), move |at| on_use(HostUse::of(at))),
        _ => guard::protect(addresses, access.forbids(), reason, move |at| _ = on_use(HostUse::of(at))),
    };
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
        let judge = move |host: &HostUse, task: &Task| {
            Verdict::Mistake(identity.note_address(host.diagnostic(task, access), host.address).into())
        };
        watch(submission, storage.guardable(range), storage, access, Reason::Command, judge);
    }
}

/// For a map command that does not block.
pub fn watch_mapping(submission: &mut Submission, storage: &Arc<Storage>, mapping: &Mapping) {
    let Some(addresses) = mapping.guardable(storage).filter(|_| findings::is_enabled(Kind::MissingSync)) else {
        return;
    };
    // Until a host pointer is mapped, it may be in rightful use under an earlier mapping.
    let is_mapped = |access| storage.mappings.lock().overlapping(mapping.span, access).next().is_some();
    if mapping.staging.is_none() && (submission.is_gated() || is_mapped(Access::Read) || is_mapped(Access::Write)) {
        return;
    }
    let judge = |host: &HostUse, task: &Task| {
        let message = format!("the host {} a region before waiting for the command that maps it", host.verb());
        Verdict::Mistake(Diagnostic { message, ..host.diagnostic(task, Access::Write) }.into())
    };
    watch(submission, addresses, mapping.staging.as_ref().unwrap_or(storage), Access::Write, Reason::Command, judge);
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
        let footprint = this.clone();
        let identity = storage.record.identity();
        let judge = move |host: &HostUse, task: &Task| {
            let Some(footprint) = footprint.0.get() else { return Verdict::Rightful(0..usize::MAX) };
            let offset = host.address - base;
            let exact = footprint.iter().filter(|part| part.bytes.is_exact());
            let clashing = exact.clone().filter(|part| part.access.clashes(host.access.unwrap_or(Access::Read)));
            let used = offset..offset.saturating_add(host.size);
            if let Some((part, bytes)) = clashing.filter_map(|part| Some((part, part.bytes.meet(&used)?))).next() {
                let diagnostic =
                    identity.note_address(host.diagnostic(task, part.access), identity.start + bytes.start);
                return Verdict::Mistake(diagnostic.into());
            }
            // Only whole pages can be opened, and those that hold a byte of the kernel's stay guarded.
            let gap = exact.map(|part| part.bytes.gap_around(offset));
            let gap = gap.fold(0..isize::MAX as usize, |all, gap| all.start.max(gap.start)..all.end.min(gap.end));
            let pages = pages::inner(&(base + gap.start..base + gap.end));
            Verdict::Rightful(if pages.contains(&host.address) { pages } else { 0..0 })
        };
        watch(submission, addresses, storage, access, Reason::PartialCommand, judge).then_some(this)
    }

    pub fn settle(&self, footprint: Vec<Footprint>) {
        self.0.get_or_init(|| footprint);
    }
}
