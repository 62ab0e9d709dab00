//! Why a program could not be built.

use clsan_diagnostic::{Location, SourceText};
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
    /// Memory, threads or files have run out.
    Resource,
    /// clsan has a bug, or clang crashed.
    Internal,
}

pub type BuildResult<T> = std::result::Result<T, Box<BuildError>>;

#[derive(Debug)]
pub struct BuildError {
    pub stage: BuildStage,
    pub log: String,
    /// The first error, in one line.
    pub message: String,
    pub location: Option<Location>,
    /// The text that holds the location of a compiler's error.
    pub text: Option<SourceText>,
}

impl BuildError {
    /// An error whose log is just its message.
    pub fn new(stage: BuildStage, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self { stage, log: format!("error: {message}\n"), message, location: None, text: None })
    }
}

pub type Result<T, E = LowerError> = std::result::Result<T, E>;

/// Why a module, or a part of one, could not be read or lowered. The text names the part.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub enum LowerError {
    /// clsan does not implement it.
    Unsupported(String),
    /// Unsupported, but allowed in a global's initialiser, so that a vtable fails only the kernels that use it.
    FunctionPointer(&'static str),
    /// It breaks the rules of its language.
    Invalid(String),
    /// It exceeds one of the limits that bound the time and memory of a build.
    Limit(String),
    /// clsan has misread or mistranslated what clang made.
    Internal(String),
}

// Each of these makes a `LowerError` from the arguments of `format!`.
macro_rules! unsupported {
    ($($format:tt)*) => { $crate::LowerError::Unsupported(format!($($format)*)) };
}
macro_rules! invalid {
    ($($format:tt)*) => { $crate::LowerError::Invalid(format!($($format)*)) };
}
macro_rules! limit {
    ($($format:tt)*) => { $crate::LowerError::Limit(format!($($format)*)) };
}
macro_rules! internal {
    ($($format:tt)*) => { $crate::LowerError::Internal(format!($($format)*)) };
}

impl LowerError {
    /// The same kind of error, with context around its text.
    pub(crate) fn context(self, add_context: impl FnOnce(&str) -> String) -> Self {
        match self {
            Self::Unsupported(text) => Self::Unsupported(add_context(&text)),
            Self::FunctionPointer(text) => Self::Unsupported(add_context(text)),
            Self::Invalid(text) => Self::Invalid(add_context(&text)),
            Self::Limit(text) => Self::Limit(add_context(&text)),
            Self::Internal(text) => Self::Internal(add_context(&text)),
        }
    }

    /// The call that stands in for the part, and stops a kernel that reaches it.
    pub(crate) fn to_trap(&self) -> RuntimeCall {
        let text = self.to_string().into();
        if let Self::Internal(_) = self { RuntimeCall::Internal(text) } else { RuntimeCall::Unsupported(text) }
    }
}

impl From<LowerError> for Box<BuildError> {
    fn from(error: LowerError) -> Self {
        let stage = match error {
            LowerError::Unsupported(_) | LowerError::FunctionPointer(_) | LowerError::Limit(_) => {
                BuildStage::Unsupported
            }
            LowerError::Invalid(_) => BuildStage::Link,
            LowerError::Internal(_) => BuildStage::Internal,
        };
        BuildError::new(stage, error.to_string())
    }
}
