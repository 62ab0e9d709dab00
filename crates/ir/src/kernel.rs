//! What a host program can know about a kernel.

use std::sync::Arc;

use clsan_diagnostic::{Layout, Location};

use crate::abi::SubGroups;
use crate::{Space, VariableId, named_enum};

named_enum! {
    /// Each has the name that follows `image` in OpenCL C's type.
    ImageKind {
        Image1d = "1d",
        Image1dBuffer = "1d_buffer",
        Image1dArray = "1d_array",
        Image2d = "2d",
        Image2dArray = "2d_array",
        Image3d = "3d",
    }
}

named_enum! {
    ImageAccess {
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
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

impl Parameter {
    /// A parameter of which nothing more is known.
    pub fn new(name: String, kind: ParameterKind) -> Self {
        let (type_name, is_const, is_restrict, is_volatile, layout, location) = Default::default();
        Self { name, type_name, kind, is_const, is_restrict, is_volatile, layout, location }
    }

    /// Reads `` `global float* values` ``.
    pub fn declaration(&self) -> String {
        let space = match self.kind {
            ParameterKind::Pointer(Space::Global) => "global ",
            ParameterKind::Pointer(Space::Constant) => "constant ",
            ParameterKind::Pointer(Space::Local) => "local ",
            _ => "",
        };
        format!("`{space}{} {}`", self.type_name, self.name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    /// For reports. A SYCL kernel's is demangled.
    pub name: String,
    /// The name that `clCreateKernel` takes.
    pub symbol: String,
    /// SYCL numbers dimensions in reverse, and reports use its vocabulary.
    pub is_sycl: bool,
    /// It is the body of an OpenMP `target` construct.
    pub is_target_region: bool,
    /// The code came through an optimiser, which copies structs as scalars, padding and all.
    pub is_optimised: bool,
    /// It was built with a fast-math option that promises that no value is a NaN or an infinity.
    pub assumes_finite: bool,
    pub location: Location,
    pub parameters: Vec<Parameter>,
    /// As `CL_KERNEL_ATTRIBUTES` spells them.
    pub attributes: String,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_groups: Option<SubGroups>,
    /// The device's, for a kernel that requires none.
    pub default_sub_groups: SubGroups,
    /// Whether the group size must divide the global size.
    pub uniform_groups: bool,
    /// The variable for what `slm_init` and `slm_allocator` reserve. Every ESIMD kernel has one, and no other kernel.
    pub shared_local_memory: Option<VariableId>,
}

impl KernelInfo {
    /// Whether its language orders local and global memory as one, unlike OpenCL C.
    pub fn has_one_memory_order(&self) -> bool {
        self.is_sycl || self.is_target_region
    }

    pub fn is_esimd(&self) -> bool {
        self.shared_local_memory.is_some()
    }

    pub fn sub_groups(&self) -> SubGroups {
        self.required_sub_groups.unwrap_or(self.default_sub_groups)
    }
}
