//! DWARF types as layouts.

use std::sync::Arc;

use addr2line::gimli::{self, DwAte, DwTag};
use clsan_diagnostic::{Field, Layout, NumberType, Shape};

use super::Entry;
use crate::symbolize::records::{Budget, MAX_DEPTH};

pub const RECORD_TAGS: [DwTag; 3] = [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type];
const ALIAS_TAGS: [DwTag; 5] = [
    gimli::DW_TAG_typedef,
    gimli::DW_TAG_const_type,
    gimli::DW_TAG_volatile_type,
    gimli::DW_TAG_restrict_type,
    gimli::DW_TAG_atomic_type,
];
const POINTER_TAGS: [DwTag; 3] =
    [gimli::DW_TAG_pointer_type, gimli::DW_TAG_reference_type, gimli::DW_TAG_rvalue_reference_type];

fn aliases<'a>(entry: &Entry<'a>) -> impl Iterator<Item = Entry<'a>> + use<'a> {
    let next = |entry: &Entry<'a>| ALIAS_TAGS.contains(&entry.tag()).then(|| entry.target())?;
    std::iter::successors(Some(entry.clone()), next).take(MAX_DEPTH)
}

/// The type behind typedefs and qualifiers.
pub fn unaliased<'a>(entry: &Entry<'a>) -> Option<Entry<'a>> {
    aliases(entry).last().filter(|last| !ALIAS_TAGS.contains(&last.tag()))
}

/// The size of a type, unless it is only known at run time.
pub fn size(entry: &Entry) -> Option<u64> {
    let mut entry = unaliased(entry)?;
    let mut count = 1_u64;
    for _ in 0..MAX_DEPTH {
        if let Some(size) = entry.number(gimli::DW_AT_byte_size) {
            return size.checked_mul(count);
        } else if POINTER_TAGS.contains(&entry.tag()) {
            return u64::from(entry.unit.encoding().address_size).checked_mul(count);
        } else if entry.tag() == gimli::DW_TAG_array_type {
            count = lengths(&entry).into_iter().try_fold(count, |count, length| count.checked_mul(length?))?;
        }
        entry = unaliased(&entry.target()?)?;
    }
    None
}

/// Whether a type ends in a flexible array member, so that a static variable of it may be larger than it.
pub fn is_open_ended(entry: &Entry) -> bool {
    let last = unaliased(entry).and_then(|record| members(&record).pop());
    last.is_some_and(|(_, member)| member.target().and_then(|target| size(&target)).unwrap_or(0) == 0)
}

/// An array's length in each dimension, where it is a constant.
fn lengths(array: &Entry) -> Vec<Option<u64>> {
    array.children().iter().filter(|child| child.tag() == gimli::DW_TAG_subrange_type).map(length).collect()
}

fn length(range: &Entry) -> Option<u64> {
    if let Some(count) = range.number(gimli::DW_AT_count) {
        return Some(count);
    }
    let has_first = range.raw.has_attr(gimli::DW_AT_lower_bound);
    let first = if has_first { range.number(gimli::DW_AT_lower_bound)? } else { counts_from_one(range).into() };
    range.number(gimli::DW_AT_upper_bound)?.checked_add(1)?.checked_sub(first)
}

/// Whether the language's arrays start at 1 by default, as Fortran's do.
fn counts_from_one(entry: &Entry) -> bool {
    let root = entry.unit.entry(entry.unit.header.root_offset()).ok();
    let language = root.and_then(|root| root.attr_value(gimli::DW_AT_language));
    matches!(language, Some(gimli::AttributeValue::Language(language)) if language.default_lower_bound() == Some(1))
}

/// The data members of a record and of its bases, with their offsets.
pub fn members<'a>(record: &Entry<'a>) -> Vec<(u64, Entry<'a>)> {
    fn add<'a>(record: &Entry<'a>, start: u64, depth: usize, budget: &Budget, found: &mut Vec<(u64, Entry<'a>)>) {
        for child in record.children().into_iter().take_while(|_| budget.spend().is_some()) {
            let bits = child.number(gimli::DW_AT_data_bit_offset).map(|bits| bits / 8);
            let offset = start.saturating_add(child.number(gimli::DW_AT_data_member_location).or(bits).unwrap_or(0));
            if child.tag() == gimli::DW_TAG_member && !child.raw.has_attr(gimli::DW_AT_declaration) {
                found.push((offset, child));
            } else if child.tag() == gimli::DW_TAG_inheritance && depth < MAX_DEPTH {
                let base = child.target().and_then(|base| unaliased(&base));
                base.iter().for_each(|base| add(base, offset, depth + 1, budget, found));
            }
        }
    }
    let mut found = Vec::new();
    add(record, 0, 0, &Budget::default(), &mut found);
    found
}

