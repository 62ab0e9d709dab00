//! Everything that depends on the operating system or the processor.
//!
//! Each system has one directory in `sys`, and each processor one file in [`arch`]. The other modules are portable.

#![cfg_attr(not(driver), allow(dead_code, unused_imports, reason = "the driver is their only user"))]

pub mod arch;
#[cfg(driver)]
mod block_table;
pub mod code_page;
pub mod files;
pub mod intervals;
pub mod library;
pub mod listing;
pub mod llvm;
#[cfg(driver)]
pub mod notice;
pub mod path;
#[cfg(driver)]
mod python;
pub mod shell;
#[cfg(driver)]
mod sparse;
#[cfg(driver)]
mod stack_depot;
mod sys;

#[cfg(driver)]
pub use sys::common::{guard, heap, opened_files, pages, python_buffer, reachability, shared_memory, stack};
#[cfg(driver)]
pub use sys::host::{child, futex, icd, instruction, interpose, math, modules, preload, processes, watchpoint};
pub use sys::host::{debugger, fs, installation, process, signal, subprocess};
