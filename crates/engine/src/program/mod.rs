//! Programs: compiled units, linked into kernels and the variables that they share.

mod binary;
mod comparison;
mod kernel;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Once, OnceLock};

pub use binary::{BinaryError, BinaryKind, decode_binary, encode_binary};
use clsan_codegen::CodegenError;
use clsan_diagnostic::coverage::Probe;
use clsan_diagnostic::{ProgramSource, SourceText};
use clsan_frontend::{BuildError, BuildStage, Spirv, Target};
use clsan_ir::{Module, Space};
use clsan_vendor::VendorProgram;
pub use comparison::Comparison;
pub use kernel::{KernelUsage, LinkedKernel};
use parking_lot::Mutex;

use crate::code::on_compiler_thread;
use crate::compare::NotCompared;
use crate::memory::{ProgramVariables, Region};

/// One compiled translation unit. Cheap to clone.
#[derive(Clone)]
pub struct Unit(Arc<clsan_frontend::Unit>);

impl Unit {
    pub fn spirv(&self) -> Option<&Spirv> {
        self.0.spirv()
    }

    pub fn texts(&self) -> Vec<SourceText> {
        self.0.texts()
    }

    pub fn source(&self) -> Option<&ProgramSource> {
        self.0.source.as_ref()
    }

    pub fn is_edited(&self) -> bool {
        self.0.is_edited
    }

    pub fn with_source(mut self, source: ProgramSource, is_edited: bool) -> Self {
        let unit = Arc::make_mut(&mut self.0);
        unit.source = Some(source);
        unit.is_edited = is_edited;
        self
    }
}

impl From<Spirv> for Unit {
    fn from(module: Spirv) -> Self {
        Self(Arc::new(module.into()))
    }
}

pub struct Compiled {
    pub unit: Unit,
    pub log: String,
}

/// Runs [`clsan_frontend::compile`], and loads LLVM meanwhile.
pub fn compile(
    source: &[u8],
    options: &str,
    headers: &[(String, Vec<u8>)],
    target: &Target,
) -> Result<Compiled, Box<BuildError>> {
    static LOADING: Once = Once::new();
    let (unit, log) = std::thread::scope(|scope| {
        // If LLVM does not load here, linking loads it or reports why it cannot.
        LOADING.call_once(|| _ = std::thread::Builder::new().spawn_scoped(scope, clsan_codegen::ensure_llvm));
        clsan_frontend::compile(source, options, headers, target)
    })?;
    Ok(Compiled { unit: Unit(Arc::new(unit)), log })
}

fn build_error(error: CodegenError) -> Box<BuildError> {
    let stage = match error {
        CodegenError::Toolchain(_) => BuildStage::Toolchain,
        CodegenError::Unsupported(_) => BuildStage::Unsupported,
        CodegenError::Resource(_) => BuildStage::Resource,
        CodegenError::Internal(_) => BuildStage::Internal,
    };
    BuildError::new(stage, error.to_string())
}

/// What the kernels of one program share.
struct LinkedModule {
    module: Module,
    /// Names the program among those of all processes.
    id: u64,
    units: Vec<Unit>,
    variables: ProgramVariables,
    /// Whether the module's constructors have run.
    constructed: Mutex<bool>,
    /// What the compared device's compiler made of the same source.
    vendor_program: OnceLock<Result<VendorProgram, NotCompared>>,
}

impl LinkedModule {
    fn new(module: Module, units: Vec<Unit>, variables: ProgramVariables) -> Self {
        let id = RandomState::new().hash_one(std::process::id());
        Self { module, id, units, variables, constructed: Mutex::new(false), vendor_program: OnceLock::new() }
    }
}

pub struct Program {
    linked: Arc<LinkedModule>,
    kernels: Vec<Arc<LinkedKernel>>,
}

impl Program {
    pub fn link(units: &[Unit], target: &Target) -> Result<Self, Box<BuildError>> {
        Self::link_and(units, target, |_| ())
    }

    /// Also gives the program's id and its coverage probes, for [`LinkedKernel::take_reached_probes`].
    pub fn link_with_probes(units: &[Unit], target: &Target) -> Result<(Self, u64, Vec<Probe>), Box<BuildError>> {
        let mut probes = Vec::new();
        let program = Self::link_and(units, target, |module| probes = clsan_passes::coverage::add_probes(module))?;
        let id = program.linked.id;
        Ok((program, id, probes))
    }

    fn link_and(units: &[Unit], target: &Target, change: impl FnOnce(&mut Module)) -> Result<Self, Box<BuildError>> {
        clsan_codegen::ensure_llvm().map_err(build_error)?;
        let parts: Vec<_> = units.iter().map(|unit| &*unit.0).collect();
        let mut module = on_compiler_thread(|| clsan_frontend::link(&parts)).map_err(build_error)??;
        for kernel in &mut module.kernels {
            kernel.info.default_sub_groups = target.sub_groups();
        }
        change(&mut module);
        let variables = ProgramVariables::new(&module)
            .ok_or_else(|| BuildError::new(BuildStage::Resource, "the program's variables do not fit in memory"))?;
        let linked = Arc::new(LinkedModule::new(module, units.into(), variables));
        let entries = linked.module.kernels.iter();
        let kernels = entries.map(|entry| Arc::new(LinkedKernel::new(linked.clone(), entry.clone()))).collect();
        Ok(Self { linked, kernels })
    }

    pub fn kernels(&self) -> &[Arc<LinkedKernel>] {
        &self.kernels
    }

    /// The memory of a variable that the host may read and write.
    pub fn host_variable(&self, name: &str) -> Option<&Region> {
        let (_, variable) = self.linked.module.host_variables.iter().find(|(known, _)| known == name)?;
        self.linked.variables.get(*variable)
    }

    /// The memory of its global and constant variables. Those that share an allocation are in order.
    pub fn variables(&self) -> impl Iterator<Item = &Region> {
        self.linked.variables.iter().map(|(_, region)| region)
    }

    /// Bytes taken by program-scope variables in global memory.
    pub fn global_bytes(&self) -> u64 {
        let variables = self.linked.module.variables.iter();
        variables.filter(|variable| variable.space == Space::Global).map(|variable| variable.size).sum()
    }
}
