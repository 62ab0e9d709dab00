//! Code that relies on a sub-group running in lockstep.

use serde::{Deserialize, Serialize};

use super::{MemoryObject, Part, WorkItemId};
use crate::Location;

/// The rest of two accesses that only lockstep orders.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelianceDetails {
    pub object: MemoryObject,
    pub part: Part,
    /// As in [`super::RaceDetails`].
    pub fenced_memory: usize,
    pub earlier_item: WorkItemId,
    pub earlier_place: Location,
    pub same_line: bool,
}
