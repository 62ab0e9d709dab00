//! The number that lies at an offset in a variable: how the source spells it, and how its value reads.

use super::{Layout, Shape};

/// A number inside a variable.
pub struct Scalar<'a> {
    /// What follows the variable's name, such as `.origin.x` or `[2]`.
    pub path: String,
    pub layout: &'a Layout,
    /// It is a member of a class template other than SYCL's `id` and `range`, and so most likely a library's own.
    pub is_in_template: bool,
}

impl Layout {
    /// The number that has exactly these bytes. Of a union it is in the first member that has one.
    pub fn scalar_at(&self, offset: u64, size: u64) -> Option<Scalar<'_>> {
        match &self.shape {
            Shape::Float if size < 4 => None,
            Shape::Bool | Shape::Integer { .. } | Shape::Float => {
                let whole = Scalar { path: String::new(), layout: self, is_in_template: false };
                (offset == 0 && size == self.size).then_some(whole)
            }
            Shape::Vector { element, lanes: length } | Shape::Array { element, length } => {
                let index = offset.checked_div(element.size).filter(|index| index < length)?;
                let inner = element.scalar_at(offset % element.size, size)?;
                let step = match self.shape {
                    Shape::Array { .. } => format!("[{index}]"),
                    _ => format!(".{}", Self::lane_name(index, *length)),
                };
                Some(Scalar { path: step + &inner.path, ..inner })
            }
            Shape::Record { fields, is_union, names, .. } => fields.iter().find_map(|field| {
                let bytes = field.offset..field.offset.saturating_add(field.layout.size);
                // Only bit-fields share bytes in a struct, and their bits are not known.
                let sharing = || fields.iter().filter(|other| bytes.contains(&other.offset)).count();
                if !bytes.contains(&offset) || !is_union && sharing() > 1 {
                    return None;
                }
                let inner = field.layout.scalar_at(offset - field.offset, size)?;
                let template = names.first().and_then(|name| Some(name.split_once('<')?.0));
                if matches!(template, Some("id" | "range")) {
                    return Some(Scalar { path: format!("[{}]", offset / size), is_in_template: false, ..inner });
                }
                let step = if field.name.is_empty() { String::new() } else { format!(".{}", field.name) };
                let is_in_template = inner.is_in_template || template.is_some();
                Some(Scalar { path: step + &inner.path, is_in_template, ..inner })
            }),
            Shape::Pointer(_) | Shape::Opaque => None,
        }
    }

    /// As OpenCL C names a lane of a vector.
    pub fn lane_name(lane: u64, lanes: u64) -> String {
        if lanes <= 4 { ["x", "y", "z", "w"][lane as usize].into() } else { format!("s{lane:x}") }
    }

    /// The value of a number with these bits.
    pub fn format_bits(&self, bits: u64) -> String {
        let unused = 64 - 8 * self.size.clamp(1, 8);
        match self.shape {
            Shape::Bool => (bits & 1 != 0).to_string(),
            Shape::Float if self.size == 4 => format!("{:?}", f32::from_bits(bits as u32)),
            Shape::Float => format!("{:?}", f64::from_bits(bits)),
            Shape::Integer { signed: true } => ((bits << unused) as i64 >> unused).to_string(),
            _ => (bits << unused >> unused).to_string(),
        }
    }
}
