//! The parts of heap tracking, page guards and stack walks that are the same on every system. Each module takes its
//! primitives from the module of `sys::host` that it imports.

pub mod allocator;
pub mod crash;
pub mod guard;
pub mod heap;
pub mod opened_files;
pub mod own_work;
pub mod pages;
pub mod python_buffer;
pub mod reachability;
pub mod shared_memory;
pub mod stack;
#[cfg(driver)]
pub(crate) mod thread_info;
pub mod tool_output;
pub mod watch;
