//! A directory for each build of the driver, where only this user can change it.

use std::cmp::Reverse;
use std::fs::{
    File, {self},
};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clsan_toolchain::cache::directory;
use nix::sys::statvfs::{FsFlags, statvfs};

use crate::error::Error;

/// How many builds stay on disk, besides those in use.
const KEPT: usize = 4;

/// Runs `fill` on the directory `name` in the first place that will do. The directory stays while the file is open.
pub fn prepare(name: &str, fill: impl Fn(&Path) -> io::Result<()>) -> Result<(PathBuf, File), Error> {
    let mut failures = Vec::new();
    for root in roots() {
        match prepare_in(&root, name, &fill) {
            Ok(prepared) => return Ok(prepared),
            Err(error) => failures.push(format!("{}: {error}", root.display())),
        }
    }
    Err(Error::NoDirectory { purpose: "the driver library", tried: failures.join("; "), variable: "XDG_CACHE_HOME" })
}

fn roots() -> impl Iterator<Item = PathBuf> {
    // LD_PRELOAD cannot name every path that TMPDIR may hold.
    let temporary = [crate::launch::temporary::directory(), Path::new("/tmp")];
    let temporary = temporary.map(|path| path.join(format!("clsan-drivers-{}", directory::user())));
    directory::home().map(|home| home.join("drivers")).into_iter().chain(temporary)
}

fn prepare_in(root: &Path, name: &str, fill: impl Fn(&Path) -> io::Result<()>) -> io::Result<(PathBuf, File)> {
    claim(root)?;
    let turn = File::open(root)?;
    turn.lock()?;
    let directory = root.join(name);
    let is_new = !directory.exists();
    fs::create_dir_all(&directory)?;
    fill(&directory)?;
    let in_use = File::open(&directory)?;
    in_use.lock_shared()?;
    if is_new {
        clear_old_builds(root);
    }
    Ok((directory, in_use))
}

/// Creates the root if need be, and checks that a library can safely be loaded from it.
fn claim(root: &Path) -> io::Result<()> {
    let refuse = |reason| Err(io::Error::other(reason));
    if root.as_os_str().as_bytes().iter().any(|byte| b" :$\n".contains(byte)) {
        return refuse("LD_PRELOAD cannot name a path with a space, a colon or a dollar sign");
    }
    directory::claim(root)?;
    let forbids_code = statvfs(root).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_NOEXEC));
    if forbids_code { refuse("it is mounted noexec") } else { Ok(()) }
}

fn clear_old_builds(root: &Path) {
    let is_a_build = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.path().join(super::ICD_FILE).is_file()
    };
    let mut builds: Vec<_> = fs::read_dir(root).into_iter().flatten().flatten().filter(is_a_build).collect();
    builds.sort_by_cached_key(|build| Reverse(build.metadata().and_then(|found| found.modified()).ok()));
    for directory in builds.iter().skip(KEPT).map(|build| build.path()) {
        if File::open(&directory).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // One that will not go only wastes space.
            let _ = fs::remove_dir_all(directory);
        }
    }
}
