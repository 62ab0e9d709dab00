//! Finds the installed clang and the LLVM shared library. The two need not be of one version.

#![forbid(unsafe_code)]

pub mod cache;
mod search;
mod tool;

use std::path::PathBuf;

pub use clsan_os::installation::install_command;
use tool::Tool;
pub use tool::{Installed, Missing};

/// The newest clang, or the one that `CLSAN_CLANG` names by path, command or major version.
pub fn find_clang() -> Result<Installed, Missing> {
    find(Tool::Clang)
}

/// The newest libLLVM, or the one that `CLSAN_LLVM` names by path or major version.
pub fn find_llvm() -> Result<Installed, Missing> {
    find(Tool::Llvm)
}

/// The libclang that came with a clang.
pub fn find_libclang(clang: &Installed) -> Result<PathBuf, NoLibclang> {
    search::libclang_beside(&clang.path).ok_or_else(|| NoLibclang(clang.path.clone()))
}

#[derive(Debug, thiserror::Error)]
#[error("`clsan lint` needs libclang, and there is none beside {0}; run `{command}`", command = install_command())]
pub struct NoLibclang(PathBuf);

fn find(tool: Tool) -> Result<Installed, Missing> {
    let request = std::env::var_os(tool.variable()).filter(|request| !request.is_empty());
    search::find(tool, request.as_deref(), &search::directories(tool))
}
