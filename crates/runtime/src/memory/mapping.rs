//! Regions that the host has mapped.
//!
//! As on a discrete GPU, the host gets a staging copy. Its pages permit what the mapping does, and nothing once it is
//! unmapped. SVM and `CL_MEM_USE_HOST_PTR` memory are mapped in place.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{Access, AllocationKind, Denial, Detection, MemoryError};
use clsan_os::guard::{self, GuardedAccess, PageGuard, Protection, Reason};
use clsan_os::intervals::IntervalMap;
use clsan_os::pages;
use parking_lot::Mutex;

use super::borrowed::BorrowedHostMemory;
use super::host::StorageClass;
use super::{Footprint, Snapshot, Span, Storage, redzone};
use crate::{Call, StackId, findings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAccess {
    Read,
    Write,
    /// Writing, with the old contents discarded.
    Replace,
}

/// Detects writes through a read-only mapping.
struct ReadOnly {
    /// Declared first, so that it is dropped before its memory is.
    guard: Option<PageGuard>,
    host_backing: Option<Arc<BorrowedHostMemory>>,
    snapshot: Option<Snapshot>,
}

pub struct Mapping {
    read_only: Mutex<Option<ReadOnly>>,
    was_written: Arc<AtomicBool>,
    /// Counts up in the order of the calls.
    number: u64,
    pub call: Call,
    /// Counted from the start of the storage.
    pub span: Span,
    pub access: MapAccess,
    /// The pointer that the map call returned.
    pub address: usize,
    /// `None` when the memory is mapped in place.
    pub staging: Option<Arc<Storage>>,
}

impl Mapping {
    pub fn new(call: Call, span: Span, access: MapAccess, address: usize, staging: Option<Arc<Storage>>) -> Self {
        if let Some(staging) = &staging {
            // Programs that copy whole pitches also touch the padding after the last row.
            let [_, rows, slices] = span.size;
            let padded = if slices > 1 { span.pitch[1].saturating_mul(slices) } else { span.pitch[0] * rows };
            redzone::arm(&staging.record, padded.saturating_sub(span.hull().len()));
        }
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        Self {
            read_only: Mutex::default(),
            was_written: Arc::default(),
            number: NUMBERS.fetch_add(1, Relaxed),
            call,
            span,
            access,
            address,
            staging,
        }
    }

    pub fn is_writable(&self) -> bool {
        self.access != MapAccess::Read
    }

    /// What the host may do to the bytes.
    pub fn host_access(&self) -> Access {
        if self.is_writable() { Access::Write } else { Access::Read }
    }

    /// The addresses of the mapping that page guards may cover.
    pub fn guardable(&self, storage: &Storage) -> Option<Range<usize>> {
        let addresses = self.address..self.address + self.span.hull().len();
        match (&self.staging, storage.host_backing()) {
            (Some(_), _) => Some(pages::outer(&addresses)),
            _ if !self.span.is_contiguous() => None,
            (_, Some(host_backing)) => {
                host_backing.object.may_be_guarded().then(|| addresses.start..addresses.end.min(host_backing.range.end))
            }
            _ => (storage.record.kind == AllocationKind::CoarseSvm).then(|| storage.guardable(self.span.hull())),
        }
    }

    pub fn forbid_writes(&self, storage: &Storage) {
        let stack = self.call.stack;
        let summary = storage.record.summary();
        let start = self.address;
        let was_written = self.was_written.clone();
        let report = move |fault: GuardedAccess| {
            was_written.store(true, Relaxed);
            let mapped = findings::detail(stack);
            let error = MemoryError::WriteToReadMapping { mapped, detection: Detection::Fault };
            findings::report_memory(fault.stack, error, summary.info().at(fault.address - start));
        };
        let host_backing = storage.host_backing();
        let is_on_stack =
            host_backing.as_ref().is_some_and(|host| matches!(host.object.class, StorageClass::Stack { .. }));
        let addresses = self.guardable(storage).filter(|_| !is_on_stack);
        let guard = addresses.and_then(|addresses| guard::protect(addresses, Protection::Writes, Reason::Rule, report));
        *self.read_only.lock() = Some(ReadOnly { guard, host_backing, snapshot: None });
    }

    /// Runs in the map command. Snapshots the bytes of the host backing that [`Self::forbid_writes`] could not guard.
    pub fn take_snapshot(&self) {
        let mut read_only = self.read_only.lock();
        let Some(ReadOnly { guard, host_backing: Some(host_backing), snapshot }) = &mut *read_only else { return };
        if findings::is_enabled(Kind::Mapping) && host_backing.check_alive() {
            *snapshot = Some(Snapshot::take(host_backing, Span { start: self.address, ..self.span }, guard.is_some()));
        }
    }

    pub fn allow_writes(&self) {
        let _ended = self.read_only.lock().take();
    }

    /// Like [`Self::allow_writes`], for the unmap call: it also reports a write that no guard caught.
    pub fn end_read_only(&self, unmapped: StackId) {
        let read_only = self.read_only.lock().take();
        let Some(ReadOnly { guard, host_backing: Some(host), snapshot: Some(snapshot) }) = read_only else { return };
        drop(guard);
        if !self.was_written.load(Relaxed) && host.check_alive() && snapshot.first_change(&host).is_some() {
            let mapped = findings::detail(self.call.stack);
            let error = MemoryError::WriteToReadMapping { mapped, detection: Detection::AtRelease };
            findings::report_memory(unmapped, error, host.object.info());
        }
    }

    /// Whether the staging copy is written back. A write through a read-only mapping is reported, but takes effect.
    pub fn is_dirty(&self) -> bool {
        self.is_writable() || self.was_written.load(Relaxed)
    }

    /// Denies the host any further access to the staging copy.
    pub fn revoke_host_access(&self, ended: StackId, denial: Denial) {
        let Some(staging) = &self.staging else { return };
        if staging.record.released.set(ended).is_err() {
            return;
        }
        redzone::check(&staging.record, ended);
        staging.deny_host_access(denial, Some(ended));
    }

    /// Ends a mapping whose object was released.
    pub fn abandon(&self, storage: &Storage, released: StackId) {
        storage.mappings.lock().remove(self);
        self.allow_writes();
        self.revoke_host_access(released, Denial::ObjectReleased);
    }
}

/// The current mappings of one object or allocation, of which there may be thousands.
#[derive(Default)]
pub struct Mappings {
    /// By address and number.
    all: BTreeMap<(usize, u64), Arc<Mapping>>,
    /// Indexed by the host's [`Access`], then keyed by bytes and number.
    by_bytes: [IntervalMap<u64, Arc<Mapping>>; 2],
}

impl Mappings {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Mapping>> {
        self.all.values()
    }

    pub fn add(&mut self, mapping: Arc<Mapping>) {
        self.by_bytes[mapping.host_access() as usize].insert(&mapping.span.hull(), mapping.number, mapping.clone());
        self.all.insert((mapping.address, mapping.number), mapping);
    }

    pub fn remove(&mut self, mapping: &Mapping) {
        self.by_bytes[mapping.host_access() as usize].remove(&mapping.span.hull(), mapping.number);
        self.all.remove(&(mapping.address, mapping.number));
    }

    /// Removes the latest mapping that returned this address.
    pub fn take(&mut self, address: usize) -> Option<Arc<Mapping>> {
        let mapping = self.all.range((address, 0)..=(address, u64::MAX)).next_back()?.1.clone();
        self.remove(&mapping);
        Some(mapping)
    }

    /// The mappings that overlap `span` and give the host this access.
    pub fn overlapping(&self, span: Span, access: Access) -> impl Iterator<Item = &Arc<Mapping>> {
        let near = self.by_bytes[access as usize].overlapping(span.hull()).map(|(.., mapping)| mapping);
        near.filter(move |mapping| mapping.span.overlaps(&span))
    }

    /// The mappings that forbid a command this access.
    pub fn conflicting(&self, footprint: &Footprint) -> impl Iterator<Item = &Arc<Mapping>> {
        let accesses =
            [Access::Write, Access::Read].into_iter().filter(|access| access.conflicts_with(footprint.access));
        let near = accesses.flat_map(|access| self.by_bytes[access as usize].overlapping(footprint.bytes.hull()));
        let mappings = near.map(|(.., mapping)| mapping);
        mappings.filter(|mapping| footprint.conflict(&Footprint::of(mapping.span, mapping.host_access())).is_some())
    }
}
