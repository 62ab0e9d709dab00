//! A compiled translation unit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Program binaries hold units in this form, so a new field needs a default and none may change its meaning.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// LLVM IR as clang printed it.
    pub(crate) llvm: String,
    /// The text of each source file, by the name that the debug information uses.
    pub(crate) files: BTreeMap<String, String>,
    /// The lines where clang saw a constant divided by zero. It leaves only a `poison` value behind.
    pub(crate) zero_divisions: Vec<u32>,
}
