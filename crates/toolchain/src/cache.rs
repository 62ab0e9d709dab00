//! Keeps compilers' output on disk between runs.
//!
//! An entry is one file, named by the hash of all that went into it, and starts with a hash of its name and its
//! contents. It appears by a rename, so processes need no locks. Any failure is only a miss.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File};
use std::hash::Hash;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use clsan_os::fs::{check_size_limit, claim_directory, create_private_directory};
use xxhash_rust::xxh3::Xxh3;

pub const VARIABLE: &str = "CLSAN_CACHE";
/// How an entry is named while it is being written.
const PARTIAL_PREFIX: &str = ".clsan-partial-";

/// Entries are spread over this many directories, each with its own size limit.
const SHARDS: u128 = 64;
const SHARD_BYTES: u64 = 8 << 20;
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

/// clsan's part of the user's cache directory. It may not exist yet.
pub fn home() -> Option<PathBuf> {
    Some(dirs::cache_dir().filter(|path| path.is_absolute())?.join("clsan"))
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

    /// `off`, `on` and their synonyms are not taken for directories. `./off` is.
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
    shard_bytes: u64,
}

impl Cache {
    /// The cache that `CLSAN_CACHE` chooses. `None` when it is off, or the directory cannot be used.
    pub fn of_user() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<Cache>> = OnceLock::new();
        let open = || match Choice::from_env() {
            Choice::Off => None,
            Choice::Default => Self::open(home()?.join("builds"), SHARD_BYTES),
            Choice::Directory(directory) => Self::open(directory, SHARD_BYTES),
        };
        CACHE.get_or_init(open).as_ref()
    }

    fn open(directory: PathBuf, shard_bytes: u64) -> Option<Self> {
        claim_directory(&directory).ok()?;
        Some(Self { directory, shard_bytes })
    }

    fn path(&self, key: Key) -> PathBuf {
        self.directory.join(format!("{:02}/{key}", key.0 % SHARDS))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let file = File::open(self.path(key)).ok()?;
        let contents = read_entry(&file, key)?;
        // If this fails, the entry is only evicted sooner.
        let _ = file.set_modified(SystemTime::now());
        Some(contents)
    }

    pub fn put(&self, key: Key, contents: &[u8]) {
        let _ = self.try_put(key, contents);
    }

    fn try_put(&self, key: Key, contents: &[u8]) -> Option<()> {
        let path = self.path(key);
        let shard = path.parent()?;
        let size = size_of::<Key>() + contents.len();
        check_size_limit(size).ok()?;
        create_private_directory(shard).ok()?;
        evict(shard, self.shard_bytes.checked_sub((size as u64).next_multiple_of(BLOCK))?)?;
        let mut file = tempfile::NamedTempFile::with_prefix_in(PARTIAL_PREFIX, shard).ok()?;
        file.write_all(&[&checksum(key, contents), contents].concat()).ok()?;
        file.persist(&path).ok().map(drop)
    }
}

fn checksum(key: Key, contents: &[u8]) -> [u8; size_of::<Key>()] {
    Key::of((key, contents)).0.to_le_bytes()
}

/// The contents of a file, if it is a whole entry for this key.
fn read_entry(file: &File, key: Key) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(SHARD_BYTES).read_to_end(&mut bytes).ok()?;
    let contents = bytes.split_off(bytes.len().min(size_of::<Key>()));
    (bytes == checksum(key, &contents)).then_some(contents)
}

fn key_in_name(path: &Path) -> Option<Key> {
    let name = path.file_name()?.to_str()?;
    u128::from_str_radix(name, 16).ok().map(Key).filter(|key| key.to_string() == name)
}

fn is_partial(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PARTIAL_PREFIX.as_bytes()))
}

/// Evicts the least recently used entries, until the rest take no more than `allowed` bytes. Other programs name files
/// by hashes too, so a file is removed only when its checksum proves that it is an entry.
fn evict(shard: &Path, mut allowed: u64) -> Option<()> {
    let entries = fs::read_dir(shard).ok()?.flatten().filter_map(|entry| {
        let path = Some(entry.path()).filter(|path| key_in_name(path).is_some() || is_partial(path))?;
        let file = entry.metadata().ok().filter(|file| file.is_file() && file.len() <= SHARD_BYTES)?;
        Some((file.modified().ok()?, file.len().next_multiple_of(BLOCK), path))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    for (_, size, path) in entries.into_iter().rev() {
        let is_entry = || read_entry(&File::open(&path).ok()?, key_in_name(&path)?);
        if size > allowed && (is_partial(&path) || is_entry().is_some()) {
            // Another process may have been quicker.
            let _ = fs::remove_file(&path);
        }
        allowed = allowed.saturating_sub(size);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(shard_bytes: u64) -> (tempfile::TempDir, Cache) {
        let scratch = tempfile::tempdir().unwrap();
        let cache = Cache::open(scratch.path().join("builds"), shard_bytes).unwrap();
        (scratch, cache)
    }

    #[test]
    fn damage_is_a_miss_that_the_next_put_repairs() {
        let (_scratch, cache) = cache(SHARD_BYTES);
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
    fn a_full_shard_drops_what_was_used_longest_ago() {
        let (_scratch, cache) = cache(2 * BLOCK);
        let [old, used, new] = [0, 1, 2].map(|number| Key(number * SHARDS));
        for key in [used, old] {
            cache.put(key, b"code");
            File::open(cache.path(key)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        cache.get(used).unwrap();
        cache.put(new, b"code");
        cache.put(Key(3 * SHARDS), &[0; 3 * BLOCK as usize]);
        assert_eq!([old, used, new, Key(3 * SHARDS)].map(|key| cache.get(key).is_some()), [false, true, true, false]);
    }

    #[test]
    fn a_full_shard_keeps_files_that_are_not_its_entries() {
        let (_scratch, cache) = cache(BLOCK);
        cache.put(Key(0), b"code");
        let others = [cache.path(Key(SHARDS)), cache.path(Key(0)).with_file_name("frames.raw")];
        others.iter().for_each(|path| fs::write(path, [7; 2 * BLOCK as usize]).unwrap());
        cache.put(Key(2 * SHARDS), b"code");
        assert!(others.iter().all(|path| path.exists()));
        assert_eq!([Key(0), Key(2 * SHARDS)].map(|key| cache.get(key).is_some()), [false, true]);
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
        let (_scratch, cache) = cache(SHARD_BYTES);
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
    fn a_replaced_tool_has_another_key() {
        let tool = tempfile::NamedTempFile::new().unwrap();
        let before = Key::of_tool(tool.path());
        fs::write(tool.path(), "newer").unwrap();
        assert_ne!(Key::of_tool(tool.path()), before);
    }
}
