//! A struct that the kernel and the host lay out differently.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Field, Layout, Location};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LayoutMismatch {
    pub kernel: String,
    /// The kernel's definition, if that is not on the line of the parameter.
    pub kernel_place: Option<Location>,
    pub argument: u32,
    pub kernel_type: Arc<Layout>,
    pub host_type: Layout,
    pub difference: Difference,
}

/// The first place where the kernel would read something other than what the host wrote.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Difference {
    /// The kernel's fields that lead to the records that differ, outermost first.
    pub path: Vec<String>,
    pub kernel: Layout,
    pub host: Layout,
    pub kind: DifferenceKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DifferenceKind {
    /// The field starts at another byte.
    Offset { kernel: Field, host: Field },
    /// The field starts at the same byte but has another size or kind.
    Type { kernel: Field, host: Field },
    /// The host has nothing that fits a field of the kernel's.
    Absent { kernel: Field },
    /// The fields agree and the sizes do not.
    Size,
}

/// How a struct's layout may explain another problem with the same kernel argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LayoutCause {
    /// A mismatch of the type of this name was reported.
    Mismatch(String),
    /// The host's type is unknown, but it `passed` a number of bytes that suits elements of `stride`, if any, better.
    Sizes { layout: Arc<Layout>, passed: u64, stride: Option<u64> },
}
