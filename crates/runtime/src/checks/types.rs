//! The host's side of `type-mismatch`: arguments that are passed by value, and results that are copied back.

use std::ops::Range;

use clsan_diagnostic::problem::types::{Content, ContentSource, Example, TypeProblem};
use clsan_diagnostic::{Detail, Diagnostic, Kind, NumberType, Problem, Site};
use clsan_engine::Allocation;

use crate::memory::host::{self, HostObject, StorageClass};
use crate::memory::host_type;
use crate::objects::Kernel;
use crate::{Call, findings, sycl};

/// How many values decide whether results have the type that they were recorded with.
const SAMPLE: usize = 64;

/// The type of host memory that a call is given.
pub(crate) fn host_content(call: Call, object: &HostObject, bytes: &Range<usize>) -> Option<Content> {
    // C++ has checked the types of all that a SYCL program passes, except to `memcpy`.
    let is_memcpy = || call.name.contains("Memcpy") || call.name.ends_with("MemoryCopy") && !sycl::serves_buffer(call);
    let is_typed = sycl::is_in_use() && !is_memcpy();
    if is_typed || !findings::is_enabled(Kind::TypeMismatch) {
        None
    } else {
        host_type::content(call.stack, object, bytes)
    }
}

/// The type of the bytes at a pointer that a call is given.
pub(crate) fn content_at(call: Call, address: usize, size: usize) -> Option<Content> {
    let bytes = address..address + size;
    let object =
        host::known_object(address).unwrap_or(HostObject { class: StorageClass::Unknown, bounds: bytes.clone() });
    host_content(call, &object, &bytes)
}

/// Checks a number that is passed by value. `value` was read from `address`.
pub fn check_value(call: impl FnOnce() -> Call, kernel: &Kernel, index: usize, address: usize, value: &[u8]) {
    let layout = kernel.info().parameters[index].layout.as_deref();
    let Some(declared) = layout.and_then(NumberType::of).filter(|number| number.size() == value.len() as u64) else {
        return;
    };
    let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let other = if declared.is_float() {
        NumberType::integer(declared.size(), true)
    } else {
        NumberType::float(declared.size())
    };
    // The value comes first, since it is far cheaper to test than the host's type is to find.
    if other.is_some_and(|other| other.is_evident(declared, &[bits]))
        && let Some(content) = content_at(call(), address, value.len())
        && content.number.size() == declared.size()
    {
        kernel.code.check_value(index, &content, bits).into_iter().for_each(findings::send);
    }
}

/// Checks a range of device memory that has been copied to host memory of the type `target`.
pub(crate) fn check_read_back(allocation: &Allocation, range: Range<usize>, target: &Content) {
    let Some(content) = allocation.content(&range).filter(|content| content.number.differs_from(target.number)) else {
        return;
    };
    let written = content.number;
    // Programs in C fetch floats into integers of the same size to compare their bits.
    let keeps_bits = !target.number.is_float() && written.size() == target.number.size();
    let is_deliberate = target.number.is_unsigned() || keeps_bits && target.source != ContentSource::Python;
    if is_deliberate || !matches!(content.source, ContentSource::Kernel(_)) {
        return;
    }
    let size = written.size().max(target.number.size()) as usize;
    let count = range.len() / size;
    let word_at = |index: usize| {
        let mut word = [0; 8];
        let start = range.start + index * size;
        allocation.bytes().slice(start..start + size).read(&mut word[..size]);
        u64::from_le_bytes(word)
    };
    let words: Vec<_> = (0..count).step_by((count / SAMPLE) | 1).map(word_at).collect();
    if written.is_evident(target.number, &words) {
        let example = Detail(Example::among(&words, written, target.number));
        let problem = TypeProblem::ReadBack { content, target: target.clone(), example };
        findings::send(Diagnostic::at(Site::Host(target.call.0.clone()), Problem::Type(problem.into())));
    }
}
