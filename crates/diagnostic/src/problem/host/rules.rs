//! Rules for memory that only some drivers enforce, since others share the host's memory or have one address space.

use serde::{Deserialize, Serialize};

use super::{Access, ArgumentInfo, CallStack, CommandInfo, Detection};
use crate::{Detail, Kind};

/// `created` is where a `CL_MEM_USE_HOST_PTR` object was given the memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryRule {
    /// The host reads what `writer` wrote to such an object, without mapping it.
    ReadWithoutMap { writer: CommandInfo, created: CallStack },
    /// The host has changed the memory of such an object since its last launch, without mapping it.
    ChangedWithoutMap { command: CommandInfo, created: CallStack },
    /// The memory of such an object has less alignment than a kernel's access needs.
    Misaligned { argument: ArgumentInfo, type_name: String, needed: u64, actual: Detail<u64>, created: CallStack },
    /// Two arguments are such objects on the same memory, and the kernel writes one.
    Overlapping { arguments: [ArgumentInfo; 2], created: [CallStack; 2] },
    /// The host uses a part of coarse-grained SVM outside the `size` bytes that it has mapped.
    OutsideMapping { access: Access, mapped: CallStack, size: Detail<usize>, detection: Detection },
    /// A command uses a block that another context allocated.
    OtherContext { command: CommandInfo },
}

impl MemoryRule {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::ReadWithoutMap { .. } | Self::Overlapping { .. } | Self::OutsideMapping { .. } => Kind::Mapping,
            Self::ChangedWithoutMap { .. } => Kind::Portability,
            Self::Misaligned { .. } => Kind::Misaligned,
            Self::OtherContext { .. } => Kind::InvalidHandle,
        }
    }
}
