//! Finds the installed clang and the LLVM shared library. The two need not be of one version.

pub mod cache;
mod missing;
mod search;

use std::path::PathBuf;

pub use missing::{Missing, install_command};
use search::{Directories, Tool};

/// The oldest major version of clang and LLVM that clsan works with.
pub const OLDEST: u32 = 15;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clang {
    pub path: PathBuf,
    pub major: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Llvm {
    pub path: PathBuf,
    pub major: u32,
}

/// The newest clang, or the one that `CLSAN_CLANG` names by path, command or major version.
pub fn find_clang() -> Result<Clang, Missing> {
    find(Tool::Clang).map(|(major, path)| Clang { path, major })
}

/// The newest libLLVM, or the one that `CLSAN_LLVM` names by path or major version.
pub fn find_llvm() -> Result<Llvm, Missing> {
    find(Tool::Llvm).map(|(major, path)| Llvm { path, major })
}

/// The libclang that came with a clang.
pub fn find_libclang(clang: &Clang) -> Result<PathBuf, NoLibclang> {
    search::libclang_beside(&clang.path).ok_or_else(|| NoLibclang(clang.path.clone()))
}

#[derive(Debug, thiserror::Error)]
#[error("`clsan lint` needs libclang, and there is none beside {0}; run `{command}`", command = install_command())]
pub struct NoLibclang(PathBuf);

fn find(tool: Tool) -> Result<(u32, PathBuf), Missing> {
    let wish = std::env::var_os(tool.variable()).filter(|wish| !wish.is_empty());
    search::find(tool, wish.as_deref(), &Directories::of_this_machine(tool))
}
