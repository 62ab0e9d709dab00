//! Everything that depends on the operating system or the processor.
//!
//! Each system has one directory, which provides the modules that are exported below. Each processor has one file in
//! [`arch`]. The other modules are portable.

pub mod arch;
mod block_table;
pub mod files;
pub mod intervals;
#[cfg(target_os = "linux")]
mod linux;
pub mod notice;
mod python;
mod sparse;
mod stack_depot;

#[cfg(target_os = "linux")]
pub use linux::{
    child, debugger, fs, futex, guard, heap, installation, interpose, library, modules, pages, preload, process,
    processes, shared_memory, signal, stack, subprocess, watchpoint,
};
