//! The text of a layout mismatch: what differs, the two layouts side by side, and the repair.

mod repair;
mod table;

use super::{Text, bytes};
use crate::layout::fields;
use crate::problem::layout::{Difference, DifferenceKind, LayoutCause, LayoutMismatch};
use crate::{Field, Layout, Location, Shape};

pub(super) fn text(mismatch: &LayoutMismatch) -> Text {
    let LayoutMismatch { kernel, kernel_place, argument, kernel_type, host_type, difference } = mismatch;
    let Layout { name, size, .. } = &**kernel_type;
    let text = match host_type.size {
        same if same == *size => {
            Text::new(format!("`{name}` is {size} bytes on both sides, but {}", detail(difference)))
        }
        other => Text::new(format!("`{name}` is {size} bytes in the kernel and {other} on the host"))
            .note(detail(difference)),
    };
    let mut text = text
        .label(format!("argument {argument} of kernel `{kernel}`"))
        .with(kernel_place.as_ref(), |text, place| text.related("in this kernel", place))
        .note(table::side_by_side(kernel_type, host_type, difference));
    let (ours, theirs) = match &difference.kind {
        DifferenceKind::Offset { kernel, host } | DifferenceKind::Type { kernel, host } => (Some(kernel), Some(host)),
        DifferenceKind::Absent { kernel } => (Some(kernel), None),
        DifferenceKind::Size => (None, None),
    };
    let sides = [("kernel", ours, &difference.kernel, &**kernel_type), ("host", theirs, &difference.host, host_type)];
    for (side, field, record, whole) in sides {
        let of_field = |field: &Field| {
            let Field { name, offset, layout, location } = field;
            Some((format!("the {side}'s `{name}`: {} at byte {offset}", bytes(layout.size)), location.clone()?))
        };
        let of_record = || Some((format!("the {side}'s `{}`: {} bytes", record.name, record.size), defined(record)?));
        text = text
            .with(field.and_then(of_field).or_else(of_record), |text, (label, place)| text.related(label, &place))
            .with(defined(whole), |text, place| {
                text.note_at(format!("the {side}'s `{}` is defined", whole.name), &place, "")
            });
    }
    text.help(repair::advice(difference))
}

/// Adds how a struct's layout may explain another problem.
pub(super) fn add_cause(text: Text, cause: &LayoutCause) -> Text {
    match cause {
        LayoutCause::Mismatch(name) => text
            .note(format!("this follows from the layout mismatch of `{name}`, reported above"))
            .help(format!("repair the layout of `{name}` first")),
        LayoutCause::Sizes { layout, passed, stride } => {
            let Layout { name, size, .. } = &**layout;
            let evidence = match stride {
                Some(stride) if stride == passed => format!("the host passed {passed}"),
                Some(stride) => format!("the buffer's {passed} bytes are {} elements of {stride}", passed / stride),
                None => format!("the buffer's {passed} bytes are not a whole number of them"),
            };
            let padding = match size.saturating_sub(layout.unpadded_size()) {
                0 => String::new(),
                padding => format!(", {padding} of them padding"),
            };
            text.note(format!(
                "`{name}` is {size} bytes in the kernel{padding}, but {evidence}; the host may lay the struct out \
                 differently\n{}",
                table::one_side(layout)
            ))
        }
    }
}

fn defined(record: &Layout) -> Option<Location> {
    if let Shape::Record { location, .. } = &record.shape { location.clone() } else { None }
}

fn detail(Difference { path, kernel: ours, host: theirs, kind }: &Difference) -> String {
    let name = |field: &Field| path.iter().chain([&field.name]).cloned().collect::<Vec<_>>().join(".");
    let inside = if path.is_empty() { String::new() } else { format!(" of `{}`", ours.name) };
    let described = |field: &Field| format!("`{}` ({})", field.layout.name, bytes(field.layout.size));
    match kind {
        DifferenceKind::Offset { kernel, host } => {
            let name = name(kernel);
            format!("`{name}` is at byte {}{inside} in the kernel and {} on the host", kernel.offset, host.offset)
        }
        DifferenceKind::Type { kernel, host } => {
            format!("`{}` is {} in the kernel and {} on the host", name(kernel), described(kernel), described(host))
        }
        DifferenceKind::Absent { kernel } => format!("the host has no field for the kernel's `{}`", name(kernel)),
        DifferenceKind::Size if path.is_empty() => {
            let last = fields::of(ours).pop().map(|last| format!(" up to `{}`", last.name)).unwrap_or_default();
            format!("the fields agree{last}, so element 0 is right and the later ones are not")
        }
        DifferenceKind::Size => {
            let array = path.join(".");
            format!("each element of `{array}` is {} bytes in the kernel and {} on the host", ours.size, theirs.size)
        }
    }
}
