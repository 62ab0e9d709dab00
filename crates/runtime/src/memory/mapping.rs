//! A region that the host has mapped.
//!
//! As on a discrete GPU, the host gets a copy. Its pages carry the rights that the mapping gives, and none afterwards.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::guard::{
    GuardedAccess, PageGuard, Protection, Reason, {self},
};
use clsan_os::pages;
use parking_lot::Mutex;

use super::host::Owner;
use super::loan::Loan;
use super::{Access, Bytes, Footprint, Purpose, Span, Storage};
use crate::checks::early_use::Snapshot;
use crate::checks::host_overrun;
use crate::order::Task;
use crate::{Call, StackId, findings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAccess {
    Read,
    Write,
    /// Writing, with the old contents given up.
    Replace,
}

/// Catches writes through a mapping that is only for reading.
struct ReadOnly {
    /// Declared first, so that it goes before its memory.
    guard: Option<PageGuard>,
    mirror: Option<Arc<Loan>>,
    snapshot: Option<Snapshot>,
}

fn written_through(mapped: Call, stack: StackId) -> Diagnostic {
    Diagnostic::new(Kind::Mapping, stack.site(), "the host writes to memory that is mapped only for reading")
        .related("mapped here with CL_MAP_READ", mapped.site())
        .note("a device with memory of its own never sees the write")
        .help("map with CL_MAP_READ | CL_MAP_WRITE")
}

pub struct Mapping {
    read_only: Mutex<Option<ReadOnly>>,
    was_written: Arc<AtomicBool>,
    /// Counts up in the order of the calls.
    pub(super) number: u64,
    pub call: Call,
    /// Counted from the start of the storage.
    pub span: Span,
    pub access: MapAccess,
    /// What the program was given.
    pub address: usize,
    /// `None` when the host has the memory anyway.
    pub staging: Option<Arc<Storage>>,
}

impl Mapping {
    pub fn new(call: Call, span: Span, access: MapAccess, address: usize, staging: Option<Arc<Storage>>) -> Self {
        if let Some(staging) = &staging {
            // A program may well copy the gap behind the last row, as it does those behind the others.
            let with_gap = if span.size[2] > 1 {
                span.pitch[1].saturating_mul(span.size[2])
            } else {
                span.pitch[0] * span.size[1]
            };
            host_overrun::arm_beyond(&staging.record, with_gap.saturating_sub(span.hull().len()));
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

    /// Whether the device must not make this access while the mapping lasts.
    pub fn excludes(&self, footprint: &Footprint) -> bool {
        footprint.clash(&Footprint::plain(Bytes::Span(self.span), self.host_access())).is_some()
    }

    fn purpose(&self) -> &'static str {
        if self.is_writable() { "writing" } else { "reading" }
    }

    pub fn intrusion(&self, task: &Task, access: Access) -> Diagnostic {
        let message = format!("{} {} memory that is mapped for {}", task.describe(), access.verb(), self.purpose());
        let hull = self.span.hull();
        Diagnostic::new(Kind::Mapping, task.call.site(), message)
            .related("mapped here", self.call.site())
            .note(format!(
                "bytes {} to {} are mapped, and belong to the host until they are unmapped",
                hull.start,
                hull.end - 1
            ))
            .help("unmap the region before this command; across queues, also make the command wait for the unmapping")
    }

    pub fn overlap(&self, call: Call) -> Diagnostic {
        let message =
            format!("`{}` maps for writing a region that is already mapped for {}", call.name, self.purpose());
        Diagnostic::new(Kind::Mapping, call.site(), message)
            .related("first mapped here", self.call.site())
            .note("each mapping may be a separate copy, so writes through one can be lost")
            .help("unmap the first region, or keep using its pointer")
    }

    /// The addresses of the mapping that page guards may cover.
    pub fn guardable(&self, storage: &Storage) -> Option<Range<usize>> {
        let addresses = self.address..self.address + self.span.hull().len();
        match (&self.staging, storage.mirror()) {
            (Some(_), _) => Some(pages::outer(&addresses)),
            _ if !self.span.is_contiguous() => None,
            (_, Some(mirror)) => {
                mirror.extent.may_be_guarded().then(|| addresses.start..addresses.end.min(mirror.range.end))
            }
            _ => {
                (storage.record.purpose == Purpose::Shared { fine: false }).then(|| storage.guardable(self.span.hull()))
            }
        }
    }

    pub fn forbid_writes(&self, storage: &Storage) {
        let mapped = self.call;
        let start = self.address;
        let was_written = self.was_written.clone();
        let report = move |touch: GuardedAccess| {
            was_written.store(true, Relaxed);
            let diagnostic = written_through(mapped, touch.stack);
            findings::report(diagnostic.label(format!("byte {} of the mapped region", touch.address - start)));
        };
        let mirror = storage.mirror();
        let is_on_stack = mirror.as_ref().is_some_and(|mirror| matches!(mirror.extent.owner, Owner::Stack { .. }));
        let addresses = self.guardable(storage).filter(|_| !is_on_stack);
        let guard = addresses.and_then(|addresses| guard::protect(addresses, Protection::Writes, Reason::Rule, report));
        *self.read_only.lock() = Some(ReadOnly { guard, mirror, snapshot: None });
    }

    /// For the map command. Notes the bytes of the program's own array that the guard of [`Self::forbid_writes`] leaves.
    pub fn note_contents(&self) {
        let mut read_only = self.read_only.lock();
        let Some(ReadOnly { guard, mirror: Some(mirror), snapshot }) = &mut *read_only else { return };
        if !findings::is_enabled(Kind::Mapping) || !mirror.check_alive() {
            return;
        }
        let span = Span { start: self.address, ..self.span };
        let end = span.hull().end.min(mirror.range.end).max(span.start);
        let inner = pages::inner(&(span.start..end));
        let unguarded = match guard {
            Some(_) => [span.start..inner.start, inner.end..end].map(Span::linear),
            None => [span, Span::linear(end..end)],
        };
        *snapshot = Some(Snapshot::take(mirror, unguarded));
    }

    pub fn allow_writes(&self) {
        let _ended = self.read_only.lock().take();
    }

    /// The same for the call that unmaps it, which reports a write that no guard has caught.
    pub fn end_read_only(&self, unmapped: StackId) {
        let Some(ReadOnly { guard, mirror: Some(mirror), snapshot: Some(snapshot) }) = self.read_only.lock().take()
        else {
            return;
        };
        drop(guard);
        if !self.was_written.load(Relaxed) && mirror.check_alive() && snapshot.first_change(&mirror).is_some() {
            findings::report(written_through(self.call, unmapped).label("the write came before this call"));
        }
    }

    /// Whether the copy goes back to the device. A write through a mapping for reading is a finding, but takes effect.
    pub fn is_dirty(&self) -> bool {
        self.is_writable() || self.was_written.load(Relaxed)
    }

    /// Takes the host's rights away. `how` completes "after it was".
    pub fn evict_host(&self, ended: StackId, how: &'static str) {
        let Some(staging) = &self.staging else { return };
        if staging.record.released.set(ended).is_err() {
            return;
        }
        host_overrun::check(&staging.record, ended);
        let identity = staging.record.identity();
        staging.keep_host_out(Kind::Mapping, Protection::Everything, move |touch| {
            let message = format!("the host {} a mapped region after it was {how}", Access::of(&touch).verb());
            let diagnostic = Diagnostic::new(Kind::Mapping, touch.stack.site(), message)
                .related(format!("{how} here"), ended.site())
                .help("finish with the pointer first, or map the region again and use the new pointer");
            identity.note_address(diagnostic, touch.address)
        });
    }

    /// Ends a mapping whose object was released.
    pub fn abandon(&self, storage: &Storage, released: StackId) {
        storage.mappings.lock().remove(self);
        self.allow_writes();
        self.evict_host(released, "released with its memory object");
    }
}
