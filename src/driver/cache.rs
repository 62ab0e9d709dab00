//! A folder for each build of the driver, where only this user can change it.

use std::cmp::Reverse;
use std::ffi::CString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::error::Error;

/// How many builds stay on disk, besides those in use.
const KEPT: usize = 4;

/// Runs `fill` on the folder `name` in the first place that will do. The folder stays while the file is open.
pub fn prepare(name: &str, fill: impl Fn(&Path) -> io::Result<()>) -> Result<(PathBuf, File), Error> {
    let mut failures = Vec::new();
    for root in roots() {
        match prepare_in(&root, name, &fill) {
            Ok(prepared) => return Ok(prepared),
            Err(error) => failures.push(format!("{}: {error}", root.display())),
        }
    }
    Err(Error::NoFolder { purpose: "the driver library", tried: failures.join("; "), variable: "XDG_CACHE_HOME" })
}

pub fn user() -> u32 {
    // SAFETY: takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

fn roots() -> impl Iterator<Item = PathBuf> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")));
    let shared = named("TMPDIR").into_iter().chain(["/tmp".into(), "/var/tmp".into()]);
    let shared = shared.map(|folder| folder.join(format!("clsan-drivers-{}", user())));
    cache.map(|cache| cache.join("clsan/drivers")).into_iter().chain(shared)
}

fn prepare_in(root: &Path, name: &str, fill: impl Fn(&Path) -> io::Result<()>) -> io::Result<(PathBuf, File)> {
    claim(root)?;
    let turn = File::open(root)?;
    turn.lock()?;
    let folder = root.join(name);
    let is_new = !folder.exists();
    fs::create_dir_all(&folder)?;
    fill(&folder)?;
    let in_use = File::open(&folder)?;
    in_use.lock_shared()?;
    if is_new {
        clear_old_builds(root);
    }
    Ok((folder, in_use))
}

/// Creates the root if need be, and checks that a library can safely be loaded from it.
fn claim(root: &Path) -> io::Result<()> {
    let refuse = |reason| Err(io::Error::other(reason));
    if root.as_os_str().as_bytes().iter().any(|byte| b" :$\n".contains(byte)) {
        return refuse("LD_PRELOAD cannot name a path with a space, a colon or a dollar sign");
    }
    // Under sudo, this keeps root's files out of the caller's home.
    let existing = root.ancestors().find_map(|folder| folder.metadata().ok());
    if existing.is_some_and(|folder| folder.uid() != user() && folder.mode() & 0o002 == 0) {
        return refuse("it belongs to another user");
    }
    DirBuilder::new().recursive(true).mode(0o700).create(root)?;
    let found = root.symlink_metadata()?;
    if found.uid() != user() || found.mode() & 0o022 != 0 {
        return refuse("other users can change it");
    }
    let path = CString::new(root.as_os_str().as_bytes())?;
    // SAFETY: all zeros is a valid `statvfs`, and both pointers are to live values.
    let forbids_code = unsafe {
        let mut mount = std::mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut mount) == 0 && mount.f_flag & libc::ST_NOEXEC != 0
    };
    if forbids_code { refuse("it is mounted noexec") } else { Ok(()) }
}

fn clear_old_builds(root: &Path) {
    let mut builds: Vec<_> = fs::read_dir(root).into_iter().flatten().flatten().collect();
    builds.sort_by_cached_key(|build| Reverse(build.metadata().and_then(|found| found.modified()).ok()));
    for folder in builds.iter().skip(KEPT).map(|build| build.path()) {
        if File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // One that will not go only wastes space.
            let _ = fs::remove_dir_all(folder);
        }
    }
}
