//! One end of a transfer: bytes of device or host memory.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::Access;
use clsan_diagnostic::problem::types::Content;
use clsan_engine::{SharedBytes, Write};
use clsan_os::guard::{self, UnprotectScope};

use crate::checks::host_pointer::{self, RequiredRange};
use crate::checks::{conflicts, early_use, types};
use crate::memory::borrowed::BorrowedHostMemory;
use crate::memory::{Footprint, OpenStorage, Span, Storage, chunks, host, note_command_write, registry};
use crate::objects::{ImageLayout, Memory};
use crate::order::Task;
use crate::order::scheduler::{self, Submission};
use crate::{Call, findings, openmp, vendor};

pub(super) enum Endpoint {
    /// The span counts from the start of the storage.
    Device(Arc<Storage>),
    /// The span holds addresses.
    Host(Arc<BorrowedHostMemory>),
    /// A bad pointer that has been reported. It reads as zero and drops writes.
    Invalid,
}

pub struct TransferEnd {
    pub(super) endpoint: Endpoint,
    pub(super) span: Span,
    /// Keeps the object alive until the command has run.
    object: Option<Arc<Memory>>,
    watch: Option<early_use::TransferWatch>,
    /// The type of host memory, or of the pattern that device memory is filled with.
    pub(super) content: Option<Content>,
}

/// A [`TransferEnd`] that a running command has opened.
struct OpenEnd {
    /// The address that the span counts from.
    base: usize,
    /// The end of the valid memory, counted like the span.
    end: usize,
    opened: Option<OpenStorage>,
    _unprotected: Option<UnprotectScope>,
}

impl OpenEnd {
    /// The valid part of a row.
    fn bytes(&self, row: &Range<usize>) -> SharedBytes<'_> {
        let size = row.end.min(self.end).saturating_sub(row.start);
        // SAFETY: the bytes before `end` belong to the storage or the borrowed object, which `open` found to be live.
        unsafe { SharedBytes::from_raw((self.base + row.start) as *mut u8, size) }
    }
}

impl TransferEnd {
    pub(crate) fn device(storage: Arc<Storage>, span: Span) -> Self {
        Self { endpoint: Endpoint::Device(storage), span, object: None, watch: None, content: None }
    }

    pub(super) fn invalid(span: Span) -> Self {
        Self { endpoint: Endpoint::Invalid, span, object: None, watch: None, content: None }
    }

    /// Bytes of a memory object, counted from its start.
    pub fn object(memory: Arc<Memory>, span: Span) -> Self {
        let end = Self::device(memory.view.storage.clone(), span.moved(memory.view.offset));
        Self { object: Some(memory), ..end }
    }

    /// Notes that the pattern to fill this end with was read from these bytes of the host.
    pub fn with_pattern_from(self, call: Call, address: usize, size: usize) -> Self {
        Self { content: types::content_at(call, address, size), ..self }
    }

    /// Checks and resolves the bytes at a pointer that the program gave. `image` is the image whose pixels they hold.
    pub fn host(call: Call, span: Span, image: Option<&ImageLayout>) -> Self {
        Self::host_from(call, span.start, span, image)
    }

    /// Like [`Self::host`], for bytes that start at an origin after `pointer`.
    pub fn host_from(call: Call, pointer: usize, span: Span, image: Option<&ImageLayout>) -> Self {
        let wanted = span.hull();
        let invalid = Self::invalid(span);
        if wanted.is_empty() || host_pointer::check_is_handle(call, pointer) {
            return invalid;
        }
        // A pointer to the start of an object is checked against that object, wherever the origin leads.
        let pointer = if pointer == span.start || is_object_start(pointer) { pointer } else { span.start };
        let required = RequiredRange { call, pointer, span, image };
        if let Some(entry) = registry::find(pointer) {
            let usable = required.check_allocation(&entry.record);
            let Some(storage) = entry.storage.upgrade().filter(|_| usable) else { return invalid };
            return Self::device(storage, Span { start: span.start - entry.record.start(), ..span });
        }
        let object = host::find_object(&(pointer..wanted.end));
        required.check_host_object(&object);
        if object.freed().is_some() {
            return invalid;
        }
        let range = wanted.start..wanted.end.min(object.bounds.end).max(wanted.start);
        let content = image.is_none().then(|| types::host_content(call, &object, &range)).flatten();
        Self { content, ..Self::borrow(call, range, object, span) }
    }

