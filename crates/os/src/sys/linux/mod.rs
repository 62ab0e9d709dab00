//! Linux with glibc.

pub(crate) mod allocator;
pub mod child;
mod cpu;
pub mod debugger;
pub mod fs;
pub mod futex;
pub(crate) mod guard;
pub(crate) mod heap;
pub mod icd;
pub mod installation;
pub mod instruction;
pub mod interpose;
pub(crate) mod library;
pub mod math;
pub mod modules;
pub(crate) mod pages;
pub mod preload;
pub mod process;
pub mod processes;
mod real_function;
pub(crate) mod shared_memory;
pub mod signal;
mod step;
pub mod subprocess;
mod thread;
pub(crate) mod unwind;
pub mod watchpoint;
