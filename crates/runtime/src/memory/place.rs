//! One end of a transfer: bytes of device or host memory.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_os::guard::{
    UnprotectScope, {self},
};
use parking_lot::Mutex;

use super::history::{Conflict, History};
use super::host_writes::note_host_write;
use super::loan::Loan;
use super::{Access, Bytes, Footprint, Opened, Span, Storage, host, registry};
use crate::checks::early_use;
use crate::checks::host_pointer::{
    Need, {self},
};
use crate::objects::{ImageShape, Memory};
use crate::order::Task;
use crate::order::scheduler::{
    Submission, {self},
};
use crate::{Call, findings};

enum Home {
    /// The span counts from the start of the storage.
    Device(Arc<Storage>),
    /// The span holds addresses.
    Host(Arc<Loan>),
    /// A bad pointer that has been reported. It reads as zero and drops writes.
    Nowhere,
}

pub struct TransferEnd {
    home: Home,
    span: Span,
    /// Keeps the object from being destroyed under its command.
    object: Option<Arc<Memory>>,
    watch: Option<early_use::TransferWatch>,
}

/// What lies behind the pointer of a `CL_MEM_USE_HOST_PTR` object.
pub(crate) enum HostBacking {
    /// SVM or a mapped region, from this offset on. The object is a view of it.
    Shared(Arc<Storage>, usize),
    /// The program's own memory, of which the object keeps a copy.
    Mirrored(Arc<Loan>),
    /// The pointer is bad, and has been reported.
    Missing,
}

/// A place that a command is using.
struct InUse {
    /// The address that the span counts from.
    base: usize,
    /// Where the memory ends, in the span's terms.
    end: usize,
    opened: Option<Opened>,
    _lift: Option<UnprotectScope>,
}

impl InUse {
    fn existing(&self, row: &Range<usize>) -> usize {
        row.end.min(self.end).saturating_sub(row.start)
    }
}

impl TransferEnd {
    pub(crate) fn device(storage: Arc<Storage>, span: Span) -> Self {
        Self { home: Home::Device(storage), span, object: None, watch: None }
    }

    /// Bytes of a memory object, counted from its start.
    pub fn object(memory: Arc<Memory>, span: Span) -> Self {
        let place = Self::device(memory.view.storage.clone(), span.moved(memory.view.offset));
        Self { object: Some(memory), ..place }
    }

    /// Bytes at a pointer that the program gave, which is checked. `image` is what they are the pixels of.
    pub fn host(call: Call, span: Span, image: Option<&ImageShape>) -> Self {
        Self::host_from(call, span.start, span, image)
    }

    /// The same for bytes that an origin puts some way behind the pointer.
    pub fn host_from(call: Call, pointer: usize, span: Span, image: Option<&ImageShape>) -> Self {
        let wanted = span.hull();
        let nowhere = Self { home: Home::Nowhere, span, object: None, watch: None };
        if wanted.is_empty() || host_pointer::check_is_handle(call, pointer) {
            return nowhere;
        }
        // A pointer to the start of something is meant for that, wherever the origin leads.
        let pointer = if pointer == span.start || is_a_start(pointer) { pointer } else { span.start };
        let need = Need { pointer, span, image };
        if let Some(entry) = registry::find(pointer) {
            let usable = host_pointer::check_allocation(call, &entry.record, &need);
            let Some(storage) = entry.storage.upgrade().filter(|_| usable) else { return nowhere };
            return Self::device(storage, Span { start: span.start - entry.record.start(), ..span });
        }
        let extent = host::extent(&(pointer..wanted.end));
        host_pointer::check_extent(call, &extent, &need);
        if extent.freed().is_some() {
            return nowhere;
        }
        let range = wanted.start..wanted.end.min(extent.bounds.end).max(wanted.start);
        Self { home: Home::Host(Loan::new(call, range, extent)), ..nowhere }
    }

    /// For `CL_MEM_USE_HOST_PTR`.
    pub(crate) fn into_backing(self, size: usize) -> HostBacking {
        match self.home {
            Home::Device(storage) if self.span.start + size <= storage.allocation().size() => {
                HostBacking::Shared(storage, self.span.start)
            }
            Home::Host(loan) => {
                loan.watch_for_free();
                HostBacking::Mirrored(loan)
            }
            _ => HostBacking::Missing,
        }
    }

    /// Notes the command that will use the place. Unless it blocks, the host must keep off until it is observed.
    pub(crate) fn enlist(&mut self, submission: &mut Submission, access: Access, blocking: bool) {
        let task = submission.task().clone();
        if let Some(object) = &self.object {
            object.note_use(&task);
        }
        match &self.home {
            Home::Device(storage) => submission.claim(storage.addresses(self.span.hull()), access),
            Home::Host(loan) => submission.claim(loan.range.clone(), access),
            Home::Nowhere => {}
        }
        let watch = !blocking && !submission.is_gated() && findings::is_enabled(Kind::MissingSync);
        match &self.home {
            Home::Device(storage) => {
                if let Some(mirror) = storage.note_use(&task) {
                    submission.hold(mirror);
                }
                if watch && self.object.is_none() && self.span.is_contiguous() {
                    early_use::watch_storage(submission, storage, self.span.hull(), access);
                }
            }
            Home::Host(loan) if !blocking => {
                loan.note_use(&task);
                loan.watch_for_free();
                if watch {
                    self.watch = Some(early_use::TransferWatch::start(submission, loan, self.span, access));
                }
                submission.hold(loan.clone());
            }
            _ => {}
        }
    }

