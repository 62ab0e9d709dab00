//! Reads source lines, variables and struct layouts from host executables and libraries.
//!
//! `elf` and `pe` each implement `format::Format`, the first with `dwarf`, the second with `pdb` and `dwarf`. Debug
//! information is often partial, so every question may go unanswered and none fails.

mod declarations;
mod dwarf;
mod elf;
mod file;
mod format;
pub mod frame_filter;
mod module;
mod pdb;
mod pe;
mod records;
pub mod sources;
pub mod stacks;
#[cfg(test)]
mod tests;
mod typed_parts;

pub use module::{Module, Modules, exported_functions};
