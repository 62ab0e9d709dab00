//! A compiled translation unit.

use std::collections::BTreeMap;

use clsan_ir::Module;
use serde::{Deserialize, Serialize};

use crate::{BuildError, BuildStage, Spirv};

/// Program binaries hold units in this form, so a new field needs a default and none may change its meaning.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// LLVM IR as clang printed it.
    pub(crate) llvm: String,
    /// The text of each source file, by the name that the debug information uses.
    pub(crate) files: BTreeMap<String, String>,
    /// The lines where clang saw a constant divided by zero. It leaves only a `poison` value behind.
    pub(crate) zero_divisions: Vec<u32>,
    /// A unit that has this has nothing else.
    pub(crate) spirv: Option<Spirv>,
}

impl From<Spirv> for Unit {
    fn from(module: Spirv) -> Self {
        Self { spirv: Some(module), ..Self::default() }
    }
}

pub fn link(units: &[&Unit]) -> Result<Module, Box<BuildError>> {
    let modules: Vec<&Spirv> = units.iter().filter_map(|unit| unit.spirv.as_ref()).collect();
    let mut module = match modules.len() {
        0 => crate::lower::link(units)?,
        all if all == units.len() => crate::spirv::link(&modules)?,
        _ => return Err(BuildError::new(BuildStage::Unsupported, "clsan cannot link SPIR-V with OpenCL C")),
    };
    module.locs.share();
    Ok(module)
}
