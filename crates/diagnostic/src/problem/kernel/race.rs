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
    /// The earlier and the later access's work-item, and their places.
    pub items: [WorkItemId; 2],
    pub places: [Location; 2],
    /// In ESIMD, the earlier access's lane, if it had just one.
    pub earlier_lane: Option<u32>,
    /// A barrier between the accesses that does not fence this memory.
    pub barrier: Option<Location>,
    /// What is wrong with the atomics, fences and barriers that seem meant to order the two.
    pub causes: Vec<(OrderFlaw, Location)>,
    /// The changes that together remove all the races of this finding. Empty if there are none that can be named.
    pub repairs: Vec<RaceRepair<Location>>,
    pub rounds: Option<Rounds<Location>>,
    /// The memory of each race with another write that has the same repair.
    pub other_races: Vec<ObjectName>,
    /// Of the two accesses, as far as they are atomic.
    pub narrowest_scope: Option<MemoryScope>,
    pub same_value: bool,
    pub same_line: bool,
    pub same_sub_group: bool,
    /// Sub-groups run in lockstep, and that would order this memory.
    pub in_lockstep: bool,
    pub is_volatile: bool,
    /// One access loads a vector, of which no work-item uses the racing component.
    pub is_unused_lane: bool,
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

/// A change to a kernel that orders racing accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RaceRepair<Place> {
    /// Before a statement. The flags have a bit for each memory, as [`RaceDetails::fenced_memory`] numbers them.
    AddBarrier {
        before: Place,
        flags: u64,
    },
    WidenBarrier {
        barrier: Place,
        memory: usize,
    },
    /// The kernel works in place, on the launch's object with this index.
    SecondBuffer {
        object: usize,
    },
    /// The statement reads what other groups have written, so a second launch must start with it.
    Split {
        before: Place,
    },
    /// Each round of a loop reads what other groups have written in the last.
    LaunchEachRound {
        of: Place,
    },
}

impl<Place> RaceRepair<Place> {
    pub fn map<Other>(self, convert: impl FnOnce(Place) -> Other) -> RaceRepair<Other> {
        match self {
            Self::AddBarrier { before, flags } => RaceRepair::AddBarrier { before: convert(before), flags },
            Self::WidenBarrier { barrier, memory } => RaceRepair::WidenBarrier { barrier: convert(barrier), memory },
            Self::SecondBuffer { object } => RaceRepair::SecondBuffer { object },
            Self::Split { before } => RaceRepair::Split { before: convert(before) },
            Self::LaunchEachRound { of } => RaceRepair::LaunchEachRound { of: convert(of) },
        }
    }
}

/// In which rounds of a loop two racing accesses are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Rounds<Place> {
    /// The access that came first (0) or second (1) in clsan's schedule is one round ahead of the other.
    Next { of: Place, access: usize },
    /// The second is in a later round, behind a barrier that does not order it.
    Later { of: Place },
    /// No barrier stands between them in either direction.
    Any { of: Place },
}

impl<Place> Rounds<Place> {
    pub fn map<Other>(self, convert: impl FnOnce(Place) -> Other) -> Rounds<Other> {
        match self {
            Self::Next { of, access } => Rounds::Next { of: convert(of), access },
            Self::Later { of } => Rounds::Later { of: convert(of) },
            Self::Any { of } => Rounds::Any { of: convert(of) },
        }
    }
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
    /// The same for an atomic of OpenCL 1.x, which can have no order.
    NoFenceBefore,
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
