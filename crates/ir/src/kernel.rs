//! What a host program can know about a kernel.

use std::sync::Arc;

use clsan_diagnostic::{Layout, Location};

use crate::Space;
use crate::abi::SubGroups;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Value { size: u64 },
    Pointer(Space),
    Image { kind: ImageKind, depth: bool, access: ImageAccess },
    Sampler,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// As `clGetKernelArgInfo` spells it, such as `float4*`.
    pub type_name: String,
    pub kind: ParameterKind,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// The type of a value, or the type that a pointer points to.
    pub layout: Option<Arc<Layout>>,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct KernelInfo {
    /// For reports. A SYCL kernel's is demangled.
    pub name: String,
    /// What the host asks for it by.
    pub symbol: String,
    /// SYCL counts dimensions from the other end, and has its own words for things.
    pub is_sycl: bool,
    /// The code came through an optimiser, which copies structs as scalars, padding and all.
    pub is_optimised: bool,
    pub location: Location,
    pub parameters: Vec<Parameter>,
    /// As `CL_KERNEL_ATTRIBUTES` spells them.
    pub attributes: String,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_groups: Option<SubGroups>,
    /// Whether the group size must divide the global size.
    pub uniform_groups: bool,
}

impl KernelInfo {
    pub fn sub_groups(&self) -> SubGroups {
        self.required_sub_groups.unwrap_or_default()
    }
}