pub fn layout(entry: &Entry) -> Option<Layout> {
    let budget = Budget::default();
    Some(layout_at(Some(entry), 0, &budget)).filter(|_| !budget.is_spent())
}

fn layout_at(entry: Option<&Entry>, depth: usize, budget: &Budget) -> Layout {
    let size = entry.and_then(size).unwrap_or(0);
    let spelled = entry.and_then(|entry| aliases(entry).find_map(|alias| alias.name()));
    let bare = entry.and_then(unaliased).filter(|_| depth < MAX_DEPTH && budget.spend().is_some());
    let (name, shape) = match bare {
        Some(bare) if RECORD_TAGS.contains(&bare.tag()) && size > 0 => record(&bare, depth, budget),
        Some(bare) if POINTER_TAGS.contains(&bare.tag()) => {
            let pointee = bare.target().and_then(|target| aliases(&target).find_map(|alias| alias.name()));
            // Other records may lead on to every type of the program.
            let is_vector = pointee.as_ref().is_some_and(|name| name.starts_with("cl_"));
            let is_plain = |target: &Entry| {
                let tag = unaliased(target).map(|bare| bare.tag());
                tag == Some(gimli::DW_TAG_base_type) || is_vector && tag == Some(gimli::DW_TAG_union_type)
            };
            let target = bare.target().filter(is_plain);
            let numbers = target.and_then(|target| NumberType::of(&layout_at(Some(&target), depth + 1, budget)));
            (format!("{} *", pointee.as_deref().unwrap_or("void")), Shape::Pointer(numbers))
        }
        Some(bare) if bare.tag() == gimli::DW_TAG_array_type => array(&bare, depth, budget),
        Some(bare) if bare.tag() == gimli::DW_TAG_enumeration_type => ("enum".into(), Shape::Integer { signed: true }),
        Some(bare) if bare.tag() == gimli::DW_TAG_base_type => (String::new(), scalar(&bare, size)),
        _ => ("void".into(), Shape::Opaque),
    };
    Layout { name: spelled.unwrap_or(name), size, shape }
}

fn scalar(base: &Entry, size: u64) -> Shape {
    let encoding = match base.raw.attr_value(gimli::DW_AT_encoding) {
        Some(gimli::AttributeValue::Encoding(encoding)) => encoding,
        _ => DwAte(0),
    };
    match encoding {
        gimli::DW_ATE_boolean => Shape::Bool,
        gimli::DW_ATE_float => Shape::Float,
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Shape::Integer { signed: true },
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => Shape::Integer { signed: false },
        gimli::DW_ATE_complex_float => {
            let part = Layout { name: "float".into(), size: size / 2, shape: Shape::Float };
            Shape::Array { element: Arc::new(part), length: 2 }
        }
        _ => Shape::Opaque,
    }
}

fn array(entry: &Entry, depth: usize, budget: &Budget) -> (String, Shape) {
    let mut layout = layout_at(entry.target().as_ref(), depth + 1, budget);
    let base = layout.name.clone();
    let mut brackets = String::new();
    for length in lengths(entry).into_iter().rev().map(|length| length.unwrap_or(0)) {
        brackets = format!("[{length}]{brackets}");
        let size = layout.size.saturating_mul(length);
        layout =
            Layout { name: format!("{base}{brackets}"), size, shape: Shape::Array { element: layout.into(), length } };
    }
    (layout.name, layout.shape)
}

fn record(entry: &Entry, depth: usize, budget: &Budget) -> (String, Shape) {
    let field = |(offset, member): (u64, Entry)| {
        let mut layout = layout_at(member.target().as_ref(), depth + 1, budget);
        if member.raw.has_attr(gimli::DW_AT_bit_size) {
            // Kernels have no bit-fields, and unpack them from whatever integer suits.
            layout.shape = Shape::Opaque;
        }
        Field { name: member.name().unwrap_or_default(), offset, layout: layout.into(), location: member.declared() }
    };
    let is_union = entry.tag() == gimli::DW_TAG_union_type;
    let fields = members(entry).into_iter().map(field).collect();
    let shape =
        Shape::Record { names: entry.name().into_iter().collect(), is_union, fields, location: entry.declared() };
    (if is_union { "union" } else { "struct" }.into(), shape)
}
