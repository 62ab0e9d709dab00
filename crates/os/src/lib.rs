//! What the runtime needs from the operating system. Everything here is for Linux with glibc on x86-64.

mod cpu;
pub mod files;
pub mod guard;
pub mod heap;
pub mod intervals;
pub mod modules;
mod next;
pub mod notice;
pub mod pages;
pub mod process;
pub mod signal;
pub mod stack;
pub mod syscall;
pub mod watchpoint;
