//! One launch without its program. [`Recorder`] saves a launch as a capture, and [`replay`] runs a capture or one of
//! Oclgrind's `.sim` files. Both work on the engine, below OpenCL's objects.

mod capture;
mod launch;
mod memory;
mod sim;

use std::path::Path;

pub use capture::Recorder;
use clsan_report::channel::{self, Message};
use clsan_report::input::{self, ReadError};

/// The most bytes in a capture, and in a `.sim` file.
const LARGEST_CAPTURE: u64 = 1 << 30;
const LARGEST_SIM: u64 = 256 << 20;

/// Runs the launch in a file, and sends the launcher its findings or the reason why the file was refused.
pub fn replay(path: &Path) {
    let result = std::panic::catch_unwind(|| run(path))
        .unwrap_or_else(|_| Err(format!("clsan failed to replay {}", path.display())));
    if let Err(reason) = result {
        channel::send(&Message::Refusal(reason));
    }
}

fn size_limit(start: &[u8]) -> Result<u64, ReadError> {
    if capture::is_capture(start) {
        Ok(LARGEST_CAPTURE)
    } else if sim::may_start_with(start) {
        Ok(LARGEST_SIM)
    } else {
        Err(ReadError::WrongSort("it is neither a capture nor a .sim file"))
    }
}

fn run(path: &Path) -> Result<(), String> {
    let bytes =
        input::read_by_start(path, size_limit).map_err(|reason| format!("cannot read {}: {reason}", path.display()))?;
    if capture::is_capture(&bytes) {
        capture::replay(path, &bytes).map_err(|reason| format!("cannot replay {}: {reason}", path.display()))
    } else {
        sim::replay(path, &bytes)
    }
}
