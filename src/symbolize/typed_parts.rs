//! The parts of a host variable that are numbers of one type, or point to such.

use clsan_diagnostic::{Layout, NumberType, Shape};
use clsan_ipc::TypedPart;

/// Arrays of pointers and large structs would give many.
const MAX_PARTS: usize = 32;

pub fn of(layout: Option<Layout>) -> Vec<TypedPart> {
    let mut parts = Vec::new();
    layout.iter().for_each(|layout| add(layout, String::new(), 0, &mut parts));
    parts
}

fn add(layout: &Layout, path: String, offset: u64, parts: &mut Vec<TypedPart>) {
    let size = layout.size;
    match (NumberType::of(layout), &layout.shape) {
        _ if parts.len() == MAX_PARTS => {}
        (Some(number), _) => parts.push(TypedPart { path, offset, size, number, is_pointer: false }),
        (_, &Shape::Pointer(Some(number))) => parts.push(TypedPart { path, offset, size, number, is_pointer: true }),
        (_, Shape::Array { element, length }) if matches!(element.shape, Shape::Pointer(_)) => {
            for index in (0..*length).take(MAX_PARTS) {
                add(
                    element,
                    format!("{path}[{index}]"),
                    offset.saturating_add(index.saturating_mul(element.size)),
                    parts,
                );
            }
        }
        (_, Shape::Record { fields, is_union: false, .. }) => {
            for field in fields {
                // The members of the standard library's containers mean nothing to the user.
                let is_hidden = field.name.is_empty() || field.name.starts_with('_');
                let path = if is_hidden { path.clone() } else { format!("{path}.{}", field.name) };
                add(&field.layout, path, offset.saturating_add(field.offset), parts);
            }
        }
        _ => {}
    }
}
