//! Device memory, and the host memory that commands use.
//!
//! Like ASan's allocator, memory reports the errors that its own state reveals: a write to a [`redzone`], a host access
//! that an allocation [denies](host_access), and the end of [`borrowed`] memory. All other checks are in `checks`.

pub(crate) mod borrowed;
mod coherence;
mod footprint;
mod history;
pub(crate) mod host;
pub(crate) mod host_access;
pub(crate) mod host_type;
mod mapped_part;
mod mapping;
pub(crate) mod redzone;
pub(crate) mod registry;
mod reservation;
mod snapshot;
mod span;
mod storage;
mod writers;

use clsan_engine::SharedBytes;
pub(crate) use footprint::{ByteSet, Footprint};
pub(crate) use history::{Conflict, History};
pub use host::{classify_pointer, is_accessible};
pub use mapping::MapAccess;
pub(crate) use mapping::{Mapping, Mappings};
pub use reservation::{explain_out_of_memory, reported_max_allocation, reported_size};
pub(crate) use snapshot::{Snapshot, note_command_write};
pub use span::Span;
pub(crate) use storage::{OpenStorage, Storage};
pub(crate) use writers::BeforeCommand;

/// What kernels may do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permissions {
    pub read: bool,
    pub write: bool,
}

impl Permissions {
    pub const ALL: Self = Self { read: true, write: true };
}

/// Splits `bytes` into chunks of at most `size`, each with its offset.
pub(crate) fn chunks(bytes: SharedBytes, size: usize) -> impl Iterator<Item = (usize, SharedBytes)> {
    (0..bytes.len()).step_by(size).map(move |start| (start, bytes.slice(start..bytes.len().min(start + size))))
}
