//! Page guards over allocations that the host must not touch: unmapped, freed or device-only memory.

use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::problem::host::{Access, AllocationKind, Denial, MemoryError, UsmKind};
use clsan_os::guard::{self, GuardedAccess, Protection, Reason};
use clsan_os::pages;

use super::Storage;
use crate::{StackId, findings, onemkl};

pub fn access_of(fault: &GuardedAccess) -> Access {
    if fault.write { Access::Write } else { Access::Read }
}

/// The protection that catches every host access which conflicts with a command's `access`.
pub fn protection_for(access: Access) -> Protection {
    match access {
        Access::Read => Protection::Writes,
        Access::Write => Protection::Everything,
    }
}

impl Storage {
    /// Reports the host's next access, replacing any earlier guard. `since` is the call that caused the denial.
    pub fn deny_host_access(&self, denial: Denial, since: Option<StackId>) {
        let _mapped = self.mapped_part.lock().take();
        let summary = self.record.summary();
        let is_on_cpu = denial == Denial::DeviceOnly && self.is_on_cpu.load(Relaxed);
        let allocation = is_on_cpu.then(|| self.record.allocation.clone());
        let report = move |fault: GuardedAccess| {
            // For oneMKL the host is the CPU device. What it goes on to write is not seen.
            if let Some(allocation) = allocation.as_ref().filter(|_| onemkl::is_on(fault.stack)) {
                return allocation.mark_written(0..allocation.size());
            }
            let error = MemoryError::Denied { access: access_of(&fault), denial, since: since.map(findings::detail) };
            findings::report_memory(fault.stack, error, summary.info().at(fault.address));
        };
        let pages = pages::outer(&self.record.addresses());
        let protect = || guard::protect(pages, Protection::Everything, Reason::Rule, report);
        let guard = findings::is_enabled(denial.kind()).then(protect).flatten();
        let _earlier = std::mem::replace(&mut *self.record.guard.lock(), guard);
    }

    pub(super) fn allow_host_access(&self) {
        let _guard = self.record.guard.lock().take();
    }

    /// Denies the host access to live coarse-grained SVM until it is mapped. Does nothing for other memory.
    pub fn require_mapping(&self, unmapped: Option<StackId>) {
        if self.record.kind == AllocationKind::CoarseSvm && self.record.released.get().is_none() {
            self.deny_host_access(Denial::NotMapped, unmapped);
        }
    }

    /// A guard fires only once. This arms a block's guard again, so that one error does not hide the next.
    pub(super) fn rearm_guard(&self) {
        let has_fired = self.record.guard.lock().as_ref().is_some_and(|guard| !guard.is_armed());
        match self.record.kind {
            _ if !has_fired || self.record.released.get().is_some() => {}
            AllocationKind::Usm(UsmKind::Device) => self.deny_host_access(Denial::DeviceOnly, None),
            _ => self.require_mapping(None),
        }
    }
}
