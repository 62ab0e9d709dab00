//! Device memory, its shadow of uninitialised bits, and the undo log.

mod allocation;
mod arena;
mod device_copy;
mod host_writes;
mod region;
mod shared_bytes;
#[cfg(test)]
mod tests;
mod undo;
mod variables;
mod writes;

pub use allocation::{Allocation, POISONED};
pub use arena::Arena;
pub use region::{Region, RegionKind};
pub use shared_bytes::SharedBytes;
pub use undo::UndoLog;
pub use variables::ProgramVariables;
pub use writes::Write;

/// Blocks up to this size are cheaper to take from the heap than to map.
const MAPPING_THRESHOLD: usize = 64 << 10;
