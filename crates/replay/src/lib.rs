//! One launch without its program. [`Recorder`] saves a launch as a capture, and [`replay`] runs a capture or one of
//! Oclgrind's `.sim` files. Both work on the engine, below OpenCL's objects.

mod capture;
mod launch;
mod memory;
mod sim;

use std::path::Path;

pub use capture::Recorder;
use clsan_report::channel::{self, Message};

/// The most bytes in a file to replay.
const LARGEST_FILE: u64 = 1 << 30;

/// Runs the launch in a file, and sends the launcher its findings or the reason why the file was refused.
pub fn replay(path: &Path) {
    let result = std::panic::catch_unwind(|| run(path))
        .unwrap_or_else(|_| Err(format!("clsan failed to replay {}", path.display())));
    result.unwrap_or_else(|reason| channel::send(&Message::Refusal(reason)));
}

fn run(path: &Path) -> Result<(), String> {
    let bytes = clsan_report::input::read(path, LARGEST_FILE)
        .map_err(|reason| format!("cannot read {}: {reason}", path.display()))?;
    if capture::is_capture(&bytes) {
        capture::replay(path, &bytes).map_err(|reason| format!("cannot replay {}: {reason}", path.display()))
    } else {
        sim::replay(path, &bytes)
    }
}