    /// `range` is the part of `span` that lies inside `object`.
    pub(super) fn borrow(call: Call, range: Range<usize>, object: host::HostObject, span: Span) -> Self {
        let endpoint = Endpoint::Host(BorrowedHostMemory::new(call.stack, range, object));
        Self { endpoint, span, object: None, watch: None, content: None }
    }

    /// Registers the access of a command that is being enqueued. Unless it blocks, the memory is watched until the host
    /// has waited for it.
    pub(crate) fn register_access(&mut self, submission: &mut Submission, access: Access, blocking: bool) {
        let task = submission.task().clone();
        if let Some(object) = &self.object {
            object.note_use(&task);
        }
        let watch = !blocking && !submission.waits_on_user_event() && findings::is_enabled(Kind::MissingSync);
        match &self.endpoint {
            Endpoint::Device(storage) => {
                submission.declare_access(storage.addresses(self.span.hull()), access);
                storage.note_use(submission);
                if access == Access::Write {
                    openmp::on_write(&storage.addresses(self.span.hull()));
                }
                if watch && self.object.is_none() && self.span.is_contiguous() {
                    early_use::watch_storage(submission, storage, self.span.hull(), access);
                }
            }
            Endpoint::Host(borrowed) if blocking => submission.declare_access(borrowed.range.clone(), access),
            Endpoint::Host(borrowed) => {
                submission.declare_access(borrowed.range.clone(), access);
                borrowed.note_use(&task);
                borrowed.watch_for_free();
                if watch {
                    self.watch = Some(early_use::TransferWatch::start(submission, borrowed, self.span, access));
                }
                submission.retain_until_sync(borrowed.clone());
            }
            Endpoint::Invalid => {}
        }
    }

    /// Checks the access by a running command.
    pub(crate) fn check(&self, task: &Arc<Task>, access: Access) {
        match &self.endpoint {
            Endpoint::Device(storage) if self.object.is_some() => {
                conflicts::check_device_access(storage, task, &[Footprint::of(self.span, access)])
            }
            // Through a pointer, the command uses mapped memory on the host's behalf.
            Endpoint::Device(storage) => conflicts::check_order(storage, task, self.span, access),
            Endpoint::Host(borrowed) if findings::is_enabled(Kind::MissingSync) && borrowed.check_alive() => {
                if let Some(watch) = &self.watch {
                    watch.check(task, borrowed, access);
                }
                conflicts::check_host_order(borrowed, task, self.span, access);
            }
            _ => {}
        }
    }

    /// Without `unprotect`, page guards treat the access as one by the calling thread.
    fn open(&self, access: Access, unprotect: bool) -> OpenEnd {
        let nothing = OpenEnd { base: 0, end: 0, opened: None, _unprotected: None };
        match &self.endpoint {
            Endpoint::Device(storage) => {
                let end = storage.allocation().size();
                let range = self.span.start.min(end)..self.span.hull().end.min(end);
                let opened = storage.open(range.clone());
                if access == Access::Read {
                    vendor::fetch(storage.allocation(), range);
                }
                OpenEnd { base: storage.record.start(), end, opened: Some(opened), _unprotected: None }
            }
            Endpoint::Host(host)
                if host.check_alive() && !(access == Access::Write && scheduler::is_draining_at_exit()) =>
            {
                let _unprotected = unprotect.then(|| guard::unprotect(host.range.clone()));
                OpenEnd { end: host.range.end, _unprotected, ..nothing }
            }
            _ => nothing,
        }
    }

    fn close_written(&self, target: &OpenEnd) {
        let written = self.span.start.min(target.end)..self.span.hull().end.min(target.end);
        match &target.opened {
            Some(opened) => opened.publish_range(written),
            None => note_command_write(written),
        }
    }

