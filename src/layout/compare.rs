//! Finds the first place where the kernel would read something other than what the host wrote.
//!
//! Only bytes matter. `float4` agrees with four floats, an enum with an `int`, signed with unsigned, a pointer with an
//! integer of its size, and padding with anything.

use clsan_diagnostic::layout::fields;
use clsan_diagnostic::problem::layout::{Difference, DifferenceKind};
use clsan_diagnostic::{Field, Layout, Shape};

pub fn first(kernel: &Layout, host: &Layout) -> Option<Difference> {
    in_records(kernel, host, true)
}

/// `strided` says that the record's size decides where its next element is.
fn in_records(kernel: &Layout, host: &Layout, strided: bool) -> Option<Difference> {
    let here = |kind| Difference { path: Vec::new(), kernel: kernel.clone(), host: host.clone(), kind };
    let ours = fields::of(kernel);
    let theirs = fields::of(host);
    let overlap = |a: &Field, b: &Field| a.offset < b.offset + b.layout.size && b.offset < a.offset + a.layout.size;
    for field in ours.iter().filter(|field| !fields::is_padding(&field.name)) {
        let kernel = field.clone();
        let kind = match fields::named(&theirs, &field.name).cloned() {
            Some(host) if host.offset != field.offset => DifferenceKind::Offset { kernel, host },
            Some(host) => match as_records(&field.layout, &host.layout) {
                Some((ours, theirs, strided)) => {
                    let Some(mut inner) = in_records(ours, theirs, strided) else { continue };
                    inner.path.insert(0, field.name.clone());
                    return Some(inner);
                }
                None if agree(&field.layout, &host.layout) => continue,
                None => DifferenceKind::Type { kernel, host },
            },
            None if holds(host, field.offset, &field.layout) => continue,
            // Another view of the same bytes, in a union that the host did not spell out.
            None if ours.iter().any(|other| other != field && overlap(other, field)) => continue,
            None => match theirs.iter().find(|host| host.offset == field.offset) {
                Some(host) if fields::named(&ours, &host.name).is_some() => DifferenceKind::Absent { kernel },
                Some(host) if agree(&field.layout, &host.layout) => continue,
                Some(host) => DifferenceKind::Type { kernel, host: host.clone() },
                None => DifferenceKind::Absent { kernel },
            },
        };
        return Some(here(kind));
    }
    (strided && kernel.size != host.size).then(|| here(DifferenceKind::Size))
}

/// The records that two structs, or two arrays of as many structs, are made of, and whether there are several.
fn as_records<'a>(mut kernel: &'a Layout, host: &'a Layout) -> Option<(&'a Layout, &'a Layout, bool)> {
    let mut host = host.without_std_array();
    let mut strided = false;
    while let (Shape::Array { element: ours, length }, Shape::Array { element: theirs, length: other }) =
        (&kernel.shape, &host.shape)
    {
        if length != other {
            return None;
        }
        kernel = ours;
        host = theirs.without_std_array();
        strided |= *length > 1;
    }
    let is_record = |layout: &Layout| matches!(layout.shape, Shape::Record { .. });
    (is_record(kernel) && is_record(host)).then_some((kernel, host, strided))
}

fn agree(kernel: &Layout, host: &Layout) -> bool {
    // A colour may be a `uchar4` on one side and a `uint` on the other, and bytes may stand for anything.
    let is_bytes = |layout: &Layout| matches!(&layout.shape, Shape::Array { element, .. } if element.size == 1);
    let repacked = is_integral(kernel) && is_integral(host) || is_bytes(kernel) || is_bytes(host);
    kernel.size == host.size && repacked || holds(host, 0, kernel)
}

fn is_integral(layout: &Layout) -> bool {
    match &layout.shape {
        Shape::Float => false,
        Shape::Vector { element, .. } | Shape::Array { element, .. } => is_integral(element),
        Shape::Record { fields, .. } => fields.iter().all(|field| is_integral(&field.layout)),
        Shape::Bool | Shape::Integer { .. } | Shape::Pointer(_) | Shape::Opaque => true,
    }
}

/// Whether the host's type has each scalar of `wanted` in its place, starting at `offset`.
fn holds(host: &Layout, offset: u64, wanted: &Layout) -> bool {
    match &wanted.shape {
        Shape::Vector { element, lanes: length } | Shape::Array { element, length } => {
            let mut sampled = (0..*length).take(16).chain(length.checked_sub(1));
            sampled.all(|index| holds(host, offset + index * element.size, element))
        }
        Shape::Record { fields, is_union, .. } => {
            let held = |field: &Field| holds(host, offset + field.offset, &field.layout);
            let mut meant = fields.iter().filter(|field| field.name.is_empty() || !fields::is_padding(&field.name));
            if *is_union { meant.any(held) } else { meant.all(held) }
        }
        Shape::Opaque => true,
        Shape::Bool | Shape::Integer { .. } | Shape::Float | Shape::Pointer(_) => has_scalar(host, offset, wanted),
    }
}

fn has_scalar(host: &Layout, offset: u64, wanted: &Layout) -> bool {
    // The host has no half type, and keeps one in a 16-bit integer.
    let is_float = |layout: &Layout| layout.shape == Shape::Float && layout.size != 2;
    offset < host.size
        && match &host.shape {
            Shape::Vector { element, .. } | Shape::Array { element, .. } => {
                offset.checked_rem(element.size).is_some_and(|inside| has_scalar(element, inside, wanted))
            }
            Shape::Record { fields, .. } => fields.iter().any(|field| {
                offset.checked_sub(field.offset).is_some_and(|inside| has_scalar(&field.layout, inside, wanted))
            }),
            Shape::Opaque => true,
            _ => offset == 0 && host.size == wanted.size && is_float(host) == is_float(wanted),
        }
}
