//! Errors with objects, launches and builds that no API call refuses.

use serde::{Deserialize, Serialize};

use super::{AllocationKind, BlockFamily, CallInfo, CallStack, CommandInfo};
use crate::problem::kernel::HostMemory;
use crate::{Detail, Kind, Location};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ObjectError {
    /// A kernel is launched with an argument that was released. `memory` is `None` for a sampler.
    ReleasedArgument {
        argument: ArgumentInfo,
        memory: Option<AllocationKind>,
        created: Option<CallStack>,
        released: Option<CallStack>,
    },
    /// A handle is passed to `call` as a data pointer.
    HandleAsPointer { call: String, kind: ObjectKind, created: CallStack },
    /// The address that `call` is to free was never a block.
    NotABlock { call: String, family: BlockFamily, pointer: Option<PointerClass> },
    /// `bytes` is the total of all leaks from one call stack. With `piles_up`, the program still holds them.
    Leak { leaked: Leaked, bytes: Detail<usize>, piles_up: bool },
    /// Each excess has the amount used and the portable limit.
    NonPortableLaunch { kernel: String, excesses: Vec<(Resource, u64, u64)> },
    /// A sub-buffer's origin is not a multiple of the portable alignment.
    NonPortableOrigin { origin: usize, alignment: usize },
    /// A thread waits for a user event, and no other can run.
    Deadlock { created: CallStack, other_threads: usize },
    /// A thread waits for SYCL commands while these host accessors are alive, and no other can run.
    WaitUnderAccessor { accessors: Vec<CallStack> },
    /// One thread replaces an argument that another has set, and then launches the kernel with.
    ArgumentRace { argument: ArgumentInfo, launched: CallStack },
    /// A command waits for one of another queue, which has not been flushed when the host waits.
    Unflushed { call: String, other: CommandInfo },
    /// `message` is the first of the compiler's `errors`. `call` is given if the finding is in the kernel's source.
    BuildFailed { kind: Kind, message: String, call: Option<CallInfo>, options: String, errors: usize },
    /// A real device failed, with this error, while it held the only copy of a buffer.
    DeviceLost(String),
}

impl ObjectError {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::ReleasedArgument { .. } => Kind::UseAfterFree,
            Self::HandleAsPointer { .. } => Kind::HostOverflow,
            Self::NotABlock { .. } => Kind::InvalidHandle,
            Self::Leak { .. } => Kind::Leak,
            Self::NonPortableLaunch { .. } | Self::NonPortableOrigin { .. } | Self::Unflushed { .. } => {
                Kind::Portability
            }
            Self::Deadlock { .. } | Self::WaitUnderAccessor { .. } => Kind::Hang,
            Self::ArgumentRace { .. } => Kind::MissingSync,
            Self::BuildFailed { kind, .. } => *kind,
            Self::DeviceLost(_) => Kind::Unsupported,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ObjectKind {
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
    Module,
    BuildLog,
    CommandList,
    EventPool,
    Fence,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArgumentInfo {
    pub kernel: String,
    pub index: u32,
    pub name: String,
    pub declared: Location,
}

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PointerClass {
    Svm,
    Usm,
    MappedRegion,
    Host(HostMemory),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Leaked {
    Object { kind: ObjectKind, call: String, references: u32 },
    Block(AllocationKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resource {
    GroupSize,
    GroupDepth,
    LocalBytes,
    ConstantBytes,
    ConstantArguments,
}
