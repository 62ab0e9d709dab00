//! OpenCL C and SPIR-V to clsan's IR.
//!
//! [`compile`] runs clang and keeps its unoptimised LLVM IR, as text, in a [`Unit`]. [`link`] reads that text and
//! lowers any number of units into one module. A [`Spirv`] module is a unit as it stands.

#![forbid(unsafe_code)]

pub mod builtins;
mod clang;
mod error;
mod language;
mod llvm;
mod lower;
pub mod spirv;
mod unit;

pub use clang::{Compiled, compile, compile_for};
pub use error::{BuildError, BuildStage, LowerError};
pub use language::{EXTENSIONS, Extensions, FEATURES};
pub use spirv::Spirv;
pub use unit::{Unit, link};
