//! Loads the driver into a program and all its descendants, by injection.
//!
//! Each process is started suspended, and gets a call of `LoadLibraryW` queued for its first thread. That runs once the
//! DLLs which the program imports are initialised, and before its own code. A variable names the driver, as
//! `LD_PRELOAD` does on Linux.

pub(super) mod children;
mod environment;
pub(super) mod inject;

use std::ffi::{CString, c_char};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use children::on_injection;

use super::library::DRIVER;
use super::modules::Image;

/// Holds the driver's path. When it is empty, a process is left alone.
pub(super) const VARIABLE: &str = "CLSAN_PRELOAD";

/// What to do about a process that has loaded another OpenCL driver.
pub const ESCAPE_HINT: &str = "it must be started by the checked program, and reach OpenCL through a loader";

/// The variable that moves the driver's directory.
pub const CACHE_VARIABLE: &str = "LOCALAPPDATA";

/// Names that must be links to `.` in the driver's directory.
pub const SELF_LINKS: &[&str] = &[];

/// Other files that the driver's directory must hold, with their contents.
pub fn extra_files() -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    std::iter::empty()
}

/// Where the driver may go if the user's cache directory cannot be used.
pub fn fallback_directories() -> Vec<PathBuf> {
    let local = std::env::var_os(CACHE_VARIABLE).map(PathBuf::from).filter(|directory| directory.is_absolute());
    local.map(|directory| directory.join("clsan").join("drivers")).into_iter().collect()
}

/// Creates a directory if it is missing.
pub fn claim_directory(directory: &Path) -> io::Result<()> {
    super::fs::claim_directory(directory)
}

/// Makes `path` lead to the contents of `target`. A symbolic link would need a privilege.
pub fn ensure_link(path: &Path, target: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    let partial = path.with_extension("partial");
    std::fs::copy(target, &partial)?;
    std::fs::rename(partial, path)
}

/// Makes a command get the driver that is in `directory`, if it is started as a [`Child`](super::child::Child).
pub fn add_driver(command: &mut Command, directory: &Path) {
    command.env(VARIABLE, directory.join(DRIVER));
}

/// Whether the driver was loaded as its process started. Must be called as it is loaded.
pub(super) fn was_injected() -> bool {
    std::env::var_os(VARIABLE).is_some_and(|path| !path.is_empty())
}

/// Calls `clsanReplay` in the driver that was injected into this process.
pub fn call_replay(file: &Path) -> io::Result<()> {
    let path = CString::new(file.as_os_str().as_encoded_bytes())?;
    // SAFETY: this is the function's type.
    let replay = |driver: Image| unsafe { driver.function::<extern "C" fn(*const c_char)>(c"clsanReplay") };
    Image::named(DRIVER).and_then(replay).ok_or_else(|| io::Error::other("it is not loaded"))?(path.as_ptr());
    Ok(())
}

/// The name under which a loader gets the driver. That is loaded already, so its bare name finds it, in any code page.
pub fn name_for_loader(_directory: &Path) -> PathBuf {
    DRIVER.into()
}
