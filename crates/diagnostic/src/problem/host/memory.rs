//! Errors that concern one allocation or one host object, and the kinds of memory.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CallStack, CommandInfo, MemoryRule, StaleWait};
use crate::{Detail, Kind, Site};

/// In every variant, `call` is the name of the API function that the finding is at, and `access` is a command's if
/// there is one, and otherwise the host's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryError {
    /// `host` is `None` if a watchpoint cannot tell. In host memory, the bytes are offsets in the transfer.
    EarlyUse {
        host: Option<Access>,
        command: CommandInfo,
        access: Access,
    },
    /// The host uses a region before waiting for its map command.
    EarlyUseOfMapping {
        host: Option<Access>,
        command: CommandInfo,
    },
    /// An early write that a snapshot revealed. The bytes are offsets in the transfer.
    ChangedAfterEnqueue {
        command: CommandInfo,
        access: Access,
    },
    /// Two conflicting commands, in the order of enqueueing. The bytes are offsets.
    Unordered([(CommandInfo, Access); 2]),
    /// The host accesses a redzone.
    Overrun {
        access: Access,
        detection: Detection,
    },
    /// The host accesses memory that it must not. `since` is the call that made it so.
    Denied {
        access: Access,
        denial: Denial,
        since: Option<CallStack>,
    },
    /// The bytes are offsets in the mapped region.
    WriteToReadMapping {
        mapped: CallStack,
        detection: Detection,
    },
    /// The bytes are the offsets that are mapped.
    AccessWhileMapped {
        command: CommandInfo,
        access: Access,
        mapped: CallStack,
        is_writable: bool,
    },
    /// Two writable mappings overlap.
    MappedTwice {
        call: String,
        first: CallStack,
    },
    /// A data pointer has too few bytes behind it.
    ShortPointer {
        call: String,
        shortfall: Shortfall,
    },
    /// So has the API parameter `name`.
    ShortParameter {
        name: String,
        needed: usize,
        available: usize,
    },
    /// The API parameter `name` is a string without a NUL.
    UnterminatedString {
        name: String,
        available: usize,
    },
    /// A data pointer is to memory that was freed or unmapped.
    DanglingPointer {
        call: String,
        freed: CallStack,
    },
    /// The API parameter `name` points to freed memory.
    DanglingParameter {
        name: String,
        freed: CallStack,
    },
    /// A command uses a `CL_MEM_USE_HOST_PTR` object whose memory was freed.
    FreedBacking {
        command: CommandInfo,
        freed: CallStack,
        is_realloc: bool,
        created: CallStack,
    },
    /// Borrowed memory is freed. `object` is where a `CL_MEM_USE_HOST_PTR` object borrowed it, if one did.
    FreedInUse {
        command: CommandInfo,
        is_realloc: bool,
        object: Option<CallStack>,
    },
    /// Borrowed memory is gone when a command runs. `is_other_call` if that was not enqueued by the borrowing call.
    Expired {
        command: Option<CommandInfo>,
        is_other_call: bool,
    },
    /// An SVM or USM block is freed, by a command if `is_enqueued`, with nothing to order that after `command`.
    BlockFreedInUse {
        command: CommandInfo,
        is_enqueued: bool,
    },
    /// A block is freed through a context that did not allocate it.
    FreeInOtherContext {
        call: String,
    },
    /// A block is freed again.
    DoubleFree {
        first: CallStack,
    },
    /// A block is freed through a pointer that is not its start.
    InteriorFree {
        call: String,
    },
    /// A block or a mapped region is passed to the C library's `free`.
    LibcFree,
    Rule(MemoryRule),
}

impl MemoryError {
    /// The wait that should have prevented the error.
    pub fn stale_wait(&self) -> Option<&StaleWait> {
        use MemoryError::*;
        match self {
            EarlyUse { command, .. }
            | ChangedAfterEnqueue { command, .. }
            | Unordered([(command, _), _])
            | FreedInUse { command, .. }
            | BlockFreedInUse { command, .. } => command.stale_wait.as_deref(),
            _ => None,
        }
    }

