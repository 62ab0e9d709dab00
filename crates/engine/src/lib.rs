//! Builds programs and runs their kernels under the checks.
//!
//! [`careful`] code runs one group after another and makes all findings. It starts unoptimised, asking about every
//! access, and becomes brisk when that pays. [`fast`] code runs on all cores and only notices that something may be
//! wrong; the launch is then undone and run carefully. So findings never depend on the tier or on the order of
//! threads. [`kernel`] chooses the tier, [`exec`] is what the tiers share, [`races`] knows the memory model, and
//! [`explain`] puts findings into words. [`device`] runs kernels on a vendor's device in place of the fast tier.

mod api;
mod checks;
mod code;
mod debugger;
mod error;
mod exec;
mod explain;
pub mod image;
mod kernel;
pub mod math;
mod memory;
mod offload;
pub mod printf;
mod program;
mod races;
mod speculate;

pub use api::{AddressMap, Argument, End, HostMemory, Launch, Located, NdRange, Outcome, RunOptions, Sink, Touched};
pub use clsan_codegen::contain_crash as contain_compiler_crash;
pub use clsan_frontend::{BuildError, BuildStage, EXTENSIONS, Extensions, FEATURES, spirv};
pub use clsan_ir::abi::{SUB_GROUP_SIZE, SUB_GROUP_SIZES};
pub use clsan_ir::{ImageAccess, KernelInfo, Parameter, ParameterKind, Space};
pub use clsan_passes::Tier;
pub use exec::interrupt;
pub use kernel::{LinkedKernel, TierOverrides, Usage};
pub use memory::{Allocation, Region, RegionKind, SharedBytes};
pub use program::{
    BinaryError, BinaryKind, Compiled, Program, Unit, compile, compile_for, decode_binary, encode_binary,
};
