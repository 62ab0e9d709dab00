//! IR to machine code through the installed LLVM, or to [`opencl_c`] C for a vendor's compiler.
//!
//! [`llvm`] prints LLVM IR as text, in a dialect that every version from 15 on reads. [`jit`] loads libLLVM at run
//! time and has it compile and link that text.

mod error;
mod jit;
mod llvm;
pub mod opencl_c;

use clsan_ir::abi::{Context, Hook};
use clsan_ir::{SourceFile, SourceLocs};
use clsan_passes::Executable;
pub use error::CodegenError;
pub use jit::contain_crash;

/// Runs one region for the work-items whose linear local ids are in `first..end`, which must not be empty.
pub type RegionFn = unsafe extern "C" fn(context: *mut Context, first: u64, end: u64);

/// What generated code calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Import {
    Hook(Hook),
    /// Takes and gives floats as they are, and integers as `u64`.
    Routine(std::sync::Arc<str>),
}

/// Loaded code. It is unloaded when this is dropped.
pub struct MachineCode {
    pub regions: Vec<RegionFn>,
    _loaded: jit::Loaded,
}

/// What scalar code needs to be run under a debugger.
pub struct Debugging<'a> {
    pub locs: &'a SourceLocs,
    pub path_of: &'a dyn Fn(&SourceFile) -> String,
    /// The address of a byte. When a hook has set it, the code clears it and traps.
    pub pause_flag: u64,
}

/// `resolve` gives the address of an import, which must be the same on every call.
pub fn compile(
    executable: &Executable,
    optimise: bool,
    debugging: Option<&Debugging>,
    resolve: impl Fn(&Import) -> Option<usize>,
) -> Result<MachineCode, CodegenError> {
    let module = llvm::module(executable, optimise, debugging);
    dump("ll", &module.text)?;
    let imports = module.imports.iter().map(|(name, import)| match resolve(import) {
        Some(address) => Ok((name.as_str(), address)),
        None => Err(CodegenError::Internal(format!("the routine `{name}` does not exist"))),
    });
    let imports = imports.collect::<Result<Vec<_>, _>>()?;
    let (loaded, addresses) = jit::load(module.key, module.text, optimise, &imports, &module.regions)?;
    // SAFETY: `llvm` gave each region this signature, and `loaded` keeps the code in memory.
    let regions =
        addresses.into_iter().map(|address| unsafe { std::mem::transmute::<usize, RegionFn>(address) }).collect();
    Ok(MachineCode { regions, _loaded: loaded })
}

/// Saves generated code in the directory that `CLSAN_DUMP` names, if it does.
pub fn dump(extension: &str, text: &str) -> Result<(), CodegenError> {
    let Some(directory) = std::env::var_os("CLSAN_DUMP") else { return Ok(()) };
    let path = std::path::Path::new(&directory).join(format!("{}.{extension}", clsan_toolchain::cache::Key::of(text)));
    std::fs::write(&path, text)
        .map_err(|error| CodegenError::Resource(format!("cannot write {}: {error}", path.display())))
}

/// How many work-items this processor's vectors can run side by side.
pub fn native_lanes() -> usize {
    #[cfg(target_arch = "x86_64")]
    for (lanes, is_there) in [(16, is_x86_feature_detected!("avx512bw")), (8, is_x86_feature_detected!("avx2"))] {
        if is_there {
            return lanes;
        }
    }
    1
}

/// Loads LLVM, or says what is missing.
pub fn ensure_llvm() -> Result<(), CodegenError> {
    jit::ensure_loaded()
}
