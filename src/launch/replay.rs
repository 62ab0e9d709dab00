//! `clsan replay`. The driver does the work, in a process of its own like any checked program.

use std::ffi::{CString, OsString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clsan_ipc::settings::variable;
use libloading::os::unix::Library;

use crate::cli::{Options, REPLAY_IN_DRIVER_FLAG};
use crate::error::Error;

/// Returns the exit status.
pub fn replay(mut options: Options, file: &Path, under_gdb: bool) -> Result<u8, Error> {
    // A `capture` in clsan.toml may name this very file.
    options.capture = None;
    options.variables.retain(|(name, _)| *name != variable("capture"));
    let mut words: Vec<OsString> =
        if under_gdb { vec!["gdb".into(), "-q".into(), "--args".into()] } else { Vec::new() };
    words.extend([std::env::current_exe()?.into(), REPLAY_IN_DRIVER_FLAG.into(), file.into()]);
    crate::launch::run(&options, &words)
}

pub fn in_driver(file: &Path) -> Result<u8, Error> {
    let path = CString::new(file.as_os_str().as_bytes()).map_err(|error| Error::Usage(error.to_string()))?;
    // SAFETY: this is the type of the preloaded driver's function, and the path outlives the call.
    unsafe {
        let replay = Library::this().get::<extern "C" fn(*const c_char)>(b"clsanReplay");
        replay.map_err(|error| Error::Usage(format!("the driver cannot replay: {error}")))?(path.as_ptr());
    }
    Ok(0)
}
