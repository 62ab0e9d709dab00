//! What the sizes alone show, when the host's definition of a struct cannot be had.

use clsan_diagnostic::{Layout, Shape};
use clsan_ipc::{ParameterLayout, Passed};

use super::table;

/// A note for an overrun, if what was passed does not suit the kernel's struct.
pub fn from_sizes(parameter: &ParameterLayout, work_items: u64) -> Option<String> {
    let Layout { name, size, .. } = &*parameter.layout;
    let unpadded = unpadded_size(&parameter.layout);
    let (bytes, each) = match parameter.passed {
        Passed::Value(bytes) if bytes != *size => (bytes, Some(bytes)),
        Passed::Memory(bytes) => {
            let per_item = bytes.checked_div(work_items).filter(|each| each * work_items == bytes);
            // Far smaller elements mean a range that is too large, not another layout.
            let per_item = per_item.filter(|each| each < size && (*each >= unpadded || !bytes.is_multiple_of(*size)));
            if per_item.is_none() && bytes.is_multiple_of(*size) {
                return None;
            }
            (bytes, per_item.or(Some(unpadded).filter(|unpadded| bytes.is_multiple_of(*unpadded))))
        }
        _ => return None,
    };
    let evidence = match each {
        Some(each) if each == bytes => format!("the host passed {bytes}"),
        Some(each) => format!("the buffer's {bytes} bytes are {} elements of {each}", bytes / each),
        None => format!("the buffer's {bytes} bytes are not a whole number of them"),
    };
    let padding = if unpadded < *size { format!(", {} of them padding", size - unpadded) } else { String::new() };
    Some(format!(
        "`{name}` is {size} bytes in the kernel{padding}, but {evidence}; the host may lay the struct out differently\n{}",
        table::one_side(&parameter.layout)
    ))
}

fn unpadded_size(layout: &Layout) -> u64 {
    match &layout.shape {
        Shape::Vector { element, lanes: length } | Shape::Array { element, length } => unpadded_size(element) * length,
        Shape::Record { fields, is_union: false, .. } => fields.iter().map(|field| unpadded_size(&field.layout)).sum(),
        _ => layout.size,
    }
}
