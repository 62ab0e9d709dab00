//! Capture and replay of a single launch. [`Recorder`] saves a launch as a capture, and [`replay`] runs a capture or an
//! Oclgrind `.sim` file. Both use the engine directly, with no OpenCL objects.

mod capture;
mod error;
mod launch;
mod sim;

use std::path::Path;

pub use capture::Recorder;
use clsan_diagnostic::internal::catch_internal;
use clsan_ipc::Message;
use clsan_os::files::input::{self, ReadError};
use error::ReplayError;

const MAX_CAPTURE_BYTES: u64 = 1 << 30;
const MAX_SIM_BYTES: u64 = 256 << 20;

/// Runs the launch in a file, and sends the launcher its findings or the error.
pub fn replay(path: &Path) {
    let error = match catch_internal(|| run(path)) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error,
        Err(bug) => FileError::Replay(path, ReplayError::Internal(bug)),
    };
    clsan_ipc::send(&Message::Refusal(error.to_string()));
}

#[derive(Debug, thiserror::Error)]
enum FileError<'a> {
    #[error("cannot read {0}: {1}")]
    Read(&'a Path, ReadError),
    #[error("cannot replay {0}: {1}")]
    Replay(&'a Path, ReplayError),
    #[error("{0}:{line}: {reason}", line = .1.line, reason = .1.reason)]
    Line(&'a Path, sim::LineError),
}

/// The size limit for a file that begins with `start`.
fn size_limit(start: &[u8]) -> Result<u64, ReadError> {
    if capture::is_capture(start) {
        Ok(MAX_CAPTURE_BYTES)
    } else if sim::may_start_with(start) {
        Ok(MAX_SIM_BYTES)
    } else {
        Err(ReadError::WrongSort("it is neither a capture nor a .sim file"))
    }
}

fn run(path: &Path) -> Result<(), FileError<'_>> {
    let bytes = input::read_by_start(path, size_limit).map_err(|reason| FileError::Read(path, reason))?;
    if capture::is_capture(&bytes) {
        capture::replay(path, &bytes).map_err(|reason| FileError::Replay(path, reason))
    } else {
        sim::replay(path, &bytes).map_err(|error| FileError::Line(path, error))
    }
}
