//! How a type lies in memory, as debug information tells it.

pub mod fields;
mod number;
mod scalar;

use std::sync::Arc;

pub use number::NumberType;
pub use scalar::Scalar;
use serde::{Deserialize, Serialize};

use crate::Location;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// The type as the source spells it, such as `float4`, `size_t` or `Ray`.
    pub name: String,
    pub size: u64,
    pub shape: Shape,
}

impl Layout {
    /// The array inside a `std::array`, or else the type itself.
    pub fn without_std_array(&self) -> &Self {
        match &self.shape {
            Shape::Record { fields, .. } if self.name.starts_with("array<") && fields.len() == 1 => &fields[0].layout,
            _ => self,
        }
    }

    pub fn unpadded_size(&self) -> u64 {
        match &self.shape {
            Shape::Vector { element, lanes: length } | Shape::Array { element, length } => {
                element.unpadded_size() * length
            }
            Shape::Record { fields, is_union: false, .. } => {
                fields.iter().map(|field| field.layout.unpadded_size()).sum()
            }
            _ => self.size,
        }
    }
}

/// A `float3` is a `Vector` of 3 lanes with the size of a `float4`. A `Record` is a struct or union, whose `names` are
/// its tag and the typedef names that led to it. `Opaque` is `void`, or a type that is only declared. A host's
/// `Pointer` tells which numbers it points to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    Bool,
    Integer { signed: bool },
    Float,
    Pointer(Option<NumberType>),
    Vector { element: Arc<Layout>, lanes: u64 },
    Array { element: Arc<Layout>, length: u64 },
    Record { names: Vec<String>, is_union: bool, fields: Vec<Field>, location: Option<Location> },
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    pub layout: Arc<Layout>,
    pub location: Option<Location>,
}
