//! The fields of a record, and when two of them have the same name.

use super::{Field, Layout, Shape};

/// A record's fields, with those of anonymous structs and unions in place of them.
pub fn of(layout: &Layout) -> Vec<Field> {
    let Shape::Record { fields, .. } = &layout.shape else { return Vec::new() };
    let expand = |field: &Field| match &field.layout.shape {
        Shape::Record { .. } if field.name.is_empty() => {
            of(&field.layout).into_iter().map(|inner| Field { offset: field.offset + inner.offset, ..inner }).collect()
        }
        _ => vec![field.clone()],
    };
    fields.iter().flat_map(expand).collect()
}

/// A name without what naming styles add: `m_max_speed`, `maxSpeed` and `max_speed_` give the same.
pub fn key(name: &str) -> String {
    name.strip_prefix("m_").unwrap_or(name).replace('_', "").to_lowercase()
}

pub fn is_padding(name: &str) -> bool {
    let key = key(name);
    let stem = key.trim_end_matches(|c: char| c.is_ascii_digit());
    ["", "pad", "padding", "unused", "reserved", "dummy", "spare", "filler", "align"].contains(&stem)
}

/// The keys of the names that are not padding.
pub fn keys<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().filter(|name| !is_padding(name)).map(|name| key(name)).collect()
}

pub fn named<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    let exact = fields.iter().find(|field| field.name == name);
    exact.or_else(|| fields.iter().find(|field| key(&field.name) == key(name)))
}
