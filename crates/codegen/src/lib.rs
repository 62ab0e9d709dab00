//! The back ends. Both only print: every check is already in the IR that [`clsan_passes`] gives them.
//!
//! `llvm` prints LLVM IR as text, in a dialect that every version from 15 on reads, and `jit` has libLLVM compile and
//! link it. [`opencl_c`] prints OpenCL C 1.2 for a vendor's compiler.

mod error;
mod jit;
mod llvm;
pub mod opencl_c;

use clsan_ir::abi::Context;
use clsan_passes::{Executable, Tier};
pub use error::CodegenError;
pub use jit::{contain_crash, ensure_llvm};
pub use llvm::{Debugging, Import, Storage};

/// Runs one region for the work-items whose linear local ids are in `first..end`, which must not be empty.
pub type RegionFn = unsafe extern "C" fn(context: *mut Context, first: u64, end: u64);

/// Loaded code. It is unloaded when this is dropped.
pub struct MachineCode {
    pub regions: Vec<RegionFn>,
    _loaded: jit::Loaded,
}

/// `resolve` returns the address of an import, which must be the same on every call for one tier.
pub fn compile(
    executable: &Executable,
    tier: Tier,
    debugging: Option<&Debugging>,
    resolve: impl Fn(&Import) -> Option<usize>,
) -> Result<MachineCode, CodegenError> {
    let module = llvm::module(executable, tier, debugging);
    dump("ll", &module.text)?;
    let imports = module.imports.iter().map(|(name, import)| match resolve(import) {
        Some(address) => Ok((name.as_str(), address)),
        None => Err(CodegenError::Internal(format!("the routine `{name}` does not exist"))),
    });
    let imports = imports.collect::<Result<Vec<_>, _>>()?;
    let (loaded, addresses) = jit::load(module.key, module.text, tier.is_optimised(), &imports, &module.regions)?;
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
