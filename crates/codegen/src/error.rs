//! Why a kernel could not be turned into machine code.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CodegenError {
    /// LLVM is missing, or cannot be loaded.
    #[error("{0}")]
    Toolchain(String),
    /// The kernel needs something that clsan does not have.
    #[error("{0}")]
    Unsupported(String),
    /// Memory, a thread or a file is not available.
    #[error("{0}")]
    Resource(String),
    /// A bug in clsan or in LLVM: a panic, malformed IR, or a crash inside LLVM.
    #[error("{0}")]
    Internal(String),
}

impl CodegenError {
    pub fn no_thread(error: std::io::Error) -> Self {
        Self::Resource(format!("no thread can be started to compile it: {error}"))
    }
}
