//! The OpenCL C front end: [`clang`] compiles the source to LLVM IR text, [`llvm`] parses that, and [`lower`]
//! translates it.

mod assembly;
mod clang;
mod extensions;
mod llvm;
mod lower;
mod target;

use std::collections::BTreeMap;

pub use clang::compile;
pub use extensions::{EXTENSIONS, Extensions, FEATURES};
pub use lower::link;
use serde::{Deserialize, Serialize};
pub use target::Target;

/// What clang made of one translation unit. Program binaries store these fields by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LlvmUnit {
    /// LLVM IR as clang printed it.
    pub llvm: String,
    /// The text of each source file, by the name that the debug information uses.
    pub files: BTreeMap<String, String>,
    /// The lines where clang saw a constant divided by zero. It leaves only a `poison` value behind.
    zero_divisions: Vec<u32>,
    /// The language of its `asm` statements, if it was compiled for a device that has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    assembly: Option<clsan_profile::Assembly>,
}
