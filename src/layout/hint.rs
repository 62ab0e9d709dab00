//! What the sizes alone show, when the host's definition of a struct cannot be had.

use clsan_diagnostic::problem::layout::LayoutCause;
use clsan_ipc::{ParameterLayout, Passed};

/// `None` if what was passed suits the kernel's struct.
pub fn from_sizes(parameter: &ParameterLayout, work_items: u64) -> Option<LayoutCause> {
    let size = parameter.layout.size;
    let unpadded = parameter.layout.unpadded_size();
    let (passed, stride) = match parameter.passed {
        Passed::Value(bytes) if bytes != size => (bytes, Some(bytes)),
        Passed::Memory(bytes) => {
            let per_item = bytes.checked_div(work_items).filter(|each| each * work_items == bytes);
            // Far smaller elements mean a range that is too large, not another layout.
            let per_item = per_item.filter(|each| *each < size && (*each >= unpadded || !bytes.is_multiple_of(size)));
            if per_item.is_none() && bytes.is_multiple_of(size) {
                return None;
            }
            (bytes, per_item.or(Some(unpadded).filter(|unpadded| bytes.is_multiple_of(*unpadded))))
        }
        _ => return None,
    };
    Some(LayoutCause::Sizes { layout: parameter.layout.clone(), passed, stride })
}
