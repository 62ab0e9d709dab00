//! A folder for each build of the driver, where only this user can change it.

use std::cmp::Reverse;
use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clsan_cache::folder;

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

fn roots() -> impl Iterator<Item = PathBuf> {
    let temporary =
        [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()].into_iter().filter(|path| path.is_absolute());
    let temporary = temporary.map(|path| path.join(format!("clsan-drivers-{}", folder::user())));
    folder::home().map(|home| home.join("drivers")).into_iter().chain(temporary)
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
    folder::claim(root)?;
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
