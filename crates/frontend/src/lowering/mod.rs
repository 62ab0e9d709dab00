//! What the lowerings of OpenCL C and of SPIR-V share.

pub mod function;
pub mod layout;
mod narrow;
pub mod rows;
pub mod scopes;
pub mod symbols;
pub mod vector;

use clsan_ir::MemFlags;

/// How deep types, constants and debug information may nest. It bounds the recursion over them.
pub const MAX_DEPTH: usize = 200;
/// The size of the largest type. It also keeps sums of sizes from overflowing.
pub const MAX_TYPE_BYTES: u64 = 1 << 39;
/// How long the non-zero part of a variable's initialiser may be.
pub const MAX_INITIAL_BYTES: u64 = 1 << 30;

/// For copies of structs. Devices split those as they choose, so the kernel owes them no alignment.
pub const UNALIGNED: MemFlags = MemFlags::aligned(1);
