//! Translation units, and the two steps of a build.

use clsan_diagnostic::{ProgramSource, SourceText};
use clsan_ir::Module;
use serde::{Deserialize, Serialize};

use crate::opencl_c::{self, LlvmUnit};
use crate::{BuildError, BuildStage, Spirv, Target};

/// Program binaries hold units in this form, so a new field needs a default and none may change its meaning.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// Empty in a SPIR-V unit.
    #[serde(flatten)]
    opencl_c: LlvmUnit,
    spirv: Option<Spirv>,
    /// The OpenCL C as the program gave it.
    pub source: Option<ProgramSource>,
    /// Whether the user's edit of `source` was compiled in its place.
    #[serde(default)]
    pub is_edited: bool,
}

impl Unit {
    pub fn spirv(&self) -> Option<&Spirv> {
        self.spirv.as_ref()
    }

    /// Whether its OpenCL C calls an overloaded builtin of this name.
    pub fn calls(&self, builtin: &str) -> bool {
        self.opencl_c.llvm.contains(&format!("@_Z{}{builtin}", builtin.len()))
    }

    /// The texts that its locations refer to.
    pub fn texts(&self) -> Vec<SourceText> {
        self.opencl_c.files.iter().map(|(name, text)| SourceText::new(name.clone(), text.clone())).collect()
    }
}

impl From<Spirv> for Unit {
    fn from(module: Spirv) -> Self {
        Self { spirv: Some(module), ..Self::default() }
    }
}

/// Compiles OpenCL C for a device, and returns the unit and the build log. `headers` holds
/// include names with their text.
pub fn compile(
    source: &[u8],
    options: &str,
    headers: &[(String, Vec<u8>)],
    target: &Target,
) -> Result<(Unit, String), Box<BuildError>> {
    let (opencl_c, log) = opencl_c::compile(source, options, headers, target)?;
    Ok((Unit { opencl_c, ..Unit::default() }, log))
}

pub fn link(units: &[&Unit]) -> Result<Module, Box<BuildError>> {
    let modules: Vec<&Spirv> = units.iter().filter_map(|unit| unit.spirv.as_ref()).collect();
    let mut module = match modules.len() {
        0 => opencl_c::link(&units.iter().map(|unit| &unit.opencl_c).collect::<Vec<_>>())?,
        all if all == units.len() => crate::spirv::link(&modules)?,
        _ => return Err(BuildError::new(BuildStage::Unsupported, "clsan cannot link SPIR-V with OpenCL C")),
    };
    module.locs.share();
    Ok(module)
}