    pub(super) fn kind(&self, class: &MemoryClass) -> Kind {
        use MemoryError::*;
        match (self, class.allocation()) {
            (EarlyUse { .. } | EarlyUseOfMapping { .. } | ChangedAfterEnqueue { .. } | Unordered(_), _) => {
                Kind::MissingSync
            }
            (Overrun { .. }, kind) => kind.map_or(Kind::HostOverflow, AllocationKind::overrun_kind),
            (Denied { denial, .. }, _) => denial.kind(),
            (WriteToReadMapping { .. } | AccessWhileMapped { .. } | MappedTwice { .. }, _) => Kind::Mapping,
            (ShortPointer { .. } | ShortParameter { .. } | UnterminatedString { .. }, _) => Kind::HostOverflow,
            (DanglingPointer { .. }, Some(AllocationKind::Staging)) => Kind::Mapping,
            (DanglingPointer { .. }, Some(_)) | (BlockFreedInUse { .. } | DoubleFree { .. }, _) => Kind::UseAfterFree,
            (DanglingPointer { .. } | DanglingParameter { .. }, _) => Kind::HostUseAfterFree,
            (FreedBacking { .. } | FreedInUse { .. } | Expired { .. }, _) => Kind::HostUseAfterFree,
            (FreeInOtherContext { .. } | InteriorFree { .. } | LibcFree, _) => Kind::InvalidHandle,
            (Rule(rule), _) => rule.kind(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    /// Whether two such accesses to the same bytes need an order.
    pub fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write || other == Self::Write
    }
}

/// When an invalid access was noticed: as it faulted, or later, by a changed canary or snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Detection {
    Fault,
    AtRelease,
    AtExit,
}

/// Why the host must not access an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Denial {
    Unmapped,
    ObjectReleased,
    NotMapped,
    DeviceOnly,
    Freed,
}

impl Denial {
    pub fn kind(self) -> Kind {
        if self == Self::Freed { Kind::HostUseAfterFree } else { Kind::Mapping }
    }
}

/// The bytes that a transfer needs from a pointer, and those that the pointer has.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shortfall {
    pub needed: usize,
    pub available: usize,
    /// The part of `needed` that the origin skips.
    pub skipped: usize,
    /// Bytes in a row, rows in a slice, and slices.
    pub size: [usize; 3],
    pub pitch: [usize; 2],
    /// The size and format of a pixel, for an image.
    pub pixel: Option<(usize, String)>,
}

/// The memory that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryInfo {
    pub class: MemoryClass,
    pub bounds: Detail<Range<usize>>,
    /// Where it was created, allocated or declared.
    pub origin: Detail<Option<Site>>,
    /// The addresses concerned, unless the error says that they are offsets.
    pub bytes: Detail<Range<usize>>,
}

impl MemoryInfo {
    pub fn new(class: MemoryClass, bounds: Range<usize>, origin: Option<Site>) -> Self {
        Self { class, bytes: Detail(bounds.clone()), bounds: Detail(bounds), origin: Detail(origin) }
    }

    pub fn over(self, bytes: Range<usize>) -> Self {
        Self { bytes: Detail(bytes), ..self }
    }

    pub fn at(self, byte: usize) -> Self {
        self.over(byte..byte.saturating_add(1))
    }
}

/// Stack and static memory have the variable's name if debug information gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryClass {
    Device(AllocationKind),
    Heap,
    Stack(Option<String>),
    Static(Option<String>),
    ThreadLocal,
    Mapped,
}

impl MemoryClass {
    pub fn allocation(&self) -> Option<AllocationKind> {
        if let Self::Device(kind) = self { Some(*kind) } else { None }
    }
}

/// What the driver allocated memory for. The host must map `CoarseSvm` to use it. `Staging` is a mapped region's copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AllocationKind {
    Buffer,
    Image,
    CoarseSvm,
    FineSvm,
    Usm(UsmKind),
    Staging,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UsmKind {
    Host,
    Device,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlockFamily {
    Svm,
    Usm,
}

impl AllocationKind {
    /// `Some` for a block: memory that the program holds and frees by its address.
    pub fn family(self) -> Option<BlockFamily> {
        match self {
            Self::CoarseSvm | Self::FineSvm => Some(BlockFamily::Svm),
            Self::Usm(_) => Some(BlockFamily::Usm),
            Self::Buffer | Self::Image | Self::Staging => None,
        }
    }

    pub fn is_block(self) -> bool {
        self.family().is_some()
    }

    /// Whether the program is given its address.
    pub fn is_host_visible(self) -> bool {
        self.is_block() || self == Self::Staging
    }

    /// Whether the host may use it without mapping it.
    pub fn is_fine_grained(self) -> bool {
        matches!(self, Self::FineSvm | Self::Usm(UsmKind::Host | UsmKind::Shared))
    }

    /// The kind of the finding when the host runs past its end.
    pub fn overrun_kind(self) -> Kind {
        if self.is_block() { Kind::HostOverflow } else { Kind::Mapping }
    }
}
