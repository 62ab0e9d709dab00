//! Words a layout mismatch: what differs, the two layouts side by side, and the repair.

use clsan_diagnostic::{Diagnostic, Field, Kind, Layout, Location, Shape, Site};
use clsan_ipc::{KernelLayouts, ParameterLayout};

use super::compare::{Difference, What};
use super::{fields, repair, table};
use crate::output::counted;

pub fn diagnostic(
    kernel: &KernelLayouts,
    parameter: &ParameterLayout,
    host: &Layout,
    difference: &Difference,
) -> Diagnostic {
    let layout = &*parameter.layout;
    let detail = detail(difference);
    let message = if layout.size == host.size {
        format!("`{}` is {} bytes on both sides, but {detail}", layout.name, layout.size)
    } else {
        format!("`{}` is {} bytes in the kernel and {} on the host", layout.name, layout.size, host.size)
    };
    let location = if parameter.location.line == 0 { &kernel.location } else { &parameter.location };
    let mut diagnostic = Diagnostic::new(Kind::LayoutMismatch, Site::Source(location.clone()), message)
        .label(format!("argument {} of kernel `{}`", parameter.index, kernel.kernel));
    if kernel.location.line != location.line {
        diagnostic = diagnostic.related("in this kernel", Site::Source(kernel.location.clone()));
    }

    let (ours, theirs) = match &difference.what {
        What::Offset { kernel, host } | What::Type { kernel, host } => (Some(kernel), Some(host)),
        What::Absent { kernel } => (Some(kernel), None),
        What::Size => (None, None),
    };
    let sides = [("kernel", ours, &difference.kernel), ("host", theirs, &difference.host)];
    for (side, field, record) in sides {
        let of_field = |field: &Field| {
            let Field { name, offset, layout, location } = field;
            Some((format!("the {side}'s `{name}`: {} at byte {offset}", bytes(layout.size)), location.clone()?))
        };
        let of_record = || Some((format!("the {side}'s `{}`: {} bytes", record.name, record.size), defined(record)?));
        if let Some((label, location)) = field.and_then(of_field).or_else(of_record) {
            diagnostic = diagnostic.related(label, Site::Source(location));
        }
    }
    if layout.size != host.size {
        diagnostic = diagnostic.note(detail);
    }
    diagnostic = diagnostic.note(table::side_by_side(layout, host, difference));
    for (side, record) in [("kernel", layout), ("host", host)] {
        if let Some(location) = defined(record) {
            diagnostic =
                diagnostic.note_at(format!("the {side}'s `{}` is defined", record.name), Site::Source(location), "");
        }
    }
    diagnostic.kernel = Some(kernel.kernel.clone());
    diagnostic.launch = Some(kernel.launch.clone()).filter(|_| kernel.work_items > 0);
    diagnostic.help(repair::advice(difference))
}

fn bytes(count: u64) -> String {
    counted(count, "byte", "bytes")
}

fn defined(record: &Layout) -> Option<Location> {
    if let Shape::Record { location, .. } = &record.shape { location.clone() } else { None }
}

fn detail(Difference { path, kernel: ours, host: theirs, what }: &Difference) -> String {
    let name = |field: &Field| path.iter().chain([&field.name]).cloned().collect::<Vec<_>>().join(".");
    let inside = if path.is_empty() { String::new() } else { format!(" of `{}`", ours.name) };
    let described = |field: &Field| format!("`{}` ({})", field.layout.name, bytes(field.layout.size));
    match what {
        What::Offset { kernel, host } => {
            let name = name(kernel);
            let ours = kernel.offset;
            let theirs = host.offset;
            format!("`{name}` is at byte {ours}{inside} in the kernel and {theirs} on the host")
        }
        What::Type { kernel, host } => {
            format!("`{}` is {} in the kernel and {} on the host", name(kernel), described(kernel), described(host))
        }
        What::Absent { kernel } => format!("the host has no field for the kernel's `{}`", name(kernel)),
        What::Size if path.is_empty() => {
            let last = fields::of(ours).pop().map(|last| format!(" up to `{}`", last.name)).unwrap_or_default();
            format!("the fields agree{last}, so element 0 is right and the later ones are not")
        }
        What::Size => {
            let array = path.join(".");
            let ours = ours.size;
            let theirs = theirs.size;
            format!("each element of `{array}` is {ours} bytes in the kernel and {theirs} on the host")
        }
    }
}
