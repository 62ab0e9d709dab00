//! Memory that both host and device can reach: SVM, USM, mapped regions and the arrays of `CL_MEM_USE_HOST_PTR`.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{Access, MemoryError, MemoryInfo};
use clsan_os::guard::{self, Reason};
use clsan_os::pages;

use super::{HostUse, watch_byte};
use crate::findings;
use crate::memory::host_access::protection_for;
use crate::memory::{Footprint, Mapping, Storage};
use crate::order::Task;
use crate::order::scheduler::{self, Submission};

/// The classification of a host access to watched memory.
enum Use {
    Conflict(Box<(MemoryError, MemoryInfo)>),
    /// The host may freely use these addresses around it.
    Allowed(Range<usize>),
}

/// Watches `addresses` for conflicts with `access` until the host has waited for the command, and returns whether that
/// is possible. An access first runs the command, so that the program continues with the data that it expected, and is
/// then passed to `classify`.
fn watch(
    submission: &mut Submission,
    addresses: Range<usize>,
    storage: &Storage,
    access: Access,
    reason: Reason,
    classify: impl Fn(&HostUse, &Task) -> Use + Send + Sync + 'static,
) -> bool {
    const ALL: Range<usize> = 0..usize::MAX;
    let task = submission.task().clone();
    let host_backing = storage.host_backing();
    let starts_unguarded =
        !addresses.is_empty() && (!addresses.start.is_multiple_of(pages::size()) || addresses.len() < pages::size());
    let watches_start =
        starts_unguarded && host_backing.as_ref().is_some_and(|host| host.object.has_tracked_lifetime());
    let borrowed = host_backing.clone();
    // A loop over an array triggers both its watchpoint and its guard.
    let is_reported = AtomicBool::new(false);
    let on_use = Arc::new(move |host: HostUse| {
        if borrowed.as_ref().is_some_and(|host| host.frame_has_returned()) || scheduler::is_host_synchronised(&task) {
            return ALL;
        }
        scheduler::run_in_background(&task);
        match classify(&host, &task) {
            Use::Allowed(addresses) => addresses,
            Use::Conflict(conflict) => {
                if !is_reported.swap(true, Relaxed) {
                    findings::report_memory(host.stack, conflict.0, conflict.1);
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
    let protection = protection_for(access);
    let guard = match reason {
        Reason::PartialCommand => guard::protect_parts(addresses, protection, move |at| on_use(HostUse::of(at))),
        _ => guard::protect(addresses, protection, reason, move |at| _ = on_use(HostUse::of(at))),
    };
    let is_watched = start.is_some() || guard.is_some();
    // Tuple fields drop in order, and a guard must be dropped before its memory.
    submission.retain_until_sync((guard, start, storage.record.clone(), host_backing));
    is_watched
}

/// For a transfer to or from SVM or a mapped region.
pub fn watch_storage(submission: &mut Submission, storage: &Arc<Storage>, range: Range<usize>, access: Access) {
    // Device USM, and coarse-grained memory that is not mapped, are guarded already.
    if storage.record.kind.is_fine_grained() || !storage.record.kind.is_block() {
        let summary = storage.record.summary();
        let classify = move |host: &HostUse, task: &Task| {
            Use::Conflict(Box::new((host.error(task, access), summary.info().at(host.address))))
        };
        watch(submission, storage.guardable(range), storage, access, Reason::Command, classify);
    }
}

/// For a map command that does not block.
pub fn watch_mapping(submission: &mut Submission, storage: &Arc<Storage>, mapping: &Mapping) {
    let Some(addresses) = mapping.guardable(storage).filter(|_| findings::is_enabled(Kind::MissingSync)) else {
        return;
    };
    // Memory that is mapped in place may still be in valid use through an earlier mapping.
    let is_mapped = |access| storage.mappings.lock().overlapping(mapping.span, access).next().is_some();
    if mapping.staging.is_none()
        && (submission.waits_on_user_event() || is_mapped(Access::Read) || is_mapped(Access::Write))
    {
        return;
    }
    let summary = storage.record.summary();
    let classify = move |host: &HostUse, task: &Task| {
        let error = MemoryError::EarlyUseOfMapping { host: host.access, command: task.info() };
        Use::Conflict(Box::new((error, summary.info())))
    };
    watch(submission, addresses, mapping.staging.as_ref().unwrap_or(storage), Access::Write, Reason::Command, classify);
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
        if submission.waits_on_user_event() || !findings::is_enabled(Kind::MissingSync) {
            return None;
        }
        let (base, addresses) = match storage.host_backing() {
            Some(host) if host.object.may_be_guarded() => (host.range.start, host.clip(range.start, range.len())),
            None if storage.record.kind.is_fine_grained() => (storage.record.start(), storage.guardable(range)),
            _ => return None,
        };
        let this = Arc::new(Self(OnceLock::new()));
        let footprint = this.clone();
        let summary = storage.record.summary();
        let classify = move |host: &HostUse, task: &Task| {
            let Some(footprint) = footprint.0.get() else { return Use::Allowed(0..usize::MAX) };
            let offset = host.address - base;
            let exact = footprint.iter().filter(|part| part.bytes.is_exact());
            let host_access = host.access.unwrap_or(Access::Read);
            let mut conflicting = exact.clone().filter(|part| part.access.conflicts_with(host_access));
            let used = offset..offset.saturating_add(host.size);
            if let Some((part, bytes)) = conflicting.find_map(|part| Some((part, part.bytes.first_overlap(&used)?))) {
                let memory = summary.info().at(summary.start + bytes.start);
                return Use::Conflict(Box::new((host.error(task, part.access), memory)));
            }
            // Only whole pages can be unguarded, and those that hold a byte of the kernel's footprint must not be.
            let gap = exact.map(|part| part.bytes.gap_around(offset));
            let gap = gap.fold(0..isize::MAX as usize, |all, gap| all.start.max(gap.start)..all.end.min(gap.end));
            let pages = pages::inner(&(base + gap.start..base + gap.end));
            Use::Allowed(if pages.contains(&host.address) { pages } else { 0..0 })
        };
        watch(submission, addresses, storage, access, Reason::PartialCommand, classify).then_some(this)
    }

    pub fn set_footprint(&self, footprint: Vec<Footprint>) {
        self.0.get_or_init(|| footprint);
    }
}
