//! Mistakes that a kernel makes while it runs.

mod access;
mod esimd;
mod image;
mod lockstep;
mod memory;
mod printf;
mod race;
mod values;
mod writers;

use std::time::Duration;

pub use access::*;
pub use esimd::*;
pub use image::*;
pub use lockstep::*;
pub use memory::*;
pub use printf::*;
pub use race::*;
use serde::{Deserialize, Serialize};
pub use values::*;
pub use writers::*;

use crate::{Detail, Extent, Kind, Location, Stack, VariableValue};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum KernelProblem {
    /// An access of `size` bytes that its object does not allow.
    Access { operation: Operation, size: u64, violation: Violation, object: Detail<MemoryObject> },
    /// The operations are the earlier and the later one. Without `is_used`, one is a read whose value is never used.
    Race {
        name: ObjectName,
        operations: [Operation; 2],
        same_group: bool,
        is_used: bool,
        details: Detail<Box<RaceDetails>>,
    },
    /// Two accesses, the earlier and the later, that would race if their sub-group did not run in lockstep.
    ReliesOnLockstep { name: ObjectName, operations: [Operation; 2], details: Detail<Box<RelianceDetails>> },
    /// A read of a pixel that the work-item or its group has written: through the argument `written_as`, or else
    /// without an image fence since.
    StalePixel {
        name: ObjectName,
        written_as: Option<ObjectName>,
        is_own: Detail<bool>,
        write: Detail<Location>,
        object: Detail<MemoryObject>,
    },
    /// An uninitialised value was used.
    Uninit(UninitOrigin, ValueUse),
    /// A value was used that the host has since changed in its own copy of mapped data.
    Stale(ObjectName, Detail<MemoryObject>, Detail<UninitRead>),
    /// `used_at` is where the result was used, if that is on another line.
    Arithmetic { fault: ArithmeticFault, used_at: Detail<Option<Location>> },
    /// An image access whose result is undefined.
    Image { name: String, fault: ImageFault, sampler: Detail<Option<SamplerFlags>>, object: Detail<MemoryObject> },
    /// A conversion that is malformed or does not fit its argument.
    Printf { conversion: String, fault: FormatFault },
    /// With the number of bytes that breaks the rule.
    BrokenBlockRule(BlockRule, Detail<i64>),

    /// `fills` is true if the copy writes the object, and false if it reads it.
    AccessDuringCopy {
        operation: Operation,
        name: ObjectName,
        fills: bool,
        copy: Detail<Location>,
        object: Detail<MemoryObject>,
    },
    /// The kernel ends while an asynchronous copy still writes the object.
    CopyNeverAwaited { name: ObjectName, object: Detail<MemoryObject> },
    /// The work-items of a group disagree on an argument of an asynchronous copy, or of its wait.
    DifferingCopyArgument(CopyArgument),
    /// A wait for an event that no copy returned.
    UnknownEvent,
    /// A strided copy has a stride of 0.
    ZeroStride,

    /// `others` counts the work-items that are where the example is: at another sync point, or else finished.
    Divergence { sync: SyncKind, scope: Scope, arrived: usize, size: usize, others: Detail<(usize, Option<Location>)> },
    /// The work-items have come to one sync point in different iterations of a loop.
    DifferingIterations { sync: SyncKind, scope: Scope },
    /// The work-items pass different fence flags to a barrier.
    DifferingBarrierFlags,
    /// The work-items pass different memory scopes to a barrier.
    DifferingBarrierScopes,
    /// A wait for a named barrier that lacks signals. Without an `id` it is the split barrier.
    UnsignalledBarrier { id: Option<u64>, producers: Signals, consumers: Signals },
    /// The sources are those of the example and of the first work-item.
    DifferingBroadcastSource { scope: Scope, sources: Detail<[u64; 2]> },

    /// A loop repeats without changing its state.
    Spin { reads_shared_memory: bool },
    /// A group passes its barriers again and again without changing memory.
    Livelock { waits_for_memory: Detail<bool> },
    /// One work-item had so many accesses dropped that the launch was stopped.
    EndlessBadAccesses { dropped: Detail<u64> },
    /// Without a `timeout`, the user interrupted it.
    Halted { kernel: String, timeout: Option<Duration>, groups_done: Detail<u64> },
    /// With the front end's name for the trap.
    Trap(String),
    /// With the front end's name for the construct.
    Unsupported(String),
    /// A bad access of more than `limit` bytes cannot be redirected to scratch memory.
    BadAccessTooLarge { limit: u64 },
    /// clsan supports only images that are kernel arguments.
    ImageNotAnArgument,
}

