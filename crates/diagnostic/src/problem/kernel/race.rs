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
