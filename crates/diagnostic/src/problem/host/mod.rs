//! Errors of the host program: with memory and the order of commands, with objects, and in API calls.
//!
//! Addresses and call stacks are always [`Detail`]s. Some facts with few values, such as the class of the memory, are
//! plain fields even where the first line omits them. That only makes fewer repeats merge before `policy` groups them.

mod api;
mod memory;
mod object;
mod rules;
mod synchronisation;

use std::sync::Arc;

pub use api::*;
pub use memory::*;
pub use object::*;
pub use rules::*;
use serde::{Deserialize, Serialize};
pub use synchronisation::*;

use crate::{Detail, Kind, Site, Stack};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostProblem {
    Memory(Box<MemoryError>, MemoryInfo),
    Object(ObjectError),
    Api(Box<ApiError>),
    Sync(Box<SyncError>),
}

impl HostProblem {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Memory(error, memory) => error.kind(&memory.class),
            Self::Object(error) => error.kind(),
            Self::Api(error) => error.kind,
            Self::Sync(error) => error.kind(),
        }
    }
}

impl From<ObjectError> for HostProblem {
    fn from(error: ObjectError) -> Self {
        Self::Object(error)
    }
}

/// The stack of a host call that a finding refers to.
pub type CallStack = Detail<Stack>;

impl From<CallStack> for Site {
    fn from(stack: CallStack) -> Self {
        Self::Host(stack.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallInfo {
    pub name: String,
    pub stack: CallStack,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CommandInfo {
    /// The call that enqueued the command.
    pub call: CallInfo,
    pub kernel: Option<Arc<str>>,
    /// A wait that was meant to cover the command, and did not.
    pub stale_wait: Detail<Option<Box<StaleWait>>>,
}

/// What the runtime knew when the program crashed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CrashClue {
    /// The faulting address is in or near this memory.
    Memory { memory: MemoryInfo, freed: Option<CallStack> },
    /// The faulting address is a handle.
    Handle { kind: ObjectKind, created: CallStack },
    /// The latest call that failed, and the name of its error code.
    FailedCall { call: CallInfo, code: String },
    /// The system's description of the limits that the process runs under.
    MemoryLimits(String),
}
