//! Why a launch could not be replayed. The launcher prints each after the file's name, which "it" refers to.

use clsan_diagnostic::internal::InternalError;
use clsan_engine::{BinaryError, BuildError};
use clsan_ipc::settings::BadSetting;
use clsan_os::files::input::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("it is cut short or damaged")]
    Corrupt,
    #[error("it has version {found}, and this clsan reads version {supported}")]
    Version { found: u32, supported: u32 },
    #[error("it is damaged: {0}")]
    Header(#[from] serde_json::Error),
    #[error("it is damaged: for --{}, {}", .0.option, .0.reason)]
    Setting(BadSetting),
    #[error("it is damaged: its parts do not fit together")]
    Inconsistent,
    #[error(transparent)]
    Binary(#[from] BinaryError),
    #[error("{}", .0.message)]
    Link(Box<BuildError>),
    #[error("cannot read {0}: {1}; a .sim file starts with the name of its program")]
    ReadSource(String, ReadError),
    #[error("{0} is LLVM bitcode, which clsan does not read; name its OpenCL C source")]
    Bitcode(String),
    #[error("{0} does not build: {message}", message = .1.message)]
    Build(String, Box<BuildError>),
    #[error("there is no kernel `{symbol}`; the program has {available}")]
    NoKernel { symbol: String, available: String },
    #[error("its sizes are not those of a launch")]
    InvalidRange,
    #[error("the local size {local:?} exceeds the device's {limit} work-items; --max-work-group-size raises that")]
    GroupTooLarge { local: [u64; 3], limit: u64 },
    #[error("the kernel requires the local size {0:?}")]
    RequiredGroupSize([u64; 3]),
    #[error(
        "the local size {local:?} does not divide the global size {global:?}; `--build-options -cl-std=CL2.0` allows that"
    )]
    NonUniformGroups { local: [u64; 3], global: [u64; 3] },
    #[error("its arguments do not suit its kernel")]
    ArgumentMismatch,
    #[error("it needs {needed} bytes of local memory, and the device has {limit}; --local-memory raises that")]
    LocalMemoryLimit { needed: u64, limit: u64 },
    #[error("its memory exceeds the device's {0} bytes; --global-memory raises that")]
    GlobalMemoryLimit(u64),
    #[error("there is no room for {0} bytes")]
    OutOfMemory(usize),
    #[error("clsan failed: {0}")]
    Internal(InternalError),
}
