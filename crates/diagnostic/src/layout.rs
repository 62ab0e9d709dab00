//! How a type lies in memory, as debug information tells it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Location;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The type as the source spells it, such as `float4`, `size_t` or `Ray`.
    pub name: String,
    pub size: u64,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Bool,
    Integer {
        signed: bool,
    },
    Float,
    Pointer,
    /// `lanes` is 3 for a `float3`, which has the size of a `float4`.
    Vector {
        element: Arc<Layout>,
        lanes: u64,
    },
    Array {
        element: Arc<Layout>,
        length: u64,
    },
    /// A struct or union. `names` holds its tag and the typedef names that led to it.
    Record {
        names: Vec<String>,
        is_union: bool,
        fields: Vec<Field>,
        location: Option<Location>,
    },
    /// `void`, or a type that is only declared.
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    pub layout: Arc<Layout>,
    pub location: Option<Location>,
}
