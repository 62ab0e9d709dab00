//! Checks a host pointer against the bytes that a call needs from it.

mod parameter;

use std::collections::BTreeSet;

use clsan_diagnostic::problem::host::{MemoryError, MemoryInfo, ObjectError, Shortfall};
pub use parameter::{check_parameter, check_string};
use parking_lot::Mutex;

use crate::memory::Span;
use crate::memory::host::{HostObject, StorageClass};
use crate::memory::registry::AllocationRecord;
use crate::objects::ImageLayout;
use crate::{Call, StackId, findings, handles, openmp, sycl};

/// The memory that a call needs.
pub(crate) struct RequiredRange<'a> {
    pub call: Call,
    /// The pointer that the program passed. With a non-zero origin, `span` starts after it.
    pub pointer: usize,
    pub span: Span,
    /// The image whose pixels the bytes hold.
    pub image: Option<&'a ImageLayout>,
}

impl RequiredRange<'_> {
    /// Counted from the pointer.
    fn size(&self) -> usize {
        self.span.hull().end - self.pointer
    }

    /// Checks a pointer into the program's own memory.
    pub fn check_host_object(&self, object: &HostObject) {
        let available_bytes = object.bounds.end.saturating_sub(self.pointer);
        if let Some(freed) = object.freed() {
            self.report_dangling(freed, object.info());
        } else if available_bytes < self.size() && !is_repeated_by_sycl(object, &self.span) {
            self.report_overflow(available_bytes, object.info());
        }
    }

    /// Checks a pointer into SVM, USM or a mapped region. Returns whether any of its bytes may be used.
    pub fn check_allocation(&self, record: &AllocationRecord) -> bool {
        if let Some(&released) = record.released.get() {
            self.report_dangling(released, record.summary().info());
            return false;
        }
        let starts_inside = record.addresses().contains(&self.pointer);
        let available_bytes = if starts_inside { record.addresses().end - self.pointer } else { 0 };
        if available_bytes < self.size() {
            self.report_overflow(available_bytes, record.summary().info());
        }
        starts_inside
    }

    /// What the user wrote to make the call.
    fn caller(&self) -> String {
        if self.image.is_none() && sycl::serves_buffer(self.call) {
            return "sycl::buffer".into();
        }
        openmp::clause_at(self.pointer).unwrap_or_else(|| self.call.name.into())
    }

    fn report_dangling(&self, freed: StackId, memory: MemoryInfo) {
        let error = MemoryError::DanglingPointer { call: self.caller(), freed: findings::detail(freed) };
        findings::report_memory(self.call.stack, error, memory.at(self.pointer));
    }

    fn report_overflow(&self, available: usize, memory: MemoryInfo) {
        let Span { start, size, pitch } = self.span;
        let pixel = self.image.map(|image| (image.pixel_size, image.format.to_string()));
        let shortfall = Shortfall { needed: self.size(), available, skipped: start - self.pointer, size, pitch, pixel };
        let error = MemoryError::ShortPointer { call: self.caller(), shortfall };
        findings::report_memory(self.call.stack, error, memory.at(self.pointer));
    }
}

/// A SYCL runtime transfers the array behind a buffer or an image in several calls. They share one user error.
fn is_repeated_by_sycl(object: &HostObject, span: &Span) -> bool {
    /// The array's start, the stack that allocated it, and the end of the required range.
    static SEEN: Mutex<BTreeSet<(usize, StackId, usize)>> = Mutex::new(BTreeSet::new());
    let allocated = if let StorageClass::Heap(block) = object.class { block.allocated } else { StackId::default() };
    sycl::is_in_use() && !SEEN.lock().insert((object.bounds.start, allocated, span.hull().end))
}

/// Reports a handle that is passed as a data pointer, and returns whether `address` is one.
pub(crate) fn check_is_handle(call: Call, address: usize) -> bool {
    let Some(record) = handles::record_at(address) else { return false };
    let created = findings::detail(record.created.stack);
    findings::report(call.stack, ObjectError::HandleAsPointer { call: call.name.into(), kind: record.kind, created });
    true
}
