//! Programs and their kernels.

use std::sync::Arc;

use clsan_ir::KernelInfo;
use clsan_report::{Draft, Location};

use crate::{Launch, Outcome};

/// The language extensions that kernels may use.
pub const EXTENSIONS: &[&str] = &["cl_khr_fp64"];
/// The optional OpenCL C 3.0 features that kernels may use.
pub const FEATURES: &[&str] = &["__opencl_c_fp64"];

/// One compiled translation unit. Cheap to clone.
#[derive(Clone)]
pub struct Unit;

pub struct Compiled {
    pub unit: Unit,
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildStage {
    Options,
    Compile,
    Link,
    /// clang or LLVM is missing.
    Toolchain,
}

#[derive(Debug)]
pub struct BuildError {
    pub stage: BuildStage,
    pub log: String,
    /// The first error, in one line.
    pub message: String,
    pub location: Option<Location>,
}

/// Compiles OpenCL C. `headers` holds include names with their text.
pub fn compile(_source: &[u8], _options: &str, _headers: &[(String, Vec<u8>)]) -> Result<Compiled, Box<BuildError>> {
    let message = "no compiler".to_owned();
    Err(Box::new(BuildError { stage: BuildStage::Toolchain, log: message.clone(), message, location: None }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryKind {
    Object,
    Library,
    Executable,
}

pub fn encode_binary(_kind: BinaryKind, _units: &[Unit]) -> Vec<u8> {
    Vec::new()
}

/// The error says what is wrong with the bytes.
pub fn decode_binary(_bytes: &[u8]) -> Result<(BinaryKind, Vec<Unit>), String> {
    Err("not a clsan binary".into())
}

pub struct Program {
    kernels: Vec<Arc<Kernel>>,
}

impl Program {
    pub fn link(_units: &[Unit]) -> Result<Self, Box<BuildError>> {
        Ok(Self { kernels: Vec::new() })
    }

    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }

    /// Bytes taken by program-scope variables in global memory.
    pub fn global_bytes(&self) -> u64 {
        0
    }
}

/// What a kernel needs and may do, known without running it.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// Bytes of `local` variables, without `local` arguments.
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// Bytes of `constant` variables, without `constant` arguments.
    pub constant_bytes: u64,
    /// For each parameter, whether the kernel has code that reads through it.
    pub reads: Vec<bool>,
    /// For each parameter, whether the kernel has code that writes through it.
    pub writes: Vec<bool>,
}

pub struct Kernel {
    info: KernelInfo,
    usage: Usage,
}

impl Kernel {
    pub fn info(&self) -> &KernelInfo {
        &self.info
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// Runs the launch to its end. Launches take turns, and nothing else may use their memory meanwhile.
    pub fn run(&self, _launch: &Launch) -> Outcome {
        Outcome { findings: Vec::<Draft>::new(), ..Outcome::default() }
    }
}
