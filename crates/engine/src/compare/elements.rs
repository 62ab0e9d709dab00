//! The scalars that an output's bytes stand for.

use clsan_diagnostic::problem::kernel::Number;
use clsan_diagnostic::{Layout, Shape};
use clsan_ir::Type;

use crate::image::{Format, channel_type};

/// A type with more scalars than this is compared without its layout.
const MAX_MEMBERS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    /// 1, 2, 4 or 8 bytes.
    pub size: usize,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub offset: usize,
    pub scalar: Scalar,
    /// Such as `.position.y`.
    pub path: String,
}

/// The type of an output's elements. Padding and pointers are no members.
#[derive(Clone, Debug)]
pub struct ElementType {
    pub size: usize,
    pub members: Vec<Member>,
    /// Whether it is the type that the parameter is declared with.
    pub is_declared: bool,
    /// It is a pixel with normalized channels, whose conversion may round either way.
    pub is_normalized: bool,
}

impl Scalar {
    fn new(class: Class, size: u64) -> Option<Self> {
        (size.is_power_of_two() && size <= 8).then_some(Self { class, size: size as usize })
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        let mut word = [0; 8];
        word[..self.size].copy_from_slice(&bytes[..self.size]);
        let bits = u64::from_le_bytes(word);
        let unused = 64 - 8 * self.size;
        match (self.class, self.size) {
            (Class::Signed, _) => Number::Signed((bits << unused) as i64 >> unused),
            (Class::Unsigned, _) => Number::Unsigned(bits),
            (Class::Float, 2) => Number::Float(half::f16::from_bits(bits as u16).to_f32().to_bits()),
            (Class::Float, 4) => Number::Float(bits as u32),
            (Class::Float, _) => Number::Double(bits),
        }
    }
}

impl ElementType {
    /// `stored` has the types that the kernel stores. Kernels often write floats through a pointer to bytes.
    pub fn of_buffer(declared: Option<&Layout>, stored: &[Type]) -> Self {
        let mut members = Vec::new();
        let layout = declared.filter(|layout| layout.size > 0 && add_members(layout, 0, "", &mut members).is_some());
        let is_of_bytes = members.iter().all(|member| member.scalar.size == 1);
        let has_floats = members.iter().any(|member| member.scalar.class == Class::Float);
        let stores_only_floats = matches!(stored, [ty] if ty.is_float());
        let is_cast = stores_only_floats && !has_floats || is_of_bytes && matches!(stored, [ty] if ty.bytes() > 1);
        if let Some(layout) = layout.filter(|_| !is_cast) {
            return Self { size: layout.size as usize, members, is_declared: true, is_normalized: false };
        }
        let scalar = match *stored {
            [ty] if ty.is_float() => Scalar { class: Class::Float, size: ty.bytes() as usize },
            _ => {
                let size = stored.iter().map(|ty| ty.bytes() as usize).min();
                Scalar { class: Class::Unsigned, size: size.unwrap_or(1) }
            }
        };
        let members = vec![Member { offset: 0, scalar, path: String::new() }];
        Self { size: scalar.size, members, is_declared: false, is_normalized: false }
    }

    /// `None` for sRGB and for packed channels.
    pub fn of_pixel(format: Format) -> Option<Self> {
        use channel_type::*;
        let (class, size) = match format.channel_type {
            _ if format.is_srgb() => return None,
            SNORM_INT8 | SIGNED_INT8 => (Class::Signed, 1),
            SNORM_INT16 | SIGNED_INT16 => (Class::Signed, 2),
            SIGNED_INT32 => (Class::Signed, 4),
            UNORM_INT8 | UNSIGNED_INT8 => (Class::Unsigned, 1),
            UNORM_INT16 | UNSIGNED_INT16 => (Class::Unsigned, 2),
            UNSIGNED_INT32 => (Class::Unsigned, 4),
            HALF_FLOAT => (Class::Float, 2),
            FLOAT => (Class::Float, 4),
            _ => return None,
        };
        let channel = |(position, &lane): (usize, &usize)| {
            let path = format!("the {} channel", ["red", "green", "blue", "alpha"].get(lane)?);
            Some(Member { offset: position * size, scalar: Scalar { class, size }, path })
        };
        Some(Self {
            size: format.pixel_size()?,
            members: format.channels()?.iter().enumerate().filter_map(channel).collect(),
            is_declared: true,
            is_normalized: matches!(format.channel_type, SNORM_INT8 | SNORM_INT16 | UNORM_INT8 | UNORM_INT16),
        })
    }
}

pub fn has_pointers(layout: &Layout) -> bool {
    match &layout.shape {
        Shape::Array { element, .. } => has_pointers(element),
        Shape::Record { fields, .. } => fields.iter().any(|field| has_pointers(&field.layout)),
        shape => matches!(shape, Shape::Pointer(_)),
    }
}

/// `None` if the layout does not tell what the bytes are.
fn add_members(layout: &Layout, offset: usize, path: &str, members: &mut Vec<Member>) -> Option<()> {
    let class = match &layout.shape {
        Shape::Bool | Shape::Integer { signed: false } => Class::Unsigned,
        Shape::Integer { signed: true } => Class::Signed,
        Shape::Float => Class::Float,
        Shape::Pointer(_) => return Some(()),
        Shape::Opaque => return None,
        Shape::Vector { element, lanes: count } | Shape::Array { element, length: count } => {
            return (0..*count as usize).try_for_each(|index| {
                let path = match layout.shape {
                    Shape::Vector { lanes: ..=4, .. } => format!("{path}.{}", ["x", "y", "z", "w"][index]),
                    Shape::Vector { .. } => format!("{path}.s{index:x}"),
                    _ => format!("{path}[{index}]"),
                };
                add_members(element, offset + index * element.size as usize, &path, members)
            });
        }
        Shape::Record { fields, is_union, .. } => {
            // Nothing tells which member of a union is in use, and the largest covers the others.
            let largest = fields.iter().rev().max_by_key(|field| field.layout.unpadded_size());
            let shown = if *is_union { largest.map(std::slice::from_ref).unwrap_or_default() } else { fields };
            return shown.iter().try_for_each(|field| {
                let path = if field.name.is_empty() { path.into() } else { format!("{path}.{}", field.name) };
                (field.offset + field.layout.size <= layout.size).then_some(())?;
                add_members(&field.layout, offset + field.offset as usize, &path, members)
            });
        }
    };
    members.push(Member { offset, scalar: Scalar::new(class, layout.size)?, path: path.into() });
    (members.len() <= MAX_MEMBERS).then_some(())
}
