//! Reads source lines, variables and struct layouts from host executables and libraries.
//!
//! Debug information is often partial, so every question may go unanswered and none fails.

mod dwarf;
mod elf;
pub mod frame_filter;
mod module;
mod records;
pub mod sources;
mod split;
pub mod stacks;
mod types;
mod variables;

pub use elf::exported_functions;
pub use module::{Module, Modules};
