//! The driver library: putting it on disk, and making it the only OpenCL platform of a program.

mod cache;
mod stub32;
mod sycl;

use std::ffi::{OsStr, OsString};
use std::fs::{
    File, {self},
};
use std::io::{
    Write, {self},
};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use crate::error::Error;

pub const LIBRARY_NAME: &str = "libclsan_driver.so";
const ICD_FILE: &str = "vendors/clsan.icd";
const EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/driver.so"));

/// What the dynamic linker may put for `${PLATFORM}` in a 64-bit and in a 32-bit x86 process.
const PLATFORMS_64: [&str; 3] = ["x86_64", "haswell", "xeon_phi"];
const PLATFORMS_32: [&str; 2] = ["i686", "i586"];

pub struct Driver {
    directory: PathBuf,
    /// Keeps other runs from clearing the directory away.
    _in_use: File,
}

impl Driver {
    /// Places the embedded library, or a link to the one that `CLSAN_DRIVER` names.
    pub fn install() -> Result<Self, Error> {
        let chosen = std::env::var_os("CLSAN_DRIVER").filter(|path| !path.is_empty()).map(PathBuf::from);
        let chosen = chosen.map(|path| path.canonicalize().map_err(|error| Error::DriverOverride(path, error)));
        let chosen = chosen.transpose()?;
        let name = match &chosen {
            Some(path) => format!("link-{}", clsan_toolchain::cache::Key::of(path)),
            None => env!("CLSAN_DRIVER_HASH").to_owned(),
        };
        let (directory, _in_use) = cache::prepare(&name, |directory| fill(directory, chosen.as_deref()))?;
        Ok(Self { directory, _in_use })
    }

    pub fn library(&self) -> PathBuf {
        self.directory.join(LIBRARY_NAME)
    }

    /// A command whose processes see this driver and no other, and have its allocator hooks.
    pub fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        // Both loaders take a directory. Older Khronos ones join it to a file name without a slash.
        command.env("OCL_ICD_VENDORS", self.directory.join("vendors/"));
        // These add platforms, or choose among ones that are now gone.
        command.env_remove("OCL_ICD_FILENAMES").env_remove("OCL_ICD_DEFAULT_PLATFORM");
        if std::env::var_os("PYOPENCL_CTX").is_some() {
            command.env("PYOPENCL_CTX", "0");
        }
        sycl::steer(&mut command);
        command.env("LD_PRELOAD", self.preload(&std::env::var_os("LD_PRELOAD").unwrap_or_default()));
        // AddressSanitizer refuses to start behind another preloaded library, though the hooks forward to it.
        let mut asan = OsString::from("verify_asan_link_order=0:");
        asan.push(std::env::var_os("ASAN_OPTIONS").unwrap_or_default());
        command.env("ASAN_OPTIONS", asan);
        command
    }

    fn preload(&self, inherited: &OsStr) -> OsString {
        let directory =
            if cfg!(target_arch = "x86_64") { self.directory.join("${PLATFORM}") } else { self.directory.clone() };
        let mut list = directory.join(LIBRARY_NAME).into_os_string();
        let libraries = inherited.as_bytes().split(|byte| b": ".contains(byte));
        // An enclosing clsan's driver would be a second copy.
        for library in libraries.filter(|path| !path.is_empty() && !path.ends_with(LIBRARY_NAME.as_bytes())) {
            list.extend([OsStr::new(":"), OsStr::from_bytes(library)]);
        }
        list
    }
}

/// Makes the directory complete, whether it is new, whole or damaged.
fn fill(directory: &Path, chosen: Option<&Path>) -> io::Result<()> {
    let library = directory.join(LIBRARY_NAME);
    match chosen {
        Some(path) => ensure_link(&library, path)?,
        None => ensure_file(&library, EMBEDDED)?,
    }
    ensure_file(&directory.join(ICD_FILE), &[library.as_os_str().as_bytes(), b"\n"].concat())?;
    if cfg!(target_arch = "x86_64") {
        PLATFORMS_64.iter().try_for_each(|name| ensure_link(&directory.join(name), Path::new(".")))?;
        let stub = stub32::library();
        PLATFORMS_32.iter().try_for_each(|name| ensure_file(&directory.join(name).join(LIBRARY_NAME), &stub))?;
    }
    Ok(())
}

fn ensure_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    // The directory's name fixes the contents, and any later write changes the date, so the library need not be read.
    let placed = UNIX_EPOCH + Duration::from_secs(1 << 30);
    if fs::metadata(path).is_ok_and(|file| file.len() == contents.len() as u64 && file.modified().ok() == Some(placed))
    {
        return Ok(());
    }
    clsan_os::files::output::check_size_limit(contents.len())?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A running program may have the old file mapped, so it is replaced and not rewritten.
    let partial = path.with_extension("partial");
    let mut file = File::create(&partial)?;
    file.write_all(contents)?;
    file.set_modified(placed)?;
    file.sync_all()?;
    fs::rename(partial, path)
}

fn ensure_link(path: &Path, target: &Path) -> io::Result<()> {
    if fs::read_link(path).is_ok_and(|present| present == target) {
        return Ok(());
    }
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    std::os::unix::fs::symlink(target, path)
}
