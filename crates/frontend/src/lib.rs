//! Translates OpenCL C and SPIR-V to clsan's IR.
//!
//! [`compile`] runs clang and keeps its unoptimised LLVM IR, as text, in a [`Unit`]. A [`Spirv`] module is a unit as
//! it stands. [`link`] lowers any number of units into one IR module.
//!
//! An instruction that cannot be lowered does not fail the build. It becomes a trap that names it, and so matters
//! only to a kernel that reaches it.

#![forbid(unsafe_code)]

#[macro_use]
mod error;
pub mod builtins;
mod lowering;
mod opencl_c;
pub mod spirv;
mod unit;

pub use error::{BuildError, BuildStage, LowerError};
pub use opencl_c::{EXTENSIONS, Extensions, FEATURES, Target};
pub use spirv::Spirv;
pub use unit::{Unit, compile, link};
