//! Loads the driver into a program and all its descendants, through `LD_PRELOAD`.

mod stub;

use std::ffi::{CString, OsStr, OsString, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::statvfs::{FsFlags, statvfs};

use super::cpu::{FOREIGN_PLATFORMS, OWN_PLATFORMS};
use super::fs;
use super::library::DRIVER;

/// What to do about a process that has loaded another OpenCL driver.
pub const ESCAPE_HINT: &str = "leave OCL_ICD_VENDORS and LD_PRELOAD as clsan sets them";

/// The variable that moves the driver's directory.
pub const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";

/// Names that must be links to `.` in the driver's directory.
pub const SELF_LINKS: &[&str] = OWN_PLATFORMS;

/// Other files that the driver's directory must hold, with their contents.
pub fn extra_files() -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    FOREIGN_PLATFORMS.iter().map(|&(platform, machine)| (Path::new(platform).join(DRIVER), stub::library(machine)))
}

/// Where the driver may go if the user's cache directory cannot be used.
pub fn fallback_directories() -> Vec<PathBuf> {
    // The user's temporary directory may have a name that a library cannot be preloaded from.
    let temporary = [fs::temporary_directory(), Path::new(fs::DEFAULT_TEMPORARY_DIRECTORY)];
    temporary.map(|path| path.join(format!("clsan-drivers-{}", fs::user_id()))).into()
}

/// Creates a directory if it is missing, and checks that a library can safely be preloaded from it.
pub fn claim_directory(directory: &Path) -> io::Result<()> {
    let refuse = |reason| Err(io::Error::other(reason));
    if directory.as_os_str().as_bytes().iter().any(|byte| b" :,$\n".contains(byte)) {
        return refuse("a list of libraries cannot name a path with a space, a colon, a comma or a dollar sign");
    }
    fs::claim_directory(directory)?;
    let forbids_code = statvfs(directory).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_NOEXEC));
    if forbids_code { refuse("it is mounted noexec") } else { Ok(()) }
}

/// Makes `path` lead to `target`.
pub fn ensure_link(path: &Path, target: &Path) -> io::Result<()> {
    if std::fs::read_link(path).is_ok_and(|present| present == target) {
        return Ok(());
    }
    if path.symlink_metadata().is_ok() {
        std::fs::remove_file(path)?;
    }
    fs::symlink(target, path)
}

/// Makes a command preload the driver that is in `directory`.
pub fn add_driver(command: &mut Command, directory: &Path) {
    // The dynamic loader expands `${PLATFORM}`, so a process for another processor gets the stub instead.
    let mut list = directory.join("${PLATFORM}").join(DRIVER).into_os_string();
    let inherited = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    let libraries = inherited.as_bytes().split(|byte| b": ".contains(byte));
    // An enclosing clsan's driver would be a second copy.
    for library in libraries.filter(|path| !path.is_empty() && !path.ends_with(DRIVER.as_bytes())) {
        list.extend([OsStr::new(":"), OsStr::from_bytes(library)]);
    }
    // AddressSanitizer refuses to start behind another preloaded library, though the hooks forward to it.
    let mut asan = OsString::from("verify_asan_link_order=0:");
    asan.push(std::env::var_os("ASAN_OPTIONS").unwrap_or_default());
    command.env("LD_PRELOAD", list).env("ASAN_OPTIONS", asan);
}

/// The name under which a loader gets the driver that is in `directory`.
pub fn name_for_loader(directory: &Path) -> PathBuf {
    directory.join(DRIVER)
}

/// Nothing is injected here: a child inherits `LD_PRELOAD`.
pub fn on_injection(_function: fn()) {}

/// Calls `clsanReplay` in the driver that is preloaded into this process.
pub fn call_replay(file: &Path) -> io::Result<()> {
    let path = CString::new(file.as_os_str().as_bytes())?;
    // SAFETY: this is the function's type, and the path outlives the call.
    unsafe {
        let replay = libloading::os::unix::Library::this().get::<extern "C" fn(*const c_char)>(b"clsanReplay");
        replay.map_err(io::Error::other)?(path.as_ptr());
    }
    Ok(())
}