    /// Checks the access by a running command.
    pub(crate) fn check(&self, task: &Arc<Task>, access: Access) {
        static HOST_HISTORY: Mutex<History> = Mutex::new(History::new());
        match &self.home {
            Home::Device(storage) if self.object.is_some() => storage.check(task, self.span, access),
            // Through a pointer, the command uses mapped memory on the host's behalf.
            Home::Device(storage) => storage.check_order(task, self.span, access),
            Home::Host(loan) if findings::is_enabled(Kind::MissingSync) && loan.check_alive() => {
                if let Some(watch) = &self.watch {
                    watch.check(task, loan, access);
                }
                let is_cut = self.span.hull() != loan.range && self.span.is_contiguous();
                let existing = if is_cut { Span::linear(loan.range.clone()) } else { self.span };
                let mut conflicts = Vec::new();
                if !loan.range.is_empty() && existing.hull() == loan.range {
                    HOST_HISTORY.lock().add(task, Footprint::plain(Bytes::Span(existing), access), &mut conflicts);
                }
                for conflict in Conflict::latest_first(conflicts) {
                    findings::report(loan.extent.note(conflict.diagnostic("host memory"), "the memory is in"));
                }
            }
            _ => {}
        }
    }

    /// With `lifted` false, page guards judge the access as one by the calling thread.
    fn open(&self, access: Access, lifted: bool) -> InUse {
        let nothing = InUse { base: 0, end: 0, opened: None, _lift: None };
        match &self.home {
            Home::Device(storage) => {
                let end = storage.allocation().size();
                let range = self.span.start.min(end)..self.span.hull().end.min(end);
                let opened = storage.open(range.clone());
                if access == Access::Read {
                    crate::vendor::fetch(storage.allocation(), range);
                }
                InUse { base: storage.record.start(), end, opened: Some(opened), _lift: None }
            }
            Home::Host(loan) if loan.check_alive() && !(access == Access::Write && scheduler::is_exiting()) => {
                InUse { end: loan.range.end, _lift: lifted.then(|| guard::unprotect(loan.range.clone())), ..nothing }
            }
            _ => nothing,
        }
    }

    fn close_written(&self, target: &InUse) {
        let written = self.span.start.min(target.end)..self.span.hull().end.min(target.end);
        match &target.opened {
            Some(opened) => opened.publish_range(written),
            None => note_host_write(written),
        }
    }

    /// Copies within an API call, on behalf of the calling thread.
    pub(crate) fn copy_now(&self, to: &TransferEnd) {
        self.copy(to, false);
    }

    /// Copies to a place with as many bytes, in rows of the same size unless one of the two has no gaps.
    pub(crate) fn copy_to(&self, to: &TransferEnd) {
        self.copy(to, true);
    }

    fn copy(&self, to: &TransferEnd, lifted: bool) {
        let source = self.open(Access::Read, lifted);
        let target = to.open(Access::Write, lifted);
        let whole = self.span.is_contiguous() && to.span.is_contiguous();
        let [from_rows, to_rows] = [self.span, to.span].map(|span| if whole { span.flattened() } else { span }.rows());
        for (from, to) in from_rows.zip(to_rows) {
            let room = target.existing(&to);
            let size = source.existing(&from).min(room);
            let from_address = (source.base + from.start) as *const u8;
            let to_address = (target.base + to.start) as *mut u8;
            let mut plain = to.start..to.start + room;
            match (&source.opened, &target.opened) {
                _ if size == 0 => {}
                (Some(source), Some(target)) => {
                    target.storage.allocation().copy_from(to.start, source.storage.allocation(), from.start, size);
                    plain.start += size;
                }
                // SAFETY: both rows were just cut to the memory that exists.
                _ => unsafe { std::ptr::copy(from_address, to_address, size) },
            }
            if room > size {
                // SAFETY: these bytes exist at the target, and have no source.
                unsafe { to_address.add(size).write_bytes(0, room - size) };
            }
            if let Some(target) = target.opened.as_ref().filter(|_| !plain.is_empty()) {
                target.storage.allocation().mark_written(plain);
            }
        }
        to.close_written(&target);
    }

    /// Repeats a pattern along each row.
    pub(crate) fn fill(&self, pattern: &[u8]) {
        let target = self.open(Access::Write, true);
        let block = pattern.repeat((self.span.bytes().min(4096) / pattern.len()).max(1));
        for row in self.span.flattened().rows().filter(|row| target.existing(row) > 0) {
            let size = target.existing(&row);
            // SAFETY: the row was just cut to the memory that exists, and commands take turns.
            let bytes = unsafe { std::slice::from_raw_parts_mut((target.base + row.start) as *mut u8, size) };
            bytes.chunks_mut(block.len()).for_each(|chunk| chunk.copy_from_slice(&block[..chunk.len()]));
            if let Some(target) = &target.opened {
                target.storage.allocation().mark_written(row.start..row.start + size);
            }
        }
        self.close_written(&target);
    }
}

/// Whether a block or a variable starts at an address.
fn is_a_start(address: usize) -> bool {
    match registry::find(address) {
        Some(entry) => entry.record.start() == address,
        None => host::known_extent(address).is_some_and(|extent| extent.is_exact() && extent.bounds.start == address),
    }
}
