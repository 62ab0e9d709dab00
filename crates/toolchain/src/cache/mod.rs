//! Keeps compilers' output on disk between runs.
//!
//! An entry is one file, named by the hash of all that went into it, and starts with a hash of its name and its
//! contents. It appears by a rename, so processes need no locks. Any failure is only a miss.

pub mod directory;

use std::ffi::OsStr;
use std::fmt;
use std::fs::{
    DirBuilder, File, {self},
};
use std::hash::Hash;
use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use nix::sys::resource::{Resource, getrlimit};
use xxhash_rust::xxh3::Xxh3;

pub const VARIABLE: &str = "CLSAN_CACHE";
/// How an entry is named until it is whole.
const PARTIAL_PREFIX: &str = ".clsan-partial-";

/// Entries are spread over this many directories, each of which is kept small by itself.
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

/// What [`VARIABLE`] asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Choice {
    Off,
    Default,
    Directory(PathBuf),
}

impl Choice {
    pub fn from_env() -> Self {
        Self::parse(&std::env::var_os(VARIABLE).unwrap_or_default())
    }

    /// The words for a switch are not names of directories. `./off` is.
    fn parse(value: &OsStr) -> Self {
        match value.to_string_lossy().trim().to_lowercase().as_str() {
            "off" | "0" | "false" | "no" | "none" => Self::Off,
            "" | "on" | "1" | "true" | "yes" => Self::Default,
            _ => std::path::absolute(value).map_or(Self::Off, Self::Directory),
        }
    }
}

pub struct Cache {
    directory: PathBuf,
    shelf_bytes: u64,
}

impl Cache {
    /// The cache that `CLSAN_CACHE` chooses. `None` when it is off, or the directory cannot be used.
    pub fn of_user() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<Cache>> = OnceLock::new();
        let open = || match Choice::from_env() {
            Choice::Off => None,
            Choice::Default => Self::open(directory::home()?.join("builds"), SHELF_BYTES),
            Choice::Directory(directory) => Self::open(directory, SHELF_BYTES),
        };
        CACHE.get_or_init(open).as_ref()
    }

    fn open(directory: PathBuf, shelf_bytes: u64) -> Option<Self> {
        directory::claim(&directory).ok()?;
        Some(Self { directory, shelf_bytes })
    }

    fn path(&self, key: Key) -> PathBuf {
        self.directory.join(format!("{:02}/{key}", key.0 % SHELVES))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let file = File::open(self.path(key)).ok()?;
        let contents = read_entry(&file, key)?;
        // Without this the entry is only dropped sooner.
        let _ = file.set_modified(SystemTime::now());
        Some(contents)
    }

    pub fn put(&self, key: Key, contents: &[u8]) {
        let _ = self.try_put(key, contents);
    }

    fn try_put(&self, key: Key, contents: &[u8]) -> Option<()> {
        let path = self.path(key);
        let shelf = path.parent()?;
        let size = (size_of::<Key>() + contents.len()) as u64;
        // A larger write would kill the checked program with SIGXFSZ.
        getrlimit(Resource::RLIMIT_FSIZE).ok()?.0.checked_sub(size)?;
        DirBuilder::new().recursive(true).mode(0o700).create(shelf).ok()?;
        make_room(shelf, self.shelf_bytes.checked_sub(size.next_multiple_of(BLOCK))?)?;
        let mut file = tempfile::NamedTempFile::with_prefix_in(PARTIAL_PREFIX, shelf).ok()?;
        file.write_all(&[&seal(key, contents), contents].concat()).ok()?;
        file.persist(&path).ok().map(drop)
    }
}

fn seal(key: Key, contents: &[u8]) -> [u8; size_of::<Key>()] {
    Key::of((key, contents)).0.to_le_bytes()
}

/// The contents of a file, if it is a whole entry for this key.
fn read_entry(file: &File, key: Key) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(SHELF_BYTES).read_to_end(&mut bytes).ok()?;
    let contents = bytes.split_off(bytes.len().min(size_of::<Key>()));
    (bytes == seal(key, &contents)).then_some(contents)
}

fn key_in_name(path: &Path) -> Option<Key> {
    let name = path.file_name()?.to_str()?;
    u128::from_str_radix(name, 16).ok().map(Key).filter(|key| key.to_string() == name)
}

fn is_partial(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PARTIAL_PREFIX.as_bytes()))
}

/// Drops the entries that were used longest ago, until the rest take no more than `allowed` bytes. Other programs name
/// files by hashes too, so a file is dropped only when its seal proves that it is an entry.
fn make_room(shelf: &Path, mut allowed: u64) -> Option<()> {
    let entries = fs::read_dir(shelf).ok()?.flatten().filter_map(|entry| {
        let path = Some(entry.path()).filter(|path| key_in_name(path).is_some() || is_partial(path))?;
        let file = entry.metadata().ok().filter(|file| file.is_file() && file.len() <= SHELF_BYTES)?;
        Some((file.modified().ok()?, file.len().next_multiple_of(BLOCK), path))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    for (_, size, path) in entries.into_iter().rev() {
        let is_sealed = || read_entry(&File::open(&path).ok()?, key_in_name(&path)?);
        if size > allowed && (is_partial(&path) || is_sealed().is_some()) {
            // Another process may have been quicker.
            let _ = fs::remove_file(&path);
        }
        allowed = allowed.saturating_sub(size);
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
        let (_scratch, cache) = cache(SHELF_BYTES);
        let key = Key::of("kernel");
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
    fn a_full_shelf_keeps_files_that_are_not_its_entries() {
        let (_scratch, cache) = cache(BLOCK);
        cache.put(Key(0), b"code");
        let others = [cache.path(Key(SHELVES)), cache.path(Key(0)).with_file_name("frames.raw")];
        others.iter().for_each(|path| fs::write(path, [7; 2 * BLOCK as usize]).unwrap());
        cache.put(Key(2 * SHELVES), b"code");
        assert!(others.iter().all(|path| path.exists()));
        assert_eq!([Key(0), Key(2 * SHELVES)].map(|key| cache.get(key).is_some()), [false, true]);
    }

    #[test]
    fn a_switch_in_any_spelling_is_not_a_directory() {
        let choices = ["OFF", " Off\r", "0", "", "On", "/off"].map(|value| Choice::parse(value.as_ref()));
        assert_eq!(
            choices,
            [Choice::Off, Choice::Off, Choice::Off, Choice::Default, Choice::Default, Choice::Directory("/off".into())]
        );
    }

    #[test]
    fn readers_never_see_half_an_entry() {
        let (_scratch, cache) = cache(SHELF_BYTES);
        let key = Key::of("shared");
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
    fn a_directory_that_others_can_write_is_refused() {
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
