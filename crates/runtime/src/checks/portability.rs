//! Warns of resource use that this device allows but some mainstream GPUs do not.

use clsan_diagnostic::problem::host::{ObjectError, Resource};
use clsan_engine::{NdRange, ParameterKind, Space};

use crate::objects::{Argument, Kernel};
use crate::{Call, findings, settings};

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
    // Each resource, the amount used, and the least that mainstream GPUs offer.
    let usage = [
        (Resource::GroupSize, range.local.iter().product(), 256),
        (Resource::GroupDepth, range.local[2], 64),
        (Resource::LocalBytes, kernel.local_bytes(arguments), 32 << 10),
        (Resource::ConstantBytes, constant_bytes, 64 << 10),
        (Resource::ConstantArguments, constant_sizes(kernel, arguments).count() as u64, 8),
    ];
    let excesses: Vec<_> = usage.into_iter().filter(|(_, used, limit)| used > limit).collect();
    if !excesses.is_empty() {
        findings::report(call.stack, ObjectError::NonPortableLaunch { kernel: kernel.name.to_string(), excesses });
    }
}

pub fn check_sub_buffer(call: Call, origin: usize) {
    if settings().portability && !origin.is_multiple_of(SUB_BUFFER_ALIGNMENT) {
        findings::report(call.stack, ObjectError::NonPortableOrigin { origin, alignment: SUB_BUFFER_ALIGNMENT });
    }
}
