//! Why a file was not replayed.

use clsan_engine::{BuildError, BuildStage};

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// The file is damaged, or describes no valid launch.
    #[error("{0}")]
    Invalid(String),
    /// The file needs what this clsan lacks.
    #[error("{0}")]
    Unsupported(String),
    /// A limit of the device or of the machine is in the way.
    #[error("{0}")]
    Resource(String),
    #[error("clsan failed: {0}")]
    Internal(String),
}

impl ReplayError {
    pub fn invalid(reason: impl ToString) -> Self {
        Self::Invalid(reason.to_string())
    }

    pub fn of_build(error: &BuildError, reason: String) -> Self {
        match error.stage {
            BuildStage::Toolchain | BuildStage::Unsupported => Self::Unsupported(reason),
            BuildStage::Resource => Self::Resource(reason),
            BuildStage::Internal => Self::Internal(reason),
            _ => Self::Invalid(reason),
        }
    }
}
