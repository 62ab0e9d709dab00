//! Windows on x86-64.
//!
//! Nothing can be interposed by name here, so the driver is injected into each process ([`preload`]), and patches the
//! first instructions of the functions that it hooks ([`detour`]).

pub(crate) mod allocator;
pub mod child;
pub mod debugger;
mod detour;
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
pub(crate) mod shared_memory;
pub mod signal;
pub mod subprocess;
mod teb;
mod thread;
pub(crate) mod unwind;
pub mod watchpoint;
mod win32;
