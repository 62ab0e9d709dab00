//! Builds programs and runs their kernels under the checks.
//!
//! A kernel has three tiers of code. *Baseline* and *optimised* code run one group after another and make all
//! findings. *Speculative* code runs on all cores and only notices that something may be wrong. It then
//! deoptimises: the launch is undone, and run again in a reporting tier. So findings depend neither on the tier nor
//! on the order of threads.
//!
//! The modules form layers, from the top:
//! - `program` compiles and links, and `launch` carries out the steps that `tiering` chooses.
//! - `checks` has the reporting tiers, `speculate` the speculative one, and `offload` runs on a vendor's device.
//! - `compare` has what `program` needs to compare a launch's results with those of such a device.
//! - `explain` turns the facts of a finding into a diagnostic.
//! - `exec` runs the groups of any tier under a `Monitor`, and `code` compiles for it.
//! - `api`, `image`, `memory`, `races`, `printf` and `math` know nothing of tiers.

mod api;
mod checks;
mod code;
mod compare;
mod debugger;
mod error;
mod exec;
mod explain;
pub mod image;
mod launch;
pub mod math;
mod memory;
mod offload;
pub mod printf;
mod program;
mod races;
mod speculate;
mod tiering;
mod trace;

pub use api::{AddressMap, Argument, End, HostMemory, Launch, Located, NdRange, Outcome, RunOptions, Sink, Touched};
pub use clsan_codegen::contain_crash as contain_compiler_crash;
pub use clsan_frontend::{BuildError, BuildStage, EXTENSIONS, Extensions, FEATURES, Target, spirv};
pub use clsan_ir::abi::{SUB_GROUP_SIZE, SUB_GROUP_SIZES};
pub use clsan_ir::{ImageAccess, KernelInfo, Parameter, ParameterKind, Space};
pub use clsan_passes::Tier;
pub use exec::interrupt;
pub use memory::{Allocation, Region, RegionKind, SharedBytes, Write};
pub use program::{
    BinaryError, BinaryKind, Comparison, Compiled, KernelUsage, LinkedKernel, Program, Unit, compile, decode_binary,
    encode_binary,
};
pub use tiering::TierOverrides;
