//! Device memory, and the host memory that commands use.

mod budget;
mod footprint;
mod history;
pub(crate) mod host;
mod host_writes;
pub(crate) mod loan;
mod mapping;
mod mappings;
mod place;
pub(crate) mod registry;
mod span;
mod storage;
pub mod svm;

pub use budget::explain_no_room;
pub(crate) use footprint::{Bytes, Footprint};
pub use host::{describe_address, is_accessible};
pub(crate) use host_writes::HostWrites;
pub use mapping::MapAccess;
pub(crate) use mapping::Mapping;
pub(crate) use mappings::Mappings;
pub(crate) use place::HostBacking;
pub use place::TransferEnd;
pub use registry::{Purpose, Usm};
pub use span::Span;
pub(crate) use storage::{Opened, Storage};

/// What kernels may do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub read: bool,
    pub write: bool,
}

impl Rights {
    pub const ALL: Self = Self { read: true, write: true };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Access {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
        }
    }

    /// Whether the two need an order when they meet.
    pub fn clashes(self, other: Self) -> bool {
        self == Self::Write || other == Self::Write
    }

    /// What others may not do meanwhile.
    pub fn forbids(self) -> clsan_os::guard::Protection {
        match self {
            Self::Read => clsan_os::guard::Protection::Writes,
            Self::Write => clsan_os::guard::Protection::Everything,
        }
    }

    pub fn of(touch: &clsan_os::guard::GuardedAccess) -> Self {
        if touch.write { Self::Write } else { Self::Read }
    }
}