    /// Call once a command has written to this end.
    pub(crate) fn note_written_by(&self, call: Call) {
        if let Endpoint::Device(storage) = &self.endpoint {
            storage.note_transfer(call, self.span);
        }
    }

    /// Copies within an API call, so page guards treat the access as one by the calling thread.
    pub(crate) fn copy_now(&self, to: &TransferEnd) {
        self.copy(to, false);
    }

    /// Copies to an end with as many bytes. Their rows must have the same size, unless both are contiguous.
    pub(crate) fn copy_to(&self, to: &TransferEnd) {
        self.copy(to, true);
        // A transfer between an object and its own array brings the two in step, as mapping does.
        for (device, host) in [(self, to), (to, self)] {
            if let (Endpoint::Device(storage), Endpoint::Host(_)) = (&device.endpoint, &host.endpoint)
                && storage.host_backing().is_some_and(|own| own.range.start + device.span.start == host.span.start)
            {
                storage.refresh_host(device.span.hull());
            }
        }
    }

    fn copy(&self, to: &TransferEnd, unprotect: bool) {
        let source = self.open(Access::Read, unprotect);
        let target = to.open(Access::Write, unprotect);
        let whole = self.span.is_contiguous() && to.span.is_contiguous();
        let [from_rows, to_rows] = [self.span, to.span].map(|span| if whole { span.flattened() } else { span }.rows());
        for (from, to) in from_rows.zip(to_rows) {
            let from_bytes = source.bytes(&from);
            let to_bytes = target.bytes(&to);
            let size = from_bytes.len().min(to_bytes.len());
            // The bytes whose shadow is not copied from a source's.
            let mut plain = to.start..to.start + to_bytes.len();
            match (&source.opened, &target.opened) {
                _ if size == 0 => {}
                (Some(source), Some(target)) => {
                    target.storage.allocation().copy_from(to.start, source.storage.allocation(), from.start, size);
                    plain.start += size;
                }
                _ => to_bytes.slice(0..size).copy_from(from_bytes.slice(0..size)),
            }
            to_bytes.slice(size..to_bytes.len()).fill(0);
            if let Some(target) = target.opened.as_ref().filter(|_| !plain.is_empty()) {
                target.storage.allocation().mark_written(plain);
            }
        }
        to.close_written(&target);
    }

    /// Records the type that this end was written as, if it is device memory.
    pub(crate) fn record_write(&self, content: Option<Content>) {
        if let Endpoint::Device(storage) = &self.endpoint {
            let content = content.filter(|_| self.span.is_contiguous());
            storage.allocation().record_write(Write { range: self.span.hull(), content });
        }
    }

    /// Passes on the type of this end, after a call has copied it to another.
    pub(crate) fn record_copy(&self, to: &TransferEnd) {
        let Endpoint::Device(storage) = &self.endpoint else { return to.record_write(self.content.clone()) };
        let range = self.span.start..self.span.hull().end.min(storage.allocation().size());
        match &to.content {
            Some(target) => types::check_read_back(storage.allocation(), range, target),
            None => to.record_write(storage.allocation().content(&range)),
        }
    }

    /// Repeats a pattern along each row.
    pub(crate) fn fill(&self, pattern: &[u8]) {
        const BLOCK_SIZE: usize = 4096;
        let target = self.open(Access::Write, true);
        let block = pattern.repeat((self.span.bytes().min(BLOCK_SIZE) / pattern.len()).max(1));
        for row in self.span.flattened().rows().filter(|row| !target.bytes(row).is_empty()) {
            let bytes = target.bytes(&row);
            chunks(bytes, block.len()).for_each(|(_, chunk)| chunk.write(&block[..chunk.len()]));
            if let Some(target) = &target.opened {
                target.storage.allocation().mark_written(row.start..row.start + bytes.len());
            }
        }
        self.close_written(&target);
    }
}

/// Whether a block or a variable starts at an address.
fn is_object_start(address: usize) -> bool {
    match registry::find(address) {
        Some(entry) => entry.record.start() == address,
        None => host::known_object(address).is_some_and(|object| object.is_exact() && object.bounds.start == address),
    }
}
