//! The kinds of finding, and the groups that `--checks` selects.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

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
    AddressSpace,
    TypeMismatch,
    DataRace,
    AsyncCopy,
    Uninitialized,
    DivisionByZero,
    UndefinedArithmetic,
    FloatException,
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
    FormatMismatch,
    InternalError,
    DeviceDifference,
    CaptureByReference,
    CommaVector,
    HostCall,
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
    /// Not part of `all`.
    Floats,
}

impl Kind {
    #[rustfmt::skip]
    pub const ALL: [Self; 39] = {
        use Kind::*;
        [
            OutOfBounds, UseAfterFree, NullDereference, HostPointer, Misaligned, AccessMode, ImageBounds,
            ImageMismatch, AddressSpace, TypeMismatch, DataRace, AsyncCopy, Uninitialized, DivisionByZero,
            UndefinedArithmetic, FloatException, ImageFormat, HostOverflow, HostUseAfterFree, InvalidHandle, Mapping,
            MissingSync, LayoutMismatch, ArgumentMismatch, ApiError, BuildError, Leak, Portability, BarrierDivergence,
            Assertion, Hang, HostCrash, Unsupported, FormatMismatch, InternalError, DeviceDifference,
            CaptureByReference, CommaVector, HostCall,
        ]
    };

    /// The group that switches this kind on, or `None` when it is always on.
    pub fn group(self) -> Option<Group> {
        use Kind::*;
        match self {
            OutOfBounds | UseAfterFree | NullDereference | HostPointer | Misaligned | AccessMode | ImageBounds
            | ImageMismatch | AddressSpace | TypeMismatch => Some(Group::Memory),
            DataRace | AsyncCopy => Some(Group::Races),
            Uninitialized => Some(Group::Uninit),
            DivisionByZero | UndefinedArithmetic => Some(Group::Arithmetic),
            FloatException => Some(Group::Floats),
            ImageFormat | HostOverflow | HostUseAfterFree | InvalidHandle | Mapping | MissingSync | LayoutMismatch
            | ArgumentMismatch | ApiError | BuildError | Leak | Portability => Some(Group::Host),
            BarrierDivergence | Assertion | Hang | HostCrash | Unsupported | FormatMismatch | InternalError => None,
            DeviceDifference | CaptureByReference | CommaVector | HostCall => None,
        }
    }

    pub fn severity(self) -> Severity {
        use Kind::*;
        match self {
            TypeMismatch | UndefinedArithmetic | FloatException | ApiError | BuildError | Leak | Portability => {
                Severity::Warning
            }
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

    pub fn without(self, group: Group) -> Self {
        Self(self.0 & !(1 << group as u8))
    }

    pub fn has(self, group: Group) -> bool {
        self.0 & 1 << group as u8 != 0
    }

    pub fn has_all(self) -> bool {
        self.0 & Self::ALL.0 == Self::ALL.0
    }

    pub fn reports(self, kind: Kind) -> bool {
        // Under fast-math options, a NaN or an infinity is undefined arithmetic.
        kind.group().is_none_or(|group| self.has(group)) || kind == Kind::FloatException && self.has(Group::Arithmetic)
    }
}

impl Group {
    const NAMED: [(&str, Self); 6] = [
        ("memory", Self::Memory),
        ("races", Self::Races),
        ("uninit", Self::Uninit),
        ("arithmetic", Self::Arithmetic),
        ("host", Self::Host),
        ("floats", Self::Floats),
    ];
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum UnknownName {
    #[error(
        "`{name}` is not a kind of finding; {}`clsan explain` lists them",
        nearest.map(|kind| format!("did you mean `{kind}`? ")).unwrap_or_default()
    )]
    Kind { name: String, nearest: Option<Kind> },
    #[error("`{0}` is a kind of finding, and its group is `{1}`")]
    KindForGroup(String, Checks),
    #[error("`{0}` is not a group of checks; choose from {all}, all and none", all = Group::NAMED.map(|it| it.0).join(", "))]
    Group(String),
}

impl FromStr for Kind {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let name = text.trim().to_lowercase().replace(['_', ' '], "-");
        if let Some(kind) = Self::ALL.into_iter().find(|kind| kind.to_string() == name) {
            return Ok(kind);
        }
        // People recall a part of a name, such as `race`, more often than they mistype it.
        let similarity = |kind: &Self| (100.0 * strsim::sorensen_dice(&name, &kind.to_string())) as u32;
        let nearest = Self::ALL.into_iter().rev().max_by_key(similarity).filter(|kind| similarity(kind) >= 40);
        Err(UnknownName::Kind { name: text.into(), nearest })
    }
}

impl FromStr for Checks {
    type Err = UnknownName;

    /// Reads group names joined by commas.
    fn from_str(list: &str) -> Result<Self, UnknownName> {
        list.split(',').map(str::trim).try_fold(Self::NONE, |checks, name| {
            match Group::NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                Some(&(_, group)) => Ok(checks.with(group)),
                None if name.eq_ignore_ascii_case("all") => Ok(Self(checks.0 | Self::ALL.0)),
                None if name.eq_ignore_ascii_case("none") => Ok(checks),
                None => Err(match name.parse().ok().and_then(Kind::group) {
                    Some(group) => UnknownName::KindForGroup(name.into(), Self::NONE.with(group)),
                    None => UnknownName::Group(name.into()),
                }),
            }
        })
    }
}

impl Display for Checks {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let names: Vec<_> = Group::NAMED.iter().filter(|(_, group)| self.has(*group)).map(|(name, _)| *name).collect();
        f.write_str(&if names.is_empty() { "none".into() } else { names.join(",") })
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Display for Severity {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
