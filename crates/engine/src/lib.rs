//! Builds programs and runs their kernels under the checks.

pub mod image;
mod launch;
mod memory;
pub mod printf;
mod program;

pub use clsan_ir::{ImageAccess, KernelInfo, Parameter, ParameterKind, Space};
pub use launch::{
    AddressMap, Argument, HostMemory, Launch, Located, Outcome, Range, Region, RegionKind, RunOptions, SUB_GROUP_SIZE,
};
pub use memory::Allocation;
pub use program::{
    BinaryKind, BuildError, BuildStage, Compiled, EXTENSIONS, FEATURES, Kernel, Program, Unit, Usage, compile,
    decode_binary, encode_binary,
};
