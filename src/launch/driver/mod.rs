//! The driver library: putting it on disk, and making it the only OpenCL platform and Level Zero driver of a program.

mod cache;
mod runtimes;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use clsan_os::library::DRIVER;
use clsan_os::{child, preload};

use crate::error::Error;

const ICD_FILE: &str = "vendors/clsan.icd";
const EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/driver.bin"));

pub struct Driver {
    directory: PathBuf,
    /// Keeps other runs from removing the directory.
    _in_use: File,
}

impl Driver {
    /// Places the embedded library, or a link to the one that `CLSAN_DRIVER` names.
    pub fn install() -> Result<Self, Error> {
        let chosen = std::env::var_os("CLSAN_DRIVER").filter(|path| !path.is_empty()).map(PathBuf::from);
        let chosen = chosen.map(|path| path.canonicalize().map_err(|error| Error::DriverOverride(path, error)));
        let chosen = chosen.transpose()?;
        let name = match &chosen {
            Some(path) => format!("link-{}", clsan_toolchain::cache::Key::of_tool(path)),
            None => env!("CLSAN_DRIVER_HASH").to_owned(),
        };
        let (directory, _in_use) = cache::prepare(&name, |directory| fill(directory, chosen.as_deref()))?;
        Ok(Self { directory, _in_use })
    }

    pub fn library(&self) -> PathBuf {
        self.directory.join(DRIVER)
    }

    /// A command whose processes see this driver and no other, and have its allocator hooks.
    pub fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(child::find_program(program));
        // Both loaders take a directory. Older Khronos ones join it to a file name without a slash.
        command.env("OCL_ICD_VENDORS", self.directory.join("vendors/"));
        // These add platforms, or choose among ones that are now gone.
        command.env_remove("OCL_ICD_FILENAMES").env_remove("OCL_ICD_DEFAULT_PLATFORM");
        if std::env::var_os("PYOPENCL_CTX").is_some() {
            command.env("PYOPENCL_CTX", "0");
        }
        command
            .env("ZE_ENABLE_ALT_DRIVERS", preload::name_for_loader(&self.directory))
            .env_remove("ZE_ENABLE_NULL_DRIVER");
        runtimes::configure(&mut command);
        preload::add_driver(&mut command, &self.directory);
        command
    }
}

/// Creates or repairs the directory's files.
fn fill(directory: &Path, chosen: Option<&Path>) -> io::Result<()> {
    let library = directory.join(DRIVER);
    match chosen {
        Some(path) => preload::ensure_link(&library, path)?,
        None => ensure_file(&library, EMBEDDED)?,
    }
    ensure_file(&directory.join(ICD_FILE), &[library.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    preload::SELF_LINKS.iter().try_for_each(|name| preload::ensure_link(&directory.join(name), Path::new(".")))?;
    preload::extra_files().try_for_each(|(path, contents)| ensure_file(&directory.join(path), &contents))
}

fn ensure_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    // The directory's name fixes the contents, and any later write changes the date, so the library need not be read.
    let placed = UNIX_EPOCH + Duration::from_secs(1 << 30);
    if fs::metadata(path).is_ok_and(|file| file.len() == contents.len() as u64 && file.modified().ok() == Some(placed))
    {
        return Ok(());
    }
    clsan_os::fs::check_size_limit(contents.len())?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A running program may have the old file mapped, so it is replaced and not rewritten.
    let partial = path.with_extension("partial");
    let mut file = File::create(&partial)?;
    file.write_all(contents)?;
    file.set_modified(placed)?;
    file.sync_all()?;
    drop(file);
    fs::rename(partial, path)
}
