//! Linux with glibc. The modules are listed from the bottom up, and each imports only from earlier groups.

mod cpu;
pub mod fs;
pub mod futex;
pub mod installation;
pub mod library;
pub mod modules;
pub mod processes;
mod real_function;

mod allocator;
pub mod debugger;
pub mod pages;
pub mod preload;
pub mod shared_memory;
pub mod subprocess;
mod thread;

pub mod stack;

pub mod signal;

pub mod child;
pub mod guard;

pub mod heap;
pub mod process;

pub mod interpose;
pub mod watchpoint;
