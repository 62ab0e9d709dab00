//! Data races.

use serde::{Deserialize, Serialize};

use super::{MemoryObject, ObjectName, Part, WorkItemId};
use crate::Location;

/// The rest of a race, with what is needed to choose its repair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RaceDetails {
    pub object: MemoryObject,
    pub part: Part,
    /// Another argument that is the same memory.
    pub alias: Option<ObjectName>,
    /// Local, global or image memory, as 0, 1 or 2.
    pub fenced_memory: usize,
    /// The earlier and the later access's work-item.
    pub items: [WorkItemId; 2],
    pub earlier_place: Location,
    /// In ESIMD, the earlier access's lane, if it had just one.
    pub earlier_lane: Option<u32>,
    /// A barrier between the accesses that does not fence this memory.
    pub barrier: Option<Location>,
    /// What is wrong with the atomics, fences and barriers that seem meant to order the two.
    pub causes: Vec<(OrderFlaw, Location)>,
    /// Of the two accesses, as far as they are atomic.
    pub narrowest_scope: Option<MemoryScope>,
    pub same_value: bool,
    pub same_line: bool,
    pub same_sub_group: bool,
    pub is_volatile: bool,
    /// Whether any race with this cause was between a read and a write, between two writes, or between two groups.
    pub with_read: bool,
    pub between_writes: bool,
    pub between_groups: bool,
    /// What the kernel uses anywhere.
    pub has_fence: bool,
    pub has_group_barrier: bool,
    pub has_sub_group_barrier: bool,
    /// Whether its first atomic on global memory, if any, is one of OpenCL 1.x.
    pub global_atomic_is_opencl1: Option<bool>,
}

/// The work-items among which an atomic, a fence or a barrier has its effect. Wider scopes are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MemoryScope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SyncOperation {
    Atomic,
    Fence,
    Barrier,
}

/// Why an operation does not order two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OrderFlaw {
    /// An atomic write has no release order, and no release fence before it.
    DoesNotRelease,
    /// An atomic read has no acquire order, and no acquire fence after it.
    DoesNotAcquire,
    /// The same for a compare-exchange that has failed.
    FailsWithoutAcquiring,
    /// Its scope does not hold the other work-item.
    NarrowScope { operation: SyncOperation, scope: MemoryScope, needed: MemoryScope },
    /// Its flags do not name this memory, which is numbered as [`RaceDetails::fenced_memory`] is.
    MissingFlag { operation: SyncOperation, memory: usize },
    /// The atomic is in local memory and the accesses are not, or the reverse.
    OtherMemory,
    /// A third work-item has stored to the atomic between the release and the acquire.
    EndsReleaseSequence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InvalidAtomic {
    LoadReleases,
    StoreAcquires,
    /// The order on failure of a compare-exchange.
    FailureReleases,
    NotAnOrder,
    WorkItemScope,
}
