//! Copies of the texts that fit no file, kept in the user's cache so that a report's places can be opened later.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use clsan_os::fs::claim_directory;
use clsan_toolchain::cache::{self, Choice};

use super::saved;
use crate::symbolize::sources::saved_hash;

/// How much of earlier runs' copies is kept.
const KEPT_BYTES: u64 = 64 << 20;
/// What a file counts as at least, which also bounds their number.
const LEAST_BYTES: u64 = 32 << 10;

#[derive(Default)]
pub struct Copies {
    directory: Option<PathBuf>,
    paths: HashMap<usize, (Rc<str>, PathBuf)>,
    failure: Option<io::Error>,
}

impl Copies {
    /// Saves a text, which the compiler knew by `name`.
    pub fn path_of(&mut self, name: &str, text: &Rc<str>) -> Option<&Path> {
        // Texts are interned, and `paths` keeps each alive.
        let key = text.as_ptr() as usize;
        if !self.paths.contains_key(&key) {
            match self.directory().and_then(|directory| save(&directory, name, text)) {
                Ok(path) => drop(self.paths.insert(key, (text.clone(), path))),
                Err(error) => self.failure = Some(error),
            }
        }
        self.paths.get(&key).map(|(_, path)| path.as_path())
    }

    pub fn notice(&self) -> Option<String> {
        let advice = "`--save-sources DIR` writes it elsewhere";
        self.failure.as_ref().map(|error| format!("a program's text could not be kept in the cache: {error}; {advice}"))
    }

    fn directory(&mut self) -> io::Result<PathBuf> {
        if let Some(known) = &self.directory {
            return Ok(known.clone());
        }
        let chosen =
            if let Choice::Directory(directory) = Choice::from_env() { Some(directory) } else { cache::home() };
        let roots = chosen.into_iter();
        #[cfg(driver)]
        let roots = roots.chain(clsan_os::preload::fallback_directories());
        let mut failure = io::Error::other("there is no cache directory");
        for root in roots {
            let directory = root.join("sources");
            match claim_directory(&root).and_then(|()| claim_directory(&directory)) {
                Ok(()) => {
                    evict(&directory, KEPT_BYTES);
                    return Ok(self.directory.insert(directory).clone());
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

/// A copy that the user has edited stays, and the text gets another name.
fn save(directory: &Path, name: &str, text: &str) -> io::Result<PathBuf> {
    const MAX_NAMES: usize = 100;
    let stem = saved::stem(name, text);
    let hash = saved::hash(text);
    for number in 1..MAX_NAMES {
        let suffix = if number == 1 { String::new() } else { format!(".{number}") };
        let path = directory.join(format!("{stem}{suffix}-{hash}.cl"));
        saved::write_new(&path, &saved::normalised(text))?;
        if is_unedited(&path) {
            // If this fails, the copy is only removed sooner.
            let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(path);
        }
    }
    Err(io::Error::other("edited copies have all of its names"))
}

fn is_unedited(path: &Path) -> bool {
    let name = path.to_string_lossy();
    saved_hash(&name).is_some_and(|hash| saved::read(path).is_ok_and(|text| saved::hash(&text) == hash))
}

/// Removes the copies that were used longest ago, but none that the user has edited.
fn evict(directory: &Path, mut allowed: u64) {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten().filter_map(|entry| {
        let file = entry.metadata().ok().filter(|file| file.is_file())?;
        Some((Reverse(file.modified().ok()?), file.len().max(LEAST_BYTES), entry.path()))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    for (_, size, path) in entries {
        if size > allowed && is_unedited(&path) {
            // Another run may have been quicker.
            let _ = fs::remove_file(&path);
        }
        allowed = allowed.saturating_sub(size);
    }
}

#[test]
fn an_edited_copy_is_neither_overwritten_nor_evicted() {
    let scratch = tempfile::tempdir().unwrap();
    let save = |text| save(scratch.path(), "<program>", text).unwrap();
    let edited = save("kernel void blur() {}");
    fs::write(&edited, "mine").unwrap();
    let [old, new] = ["kernel void blur() {}", "kernel void sharpen() {}"].map(save);
    assert!(old.file_name().unwrap().to_str().unwrap().starts_with("blur.2-"));
    for path in [&edited, &old] {
        File::options().write(true).open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    evict(scratch.path(), LEAST_BYTES);
    assert_eq!(fs::read_to_string(edited).unwrap(), "mine");
    assert_eq!([old.exists(), new.exists()], [false, true]);
}
