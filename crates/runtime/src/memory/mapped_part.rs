//! Keeps the host to the part of a coarse-grained SVM block that it has mapped.
//!
//! That part is taken to reach from the first mapped byte to the last. Guards cover the whole pages around it, and the
//! rest of its own pages is compared with a copy when it is unmapped.

use std::ops::Range;

use clsan_diagnostic::problem::host::{Access, AllocationKind, Detection, MemoryError, MemoryRule};
use clsan_diagnostic::{Detail, Kind};
use clsan_os::guard::{self, GuardedAccess, PageGuard, Protection, Reason};
use clsan_os::pages;

use super::host_access::access_of;
use super::registry::AllocationSummary;
use super::{Mapping, Storage};
use crate::{StackId, findings};

pub struct MappedPart {
    report: Reporter,
    guards: [Option<PageGuard>; 2],
    /// Each is an offset, and the bytes there. A command may change them, and then they are dropped.
    pub(super) copies: Vec<(usize, Vec<u8>)>,
}

#[derive(Clone)]
struct Reporter {
    block: AllocationSummary,
    range: Range<usize>,
    mapped: StackId,
}

impl Reporter {
    fn report(&self, stack: StackId, access: Access, address: usize, detection: Detection) {
        let size = Detail(self.range.len());
        let rule = MemoryRule::OutsideMapping { access, mapped: findings::detail(self.mapped), size, detection };
        findings::report_memory(stack, MemoryError::Rule(rule), self.block.info().at(address));
    }
}

impl Storage {
    /// Runs in a map command of SVM.
    pub fn allow_mapped(&self, mapping: &Mapping) {
        self.allow_host_access();
        if self.record.kind != AllocationKind::CoarseSvm || !findings::is_enabled(Kind::Mapping) {
            return;
        }
        let new = mapping.span.hull();
        let old = self.mapped_part.lock().take().map_or(new.clone(), |part| part.report.range);
        let range = old.start.min(new.start)..old.end.max(new.end);
        let size = self.allocation().size();
        let own = pages::outer(&range);
        let report = Reporter { block: self.record.summary(), range: range.clone(), mapped: mapping.call.stack };
        let guards = [0..own.start, own.end.min(size)..size].map(|outside| {
            let report = report.clone();
            let on_fault = move |fault: GuardedAccess| {
                report.report(fault.stack, access_of(&fault), fault.address, Detection::Fault)
            };
            let protect =
                || guard::protect(self.guardable(outside.clone()), Protection::Everything, Reason::Rule, on_fault);
            (!outside.is_empty()).then(protect).flatten()
        });
        let beside =
            [own.start..range.start, range.end..own.end.min(size)].into_iter().filter(|bytes| !bytes.is_empty());
        let copies = beside.map(|bytes| (bytes.start, self.copy_of(bytes))).collect();
        *self.mapped_part.lock() = Some(MappedPart { report, guards, copies });
    }

    fn copy_of(&self, range: Range<usize>) -> Vec<u8> {
        let _unprotected = guard::unprotect(self.addresses(range.clone()));
        self.allocation().bytes().slice(range).to_vec()
    }

    /// Runs in an unmap call, and reports a write that no guard has caught.
    pub fn check_beside_mapping(&self, unmapped: StackId) {
        let mut part = self.mapped_part.lock();
        let Some(MappedPart { report, guards, copies }) = &mut *part else { return };
        if guards.iter().flatten().any(|guard| !guard.is_armed()) {
            return;
        }
        let change = std::mem::take(copies).into_iter().find_map(|(start, old)| {
            let new = self.copy_of(start..start + old.len());
            old.iter().zip(new).position(|(&old, new)| old != new).map(|offset| start + offset)
        });
        if let Some(offset) = change {
            report.report(unmapped, Access::Write, self.record.start() + offset, Detection::AtRelease);
        }
    }
}
