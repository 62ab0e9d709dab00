//! The files that the program has opened for reading lately. Its kernels' sources are likely among them.

use std::ffi::CStr;
use std::time::Duration;

use parking_lot::Mutex;

use super::own_work;

const COUNT: usize = 128;
const MAX_LENGTH: usize = 1024;

/// Such files hold no kernels, and an interpreter opens hundreds of them.
const IGNORED_STARTS: [&[u8]; 4] = [b"/dev/", b"/etc/", b"/proc/", b"/sys/"];
const IGNORED_ENDS: [&[u8]; 4] = [b".pyc", b".so", b".mo", b".class"];

/// A ring of absolute paths, each with a closing zero.
struct Ring {
    paths: [[u8; MAX_LENGTH]; COUNT],
    /// How many were added since the last [`take`].
    added: usize,
}

static RING: Mutex<Ring> = Mutex::new(Ring { paths: [[0; MAX_LENGTH]; COUNT], added: 0 });

/// `write_directory` puts the directory that the path starts from into a buffer, with its separator, and gives its
/// length. This neither allocates nor waits, since a signal handler or an allocator may open a file.
pub fn note(path: &CStr, write_directory: impl FnOnce(&mut [u8]) -> Option<usize>) {
    let is_ignored = IGNORED_STARTS.iter().any(|start| path.to_bytes().starts_with(start))
        || IGNORED_ENDS.iter().any(|end| path.to_bytes().ends_with(end));
    if is_ignored || own_work::works_for_clsan() {
        return;
    }
    let Some(mut ring) = RING.try_lock() else { return };
    let index = ring.added % COUNT;
    let slot = &mut ring.paths[index];
    let path = path.to_bytes_with_nul();
    if let Some(rest) = write_directory(slot).and_then(|length| slot.get_mut(length..length + path.len())) {
        rest.copy_from_slice(path);
        ring.added += 1;
    }
}

/// The latest of the files that were opened since the last call.
pub fn take() -> Vec<String> {
    // After a fork, the lock may be held by a thread that no longer exists.
    let Some(mut ring) = RING.try_lock_for(Duration::from_millis(10)) else { return Vec::new() };
    let added = std::mem::take(&mut ring.added);
    let paths = (added.saturating_sub(COUNT)..added).map(|number| &ring.paths[number % COUNT]);
    paths.filter_map(|path| Some(CStr::from_bytes_until_nul(path).ok()?.to_str().ok()?.to_owned())).collect()
}
