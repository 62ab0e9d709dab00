//! Errors with Level Zero's events, fences and command lists, which do not keep alive what they use.

use serde::{Deserialize, Serialize};

use super::{CallStack, CommandInfo, HostProblem, ObjectKind};
use crate::Kind;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SyncError {
    /// Nothing is left that could signal an event or a fence.
    NeverSignalled {
        kind: ObjectKind,
        created: CallStack,
        /// The command that waits for it, unless the host does.
        waiter: Option<CommandInfo>,
        clue: Option<SignalClue>,
        /// Whether the host is waiting too. If not, the finding is at the command.
        blocks_host: bool,
    },
    /// An object is destroyed, or a command list reset, before the host has waited for a command that needs it.
    EndedInUse { kind: ObjectKind, is_reset: bool, command: CommandInfo },
    /// A command is submitted after an object that it needs was destroyed.
    RecordedDestroyed { kind: ObjectKind, command: CommandInfo, destroyed: Option<CallStack> },
}

impl SyncError {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::NeverSignalled { .. } => Kind::Hang,
            Self::EndedInUse { .. } | Self::RecordedDestroyed { .. } => Kind::UseAfterFree,
        }
    }
}

impl From<SyncError> for HostProblem {
    fn from(error: SyncError) -> Self {
        Self::Sync(Box::new(error))
    }
}

/// Why an event or a fence is not signalled.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SignalClue {
    /// The command that would signal it is in a list that has not been executed.
    NotExecuted(CallStack),
    /// The command that would signal it comes after a wait that cannot end before it.
    Cycle(CallStack),
    /// It was reset after its last signal.
    Reset(CallStack),
}

/// A wait that an earlier signal ended, because the event or fence had not been reset since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StaleWait {
    pub kind: ObjectKind,
    pub wait: CallStack,
    pub signalled: CallStack,
    /// A command that resets it, and that the host had not waited for.
    pub pending_reset: Option<CallStack>,
}
