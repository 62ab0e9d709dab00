//! One launch without its program. [`Recorder`] saves a launch as a capture, and [`replay`] runs a capture or one of
//! Oclgrind's `.sim` files. Both work on the engine, below OpenCL's objects.

mod capture;
mod error;
mod launch;
mod memory;
mod sim;

use std::path::Path;

pub use capture::Recorder;
use clsan_diagnostic::internal::catch_internal;
use clsan_ipc::Message;
use clsan_os::files::input::{
    ReadError, {self},
};
use error::ReplayError;

/// The most bytes in a capture, and in a `.sim` file.
const MAX_CAPTURE: u64 = 1 << 30;
const MAX_SIM: u64 = 256 << 20;

/// Runs the launch in a file, and sends the launcher its findings or the reason why the file was refused.
pub fn replay(path: &Path) {
    let refusal = match catch_internal(|| run(path)) {
        Ok(Ok(())) => return,
        Ok(Err(refusal)) => refusal,
        Err(bug) => Refusal::Replay(path, ReplayError::Internal(bug.to_string())),
    };
    clsan_ipc::send(&Message::Refusal(refusal.to_string()));
}

#[derive(Debug, thiserror::Error)]
enum Refusal<'a> {
    #[error("cannot read {0}: {1}")]
    Read(&'a Path, ReadError),
    #[error("cannot replay {0}: {1}")]
    Replay(&'a Path, ReplayError),
    #[error("{0}:{line}: {reason}", line = .1.line, reason = .1.reason)]
    Line(&'a Path, sim::Mistake),
}

fn size_limit(start: &[u8]) -> Result<u64, ReadError> {
    if capture::is_capture(start) {
        Ok(MAX_CAPTURE)
    } else if sim::may_start_with(start) {
        Ok(MAX_SIM)
    } else {
        Err(ReadError::WrongSort("it is neither a capture nor a .sim file"))
    }
}

fn run(path: &Path) -> Result<(), Refusal<'_>> {
    let bytes = input::read_by_start(path, size_limit).map_err(|reason| Refusal::Read(path, reason))?;
    if capture::is_capture(&bytes) {
        capture::replay(path, &bytes).map_err(|reason| Refusal::Replay(path, reason))
    } else {
        sim::replay(path, &bytes).map_err(|mistake| Refusal::Line(path, mistake))
    }
}
