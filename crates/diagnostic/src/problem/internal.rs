//! clsan's own failures.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InternalProblem {
    /// `error` is the text of a panic, or of a compiler's or the system's error.
    Failed { activity: Activity, error: String },
    /// The launcher could not decode a message.
    MessageLost { error: String },
    /// A process could not reach the launcher.
    Undelivered,
}

/// What clsan was doing when it failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Activity {
    /// Carrying out the API function of this name.
    Call(String),
    /// Building a program, for the API function of this name.
    Build(Option<String>),
    /// Running a command that the API function of this name enqueued.
    Command(String),
    Kernel(String),
    StartingCallbackThread,
    StartingCommandThread,
    StartingDriver,
}
