//! The usual causes of a layout mismatch, and what to change for each.

use crate::layout::fields;
use crate::problem::layout::{Difference, DifferenceKind};
use crate::wording::integer_name;
use crate::{Field, Layout, Shape};

pub fn advice(Difference { kernel, host, kind, .. }: &Difference) -> String {
    let ours = fields::of(kernel);
    let theirs = fields::of(host);
    match kind {
        DifferenceKind::Type { kernel, host } => for_type(kernel, host),
        DifferenceKind::Absent { kernel } => {
            format!("add `{}` to the host's struct, or remove it from the kernel's", kernel.name)
        }
        DifferenceKind::Offset { kernel: moved, host: other } => for_order(&ours, &theirs)
            .or_else(|| for_earlier_size(&ours, &theirs, moved.offset))
            .or_else(|| for_vector(moved, &theirs))
            .or_else(|| (moved.layout.size != other.layout.size).then(|| for_type(moved, other)))
            .or_else(|| for_packing(kernel, host))
            .or_else(|| for_unaligned_cl_vector(&ours, host))
            .unwrap_or_else(|| format!("give `{}` the same alignment and the same padding on both sides", moved.name)),
        DifferenceKind::Size => for_order(&ours, &theirs)
            .or_else(|| for_earlier_size(&ours, &theirs, kernel.size))
            .or_else(|| ours.iter().filter(|_| host.size < kernel.size).find_map(|field| for_vector(field, &theirs)))
            .or_else(|| for_packing(kernel, host))
            .or_else(|| for_unaligned_cl_vector(&ours, host))
            .unwrap_or_else(|| {
                let side = if kernel.size < host.size { "kernel" } else { "host" };
                let extra = kernel.size.abs_diff(host.size);
                format!("give both structs the same alignment, or end the {side}'s with {extra} bytes of padding")
            }),
    }
}

/// The host's name for a kernel's scalar or vector type.
fn host_type(layout: &Layout) -> Option<String> {
    Some(match &layout.shape {
        Shape::Integer { signed } => format!("cl_{}{}", if *signed { "" } else { "u" }, integer_name(8 * layout.size)),
        Shape::Float if layout.size == 2 => "cl_half".into(),
        Shape::Float if layout.size == 4 => "cl_float".into(),
        Shape::Float => "cl_double".into(),
        Shape::Vector { element, lanes } => format!("{}{lanes}", host_type(element)?),
        Shape::Array { element, length } => format!("{}[{length}]", host_type(element)?),
        _ => return None,
    })
}

fn for_type(kernel: &Field, host: &Field) -> String {
    let name = &host.name;
    let either = |test: &dyn Fn(&Layout) -> bool| test(&kernel.layout) || test(&host.layout);
    let unsized_names = ["size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t"];
    if either(&|layout| layout.shape == Shape::Bool) {
        format!(
            "the size of `bool` is up to each compiler, and `cl_bool` has 4 bytes; make `{name}` a `cl_int` and an `int`"
        )
    } else if either(&|layout| matches!(layout.shape, Shape::Pointer(_))) {
        format!("a host pointer means nothing to a kernel; keep an index in `{name}`, and pass the data as an argument")
    } else if either(&|layout| unsized_names.contains(&layout.name.as_str())) {
        format!("the size of `size_t` and its kin depends on the machine; make `{name}` a `cl_ulong` and a `ulong`")
    } else if let Some(spelling) = host_type(&kernel.layout) {
        let long = if kernel.layout.name.ends_with("long") { "a kernel's `long` always has 8 bytes; " } else { "" };
        format!("{long}declare `{name}` as `{spelling}` on the host, or change the kernel's type to match")
    } else {
        format!("give `{name}` the same type on both sides")
    }
}

