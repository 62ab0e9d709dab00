//! The commands that have written or discarded parts of memory that a kernel finds uninitialised.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::problem::host::CallInfo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierWrite {
    pub call: CallInfo,
    pub effect: WriteEffect,
    /// From the start of the object.
    pub bytes: Range<u64>,
    /// False if it has left gaps among those.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WriteEffect {
    /// The global size is in the order of the kernel's source.
    Launch { kernel: String, global: Vec<u64> },
    /// A write, a copy or a fill.
    Transfer,
    /// A copy from memory that was not all written.
    CopyOfUnwritten,
    /// The host has written through the mapping that the call made.
    Mapping,
    /// A migration with `CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED`.
    Migration,
    /// A mapping with `CL_MAP_WRITE_INVALIDATE_REGION`.
    Invalidation,
}

impl WriteEffect {
    pub fn discards(&self) -> bool {
        matches!(self, Self::Migration | Self::Invalidation)
    }
}
