//! Why a program could not be built.

use clsan_report::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildStage {
    Options,
    Compile,
    Link,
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
