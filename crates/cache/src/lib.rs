//! Keeps compilers' output on disk between runs.
//!
//! An entry is one file, named by the hash of all that went into it, and starts with a hash of its name and its
//! contents. It appears by a rename, so processes need no locks. Any failure is only a miss.

pub mod folder;

use std::fmt;
use std::fs::{self, DirBuilder, File};
use std::hash::Hash;
use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use xxhash_rust::xxh3::Xxh3;

/// Entries are spread over this many folders, each of which is kept small by itself.
const SHELVES: u128 = 64;
const SHELF_BYTES: u64 = 8 << 20;
/// What even the smallest file takes on disk.
const BLOCK: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u128);

impl Key {
    pub fn of(inputs: impl Hash) -> Self {
        let mut hasher = Xxh3::new();
        (env!("CARGO_PKG_VERSION"), inputs).hash(&mut hasher);
        Self(hasher.digest128())
    }

    /// Changes when a tool is replaced.
    pub fn of_tool(path: &Path) -> Self {
        Self::of((path, path.metadata().ok().map(|file| (file.len(), file.modified().ok()))))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:032x}", self.0)
    }
}

pub struct Cache {
    folder: PathBuf,
    shelf_bytes: u64,
}

impl Cache {
    /// The cache in `CLSAN_CACHE`, or else in the user's cache folder. `None` when that variable is `off`, or the
    /// folder cannot be used.
    pub fn of_user() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<Cache>> = OnceLock::new();
        let open = || {
            let chosen = match std::env::var_os("CLSAN_CACHE").filter(|value| !value.is_empty()) {
                Some(value) if value == "off" => return None,
                Some(value) => std::path::absolute(value).ok()?,
                None => folder::home()?.join("builds"),
            };
            Self::open(chosen, SHELF_BYTES)
        };
        CACHE.get_or_init(open).as_ref()
    }

    fn open(folder: PathBuf, shelf_bytes: u64) -> Option<Self> {
        folder::claim(&folder).ok()?;
        Some(Self { folder, shelf_bytes })
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{:02}/{key}", key.0 % SHELVES))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let (file, mut bytes) = (File::open(self.path(key)).ok()?, Vec::new());
        (&file).take(self.shelf_bytes).read_to_end(&mut bytes).ok()?;
        let contents = bytes.get(size_of::<Key>()..).filter(|contents| bytes.starts_with(&seal(key, contents)))?;
        // Without this the entry is only dropped sooner.
        let _ = file.set_modified(SystemTime::now());
        Some(contents.to_vec())
    }

    pub fn put(&self, key: Key, contents: &[u8]) {
        let _ = self.try_put(key, contents);
    }

    fn try_put(&self, key: Key, contents: &[u8]) -> Option<()> {
        let path = self.path(key);
        let (shelf, size) = (path.parent()?, (size_of::<Key>() + contents.len()) as u64);
        DirBuilder::new().recursive(true).mode(0o700).create(shelf).ok()?;
        make_room(shelf, self.shelf_bytes.checked_sub(size.next_multiple_of(BLOCK))?)?;
        let mut file = tempfile::NamedTempFile::new_in(shelf).ok()?;
        file.write_all(&[&seal(key, contents), contents].concat()).ok()?;
        file.persist(&path).ok().map(drop)
    }
}

fn seal(key: Key, contents: &[u8]) -> [u8; size_of::<Key>()] {
    Key::of((key, contents)).0.to_le_bytes()
}

/// Drops the entries that were used longest ago, until the rest take no more than `allowed` bytes.
fn make_room(shelf: &Path, mut allowed: u64) -> Option<()> {
    let entries = fs::read_dir(shelf).ok()?.flatten().filter_map(|entry| {
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len().next_multiple_of(BLOCK), entry.path()))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    for (_, size, path) in entries.into_iter().rev() {
        allowed = allowed.checked_sub(size).unwrap_or_else(|| {
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
            0
        });
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn cache(shelf_bytes: u64) -> (tempfile::TempDir, Cache) {
        let scratch = tempfile::tempdir().unwrap();
        let cache = Cache::open(scratch.path().join("builds"), shelf_bytes).unwrap();
        (scratch, cache)
    }

    #[test]
    fn damage_is_a_miss_that_the_next_put_mends() {
        let ((_scratch, cache), key) = (cache(SHELF_BYTES), Key::of("kernel"));
        cache.put(key, b"machine code");
        let whole = fs::read(cache.path(key)).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped[..], &whole[..position]] {
                fs::write(cache.path(key), damaged).unwrap();
                assert_eq!(cache.get(key), None);
            }
        }
        cache.put(key, b"machine code");
        assert_eq!(cache.get(key).unwrap(), b"machine code");
    }

    #[test]
    fn a_full_shelf_drops_what_was_used_longest_ago() {
        let (_scratch, cache) = cache(2 * BLOCK);
        let [old, used, new] = [0, 1, 2].map(|number| Key(number * SHELVES));
        for key in [used, old] {
            cache.put(key, b"code");
            File::open(cache.path(key)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        cache.get(used).unwrap();
        cache.put(new, b"code");
        cache.put(Key(3 * SHELVES), &[0; 3 * BLOCK as usize]);
        assert_eq!([old, used, new, Key(3 * SHELVES)].map(|key| cache.get(key).is_some()), [false, true, true, false]);
    }

    #[test]
    fn readers_never_see_half_an_entry() {
        let ((_scratch, cache), key) = (cache(SHELF_BYTES), Key::of("shared"));
        cache.put(key, &[0; 50_000]);
        std::thread::scope(|scope| {
            for byte in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.put(key, &[byte; 50_000]);
                        assert_eq!(cache.get(key).unwrap().len(), 50_000);
                    }
                });
            }
        });
    }

    #[test]
    fn a_folder_that_others_can_write_is_refused() {
        let scratch = tempfile::tempdir().unwrap();
        fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::open(scratch.path().into(), SHELF_BYTES).is_none());
    }

    #[test]
    fn a_replaced_tool_has_another_key() {
        let tool = tempfile::NamedTempFile::new().unwrap();
        let before = Key::of_tool(tool.path());
        fs::write(tool.path(), "newer").unwrap();
        assert_ne!(Key::of_tool(tool.path()), before);
    }
}