impl KernelProblem {
    /// Whether it is a warning, though its kind is that of an error.
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Race { is_used: false, .. } | Self::ReliesOnLockstep { .. })
    }

    /// The memory that the problem is about.
    pub fn object(&self) -> Option<&MemoryObject> {
        match self {
            Self::Access { object, .. }
            | Self::Stale(_, object, _)
            | Self::Image { object, .. }
            | Self::StalePixel { object, .. }
            | Self::AccessDuringCopy { object, .. }
            | Self::CopyNeverAwaited { object, .. }
            | Self::Uninit(UninitOrigin::Variable(_, object) | UninitOrigin::Memory(_, object, _), _) => Some(object),
            Self::Race { details, .. } => Some(&details.object),
            Self::ReliesOnLockstep { details, .. } => Some(&details.object),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CopyArgument {
    Destination,
    Source,
    Count,
    Stride,
    Event,
    EventList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SyncKind {
    Barrier,
    Collective,
    AsyncCopy,
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scope {
    Group,
    SubGroup,
}

/// The launch in which a problem arose, and the work-items that had it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Execution {
    pub kernel: String,
    pub launch: Stack,
    pub range: LaunchRange,
    /// The first is the example that the problem's facts describe.
    pub first: WorkItemId,
    pub last: WorkItemId,
    pub count: u64,
    pub is_esimd: bool,
    /// The size of the sub-groups, if they have run in lockstep.
    pub lockstep_width: Option<usize>,
    /// The example's lanes, from the first that is wrong.
    pub lanes: Option<Lanes>,
    /// The bounding boxes of their global ids, and of the bad accesses: bytes of an object, or pixels of an image.
    pub work_items: Option<Extent>,
    pub accesses: Option<Extent>,
    /// Other lines where the same problem shows.
    pub other_places: Vec<Location>,
    /// The calls that lead to the faulting line, innermost first.
    pub callers: Vec<Location>,
    /// The launch was stopped because one work-item did this without end.
    pub is_endless: bool,
    /// The variables behind the example, and behind the other access of a race.
    pub values: Vec<VariableValue>,
    pub other_values: Option<(WorkItemId, Vec<VariableValue>)>,
}

/// An ND-range, in OpenCL's order of dimensions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchRange {
    pub dimensions: usize,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub items: u64,
    pub groups: u64,
    /// The kernel was compiled from SYCL, whose last dimension is OpenCL's first.
    pub is_sycl: bool,
    /// The kernel is an OpenMP `target` region, whose groups are teams of threads.
    pub is_target_region: bool,
}

impl LaunchRange {
    /// One value for each dimension, in the order of the kernel's source.
    pub fn in_source_order<T: Copy>(&self, values: &[T]) -> Vec<T> {
        let values = values[..self.dimensions].iter().copied();
        if self.is_sycl { values.rev().collect() } else { values.collect() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkItemId {
    pub global: [u64; 3],
    pub group: [u64; 3],
    /// The linear local id. `None` stands for an asynchronous copy, which has the global id of the group's first item.
    pub local: Option<u32>,
}

/// A problem of a launch as a whole, and of no work-item.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LaunchProblem {
    /// clsan or the device cannot run the kernel.
    Unsupported { kernel: String, reason: String },
    /// The system has too little memory, or too few threads.
    OutOfResources { kernel: String, reason: String },
    /// `kind` is that of the check that failed, and `group` the linear id of the first group that failed it.
    OnDevice { kind: Kind, group: Detail<u32> },
    /// An atomic has an order or a scope that its function does not take.
    InvalidAtomic(InvalidAtomic),
    /// One image is the argument of both these parameters, and the first is `read_only`.
    ImageReadAndWritten { kernel: String, read: String, written: String },
}
