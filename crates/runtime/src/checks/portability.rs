//! What works on this device but exceeds the least that mainstream GPUs offer.

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_engine::{NdRange, ParameterKind, Space};

use crate::objects::{Argument, Kernel};
use crate::{Call, findings, settings};

const GROUP_SIZE: u64 = 256;
const GROUP_DEPTH: u64 = 64;
const LOCAL_BYTES: u64 = 32 << 10;
const CONSTANT_BYTES: u64 = 64 << 10;
const CONSTANT_ARGUMENTS: u64 = 8;
const SUB_BUFFER_ALIGNMENT: usize = 512;

/// The sizes of the buffers that are passed in constant memory.
pub fn constant_sizes(kernel: &Kernel, arguments: &[Argument]) -> impl Iterator<Item = u64> {
    kernel.info().parameters.iter().zip(arguments).filter_map(|pair| match pair {
        (parameter, Argument::Memory { view, .. }) if parameter.kind == ParameterKind::Pointer(Space::Constant) => {
            Some(view.size as u64)
        }
        _ => None,
    })
}

pub(crate) fn check_launch(call: Call, kernel: &Kernel, arguments: &[Argument], range: &NdRange) {
    if !settings().portability {
        return;
    }
    let constant_bytes = kernel.code.usage().constant_bytes + constant_sizes(kernel, arguments).sum::<u64>();
    let needs = [
        (range.local.iter().product(), GROUP_SIZE, "work-items in a group", "CL_KERNEL_WORK_GROUP_SIZE"),
        (range.local[2], GROUP_DEPTH, "work-items along a group's third dimension", "CL_DEVICE_MAX_WORK_ITEM_SIZES"),
        (kernel.local_bytes(arguments), LOCAL_BYTES, "bytes of local memory", "CL_DEVICE_LOCAL_MEM_SIZE"),
        (constant_bytes, CONSTANT_BYTES, "bytes of constant memory", "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE"),
        (
            constant_sizes(kernel, arguments).count() as u64,
            CONSTANT_ARGUMENTS,
            "constant arguments",
            "CL_DEVICE_MAX_CONSTANT_ARGS",
        ),
    ];
    let (excesses, queries): (Vec<_>, Vec<_>) = (needs.into_iter().filter(|(need, limit, ..)| need > limit))
        .map(|(need, limit, what, query)| (format!("{need} {what}, where some GPUs offer only {limit}"), query))
        .unzip();
    if !excesses.is_empty() {
        let message = format!("kernel `{}` needs {}", kernel.name, excesses.join(", and "));
        let diagnostic = Diagnostic::new(Kind::Portability, call.site(), message);
        findings::report(diagnostic.help(format!("use less, or choose by {}", queries.join(" and "))));
    }
}

pub fn check_sub_buffer(call: Call, origin: usize) {
    if settings().portability && !origin.is_multiple_of(SUB_BUFFER_ALIGNMENT) {
        let message =
            format!("a sub-buffer starts at byte {origin}, where some GPUs need a multiple of {SUB_BUFFER_ALIGNMENT}");
        let diagnostic = Diagnostic::new(Kind::Portability, call.site(), message);
        findings::report(diagnostic.help("align it to CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is in bits"));
    }
}
