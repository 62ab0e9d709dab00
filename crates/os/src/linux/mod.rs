//! Linux with glibc.

mod allocator;
pub mod child;
mod cpu;
pub mod debugger;
pub mod fs;
pub mod futex;
pub mod guard;
pub mod heap;
pub mod installation;
pub mod interpose;
pub mod library;
pub mod modules;
pub mod pages;
pub mod preload;
pub mod process;
pub mod processes;
mod real_function;
pub mod shared_memory;
pub mod signal;
pub mod stack;
pub mod subprocess;
mod thread;
pub mod watchpoint;
