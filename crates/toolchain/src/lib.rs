//! Finds the installed clang and the LLVM shared library. The two need not be of one version.

#![forbid(unsafe_code)]

pub mod cache;
mod search;
mod tool;

use std::path::PathBuf;

pub use clsan_os::installation::install_clang_command as install_command;
use search::Directories;
pub use tool::Missing;
use tool::Tool;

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
    let request = std::env::var_os(tool.variable()).filter(|request| !request.is_empty());
    search::find(tool, request.as_deref(), &Directories::of_this_machine(tool))
}