fn for_order(ours: &[Field], theirs: &[Field]) -> Option<String> {
    let keys = |side: &[Field]| fields::keys(side.iter().map(|field| &field.name));
    let kernel = keys(ours);
    let host = keys(theirs);
    let only = |side: &[Field], other: &[String]| {
        let mut names = side.iter().map(|field| field.name.clone());
        names.find(|name| !fields::is_padding(name) && !other.contains(&fields::key(name)))
    };
    match (only(ours, &host), only(theirs, &kernel)) {
        (_, Some(name)) if name.starts_with("_vptr") => {
            Some("virtual functions put a hidden pointer in the host's type; send a plain struct instead".into())
        }
        (Some(name), None) => Some(format!("only the kernel's struct has `{name}`; give both the same fields")),
        (None, Some(name)) => Some(format!("only the host's struct has `{name}`; give both the same fields")),
        (None, None) if kernel != host => Some("declare the fields in the same order on both sides".into()),
        _ => None,
    }
}

/// A field before `end` that is read correctly but differs in size, such as a `float3`.
fn for_earlier_size(ours: &[Field], theirs: &[Field], end: u64) -> Option<String> {
    let field = ours.iter().rfind(|field| field.offset < end && !fields::is_padding(&field.name))?;
    let other = fields::named(theirs, &field.name).filter(|other| other.layout.size != field.layout.size)?;
    let name = &field.name;
    let size = field.layout.size;
    let spelled = &field.layout.name;
    Some(match (&field.layout.shape, host_type(&field.layout)) {
        (Shape::Vector { lanes: 3, .. }, Some(spelling)) => {
            format!(
                "a `{spelled}` takes {size} bytes, like a vector of four; declare `{name}` as `{spelling}` on the host"
            )
        }
        _ => {
            format!("`{name}` takes {size} bytes in the kernel and {} on the host; make them equal", other.layout.size)
        }
    })
}

/// A vector of the kernel's that the host spells as something with less alignment.
fn for_vector(field: &Field, theirs: &[Field]) -> Option<String> {
    let name = &field.name;
    let Layout { name: spelled, size, shape } = &*field.layout;
    let spelling = host_type(&field.layout).filter(|_| matches!(shape, Shape::Vector { .. }))?;
    let other = fields::named(theirs, name).filter(|other| !other.layout.name.starts_with("cl_") || is_array(other))?;
    let there = &other.layout.name;
    field.offset.is_multiple_of(*size).then(|| {
        format!("a `{spelled}` is aligned to {size} bytes and a `{there}` is not; declare `{name}` as `{spelling}` on the host")
    })
}

/// Khronos's header asks for no alignment on Windows, except under MinGW.
fn for_unaligned_cl_vector(ours: &[Field], host: &Layout) -> Option<String> {
    let theirs = fields::of(host);
    ours.iter().find_map(|field| {
        let vector = if let Shape::Array { element, .. } = &field.layout.shape { element } else { &field.layout };
        let spelling = host_type(vector).filter(|_| matches!(vector.shape, Shape::Vector { .. }))?;
        let size = vector.size;
        let Field { name, offset, layout, .. } = fields::named(&theirs, &field.name)?;
        let is_misplaced = !offset.is_multiple_of(size) || !host.size.is_multiple_of(size);
        (layout.name.starts_with("cl_") && is_misplaced && field.offset.is_multiple_of(size)).then(|| {
            format!(
                "with Microsoft's compiler, or in a packed struct, a `{spelling}` is not aligned to {size} bytes as in a \
                 kernel; put `alignas({size})` or `__declspec(align({size}))` before the host's `{name}`"
            )
        })
    })
}

fn is_array(field: &Field) -> bool {
    matches!(field.layout.shape, Shape::Array { .. })
}

fn for_packing(kernel: &Layout, host: &Layout) -> Option<String> {
    fn alignment(layout: &Layout) -> u64 {
        match &layout.shape {
            Shape::Array { element, .. } => alignment(element),
            Shape::Record { fields, .. } => fields.iter().map(|field| alignment(&field.layout)).max().unwrap_or(1),
            _ => layout.size.max(1),
        }
    }
    let is_packed = |record: &Layout| {
        let misplaced = |field: &Field| !field.offset.is_multiple_of(alignment(&field.layout));
        !record.size.is_multiple_of(alignment(record)) || fields::of(record).iter().any(misplaced)
    };
    let side = [("host", host), ("kernel", kernel)].into_iter().find(|(_, record)| is_packed(record))?.0;
    Some(format!(
        "the {side}'s struct is packed, by `#pragma pack` or `__attribute__((packed))`; pack both alike, or neither"
    ))
}
