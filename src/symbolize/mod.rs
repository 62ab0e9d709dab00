//! Reads source lines, variables and struct layouts from host executables and libraries.
//!
//! Debug information is often partial, so every question may go unanswered and none fails.

mod dwarf;
mod elf;
mod module;
mod records;
mod split;
mod types;
mod variables;

pub use elf::exported_functions;
pub use module::{Module, Modules};
