//! Why a program could not be built.

use clsan_diagnostic::Location;
use clsan_ir::RuntimeCall;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildStage {
    Options,
    Compile,
    Link,
    /// The program may well be correct, but clsan cannot build it.
    Unsupported,
    /// clang or LLVM is missing or broken.
    Toolchain,
    /// There is not enough memory, or no thread or file can be had.
    Resource,
    /// clsan has a bug, or clang crashed.
    Internal,
}

#[derive(Debug)]
pub struct BuildError {
    pub stage: BuildStage,
    pub log: String,
    /// The first error, in one line.
    pub message: String,
    pub location: Option<Location>,
}

impl BuildError {
    /// An error whose log is just its message.
    pub fn new(stage: BuildStage, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self { stage, log: format!("error: {message}\n"), message, location: None })
    }
}

/// Why a module, or a part of one, could not be read or lowered. The text names the part.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LowerError {
    /// clsan does not implement it.
    #[error("{0}")]
    Unsupported(String),
    /// A table of virtual functions may hold one of these, as long as no code uses it.
    #[error("{0}")]
    FunctionPointer(&'static str),
    /// It breaks the rules of its language.
    #[error("{0}")]
    Invalid(String),
    /// It passes one of the limits that bound the time and memory of a build.
    #[error("{0}")]
    Limit(String),
    /// clsan has misread or mistranslated what clang made.
    #[error("{0}")]
    Internal(String),
}

impl LowerError {
    /// The same kind of error, with more words around its text.
    pub(crate) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        match self {
            Self::Unsupported(text) => Self::Unsupported(reword(&text)),
            Self::FunctionPointer(text) => Self::Unsupported(reword(text)),
            Self::Invalid(text) => Self::Invalid(reword(&text)),
            Self::Limit(text) => Self::Limit(reword(&text)),
            Self::Internal(text) => Self::Internal(reword(&text)),
        }
    }

    /// What stops a kernel that reaches the part.
    pub(crate) fn stop(&self) -> RuntimeCall {
        let text = self.to_string().into();
        if let Self::Internal(_) = self { RuntimeCall::Internal(text) } else { RuntimeCall::Unsupported(text) }
    }

    pub(crate) fn fail_build(self) -> Box<BuildError> {
        let stage = match self {
            Self::Unsupported(_) | Self::FunctionPointer(_) | Self::Limit(_) => BuildStage::Unsupported,
            Self::Invalid(_) => BuildStage::Link,
            Self::Internal(_) => BuildStage::Internal,
        };
        BuildError::new(stage, self.to_string())
    }
}
