//! The kinds of finding, and the groups that `--checks` selects.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    NullDereference,
    HostPointer,
    Misaligned,
    AccessMode,
    ImageBounds,
    ImageMismatch,
    DataRace,
    AsyncCopy,
    Uninitialized,
    DivisionByZero,
    UndefinedArithmetic,
    ImageFormat,
    HostOverflow,
    HostUseAfterFree,
    InvalidHandle,
    Mapping,
    MissingSync,
    LayoutMismatch,
    ArgumentMismatch,
    ApiError,
    BuildError,
    Leak,
    Portability,
    BarrierDivergence,
    Assertion,
    Hang,
    HostCrash,
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Memory,
    Races,
    Uninit,
    Arithmetic,
    Host,
}

impl Kind {
    /// The group that switches this kind on, or `None` when it is always on.
    pub fn group(self) -> Option<Group> {
        use Kind::*;
        match self {
            OutOfBounds | UseAfterFree | NullDereference | HostPointer | Misaligned | AccessMode | ImageBounds
            | ImageMismatch => Some(Group::Memory),
            DataRace | AsyncCopy => Some(Group::Races),
            Uninitialized => Some(Group::Uninit),
            DivisionByZero | UndefinedArithmetic => Some(Group::Arithmetic),
            ImageFormat | HostOverflow | HostUseAfterFree | InvalidHandle | Mapping | MissingSync | LayoutMismatch
            | ArgumentMismatch | ApiError | BuildError | Leak | Portability => Some(Group::Host),
            BarrierDivergence | Assertion | Hang | HostCrash | Unsupported => None,
        }
    }

    pub fn severity(self) -> Severity {
        use Kind::*;
        match self {
            UndefinedArithmetic | ApiError | BuildError | Leak | Portability => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

/// A set of check groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks(u8);

impl Checks {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(0b1_1111);

    pub fn with(self, group: Group) -> Self {
        Self(self.0 | 1 << group as u8)
    }

    pub fn has(self, group: Group) -> bool {
        self.0 & 1 << group as u8 != 0
    }

    pub fn reports(self, kind: Kind) -> bool {
        kind.group().is_none_or(|group| self.has(group))
    }
}
