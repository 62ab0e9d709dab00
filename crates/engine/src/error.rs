//! Why a launch cannot run.

use clsan_codegen::CodegenError;
use clsan_diagnostic::internal::InternalError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LaunchError {
    /// clsan or the device cannot run this kernel.
    #[error("{0}")]
    Unsupported(String),
    /// The system has too little of something.
    #[error("{0}")]
    Resource(String),
    #[error(transparent)]
    Internal(#[from] InternalError),
}

impl From<CodegenError> for LaunchError {
    fn from(error: CodegenError) -> Self {
        match error {
            CodegenError::Toolchain(why) | CodegenError::Unsupported(why) => Self::Unsupported(why),
            CodegenError::Resource(why) => Self::Resource(why),
            CodegenError::Internal(why) => Self::Internal(InternalError(why)),
        }
    }
}
