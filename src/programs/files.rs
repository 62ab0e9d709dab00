//! Reads the files that a program may have come from, within bounds.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use clsan_os::files::input::{self, ReadError};
use clsan_source_map::{Candidate, Evidence, File, Language};

use crate::symbolize::sources::{KERNEL_EXTENSIONS, is_saved_source};

const HOST_EXTENSIONS: &str =
    "c h cc hh cpp hpp cxx hxx inc inl ipp tpp m mm rs go java kt scala cs swift js ts d zig ipynb";
const SCRIPT_EXTENSIONS: &str = "py pyx jl rb";

const MAX_FILE_BYTES: u64 = 8 << 20;
/// The bounds of one search: the entries listed under each directory, and the bytes looked at.
const MAX_ENTRIES: usize = 10_000;
const MAX_SEARCHED_BYTES: u64 = 48 << 20;
const MAX_KEPT_BYTES: usize = 128 << 20;

/// `None` for a file that a search passes over.
pub fn language(path: &Path) -> Option<Language> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    let is_in = |list: &str| list.split(' ').any(|known| known == extension);
    if KERNEL_EXTENSIONS.contains(&extension.as_str()) {
        Some(Language::OpenCl)
    } else if is_in(SCRIPT_EXTENSIONS) {
        Some(Language::Script)
    } else {
        is_in(HOST_EXTENSIONS).then_some(Language::Host)
    }
}

#[derive(Default)]
pub struct Files {
    contents: HashMap<PathBuf, Contents>,
    kept_bytes: usize,
    /// The source files under each directory that was searched, each with its depth.
    listings: HashMap<PathBuf, Rc<[(PathBuf, usize)]>>,
}

struct Contents {
    /// The size and time of the file. A program may write it anew between builds.
    version: (u64, Option<SystemTime>),
    /// Empty if the file is not text.
    text: String,
    parsed: Option<Rc<File>>,
}

impl Files {
    pub fn line(&mut self, path: &Path, number: u32) -> Option<String> {
        self.read(path)?.text.lines().nth(number.checked_sub(1)? as usize).map(str::to_owned)
    }

    /// Whether a file has each line of a text at its number. Blank lines stand for what `#line` has skipped.
    pub fn has_lines(&mut self, path: &Path, text: &str) -> bool {
        self.read(path).is_some_and(|file| {
            let own = file.text.lines().chain(std::iter::repeat("")).map(str::trim_end);
            text.lines().map(str::trim_end).zip(own).all(|(line, own)| line.is_empty() || line == own)
        })
    }

    /// Starts a search for the files that have at least half of these words.
    pub fn search<'a>(&'a mut self, words: Vec<&'a str>) -> Search<'a> {
        Search { files: self, words, seen: HashSet::new(), searched_bytes: 0, candidates: Vec::new() }
    }

    fn read(&mut self, path: &Path) -> Option<&mut Contents> {
        // Opening a pipe could block.
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let version = (metadata.len(), metadata.modified().ok());
        if self.contents.get(path).is_none_or(|known| known.version != version) {
            let limit = |start: &[u8]| match input::text(start).contains('\0') {
                true => Err(ReadError::WrongSort("it is not text")),
                false => Ok(MAX_FILE_BYTES),
            };
            let text = input::text(&input::read_by_start(path, limit).unwrap_or_default());
            if self.kept_bytes > MAX_KEPT_BYTES {
                self.contents.clear();
                self.kept_bytes = 0;
            }
            self.kept_bytes += text.len();
            self.contents.insert(path.into(), Contents { version, text, parsed: None });
        }
        self.contents.get_mut(path)
    }
}

pub struct Search<'a> {
    files: &'a mut Files,
    words: Vec<&'a str>,
    /// The paths that were considered, and the real paths of the candidates.
    seen: HashSet<PathBuf>,
    searched_bytes: u64,
    pub candidates: Vec<Candidate>,
}

impl Search<'_> {
    /// Only the first mention of a file counts.
    pub fn consider(&mut self, path: &Path, evidence: Evidence, distance: usize) {
        if self.searched_bytes > MAX_SEARCHED_BYTES || !self.seen.insert(path.into()) {
            return;
        }
        let Some(Contents { text, parsed, .. }) = self.files.read(path) else { return };
        self.searched_bytes += text.len() as u64;
        let missing = self.words.iter().filter(|word| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_none());
        if missing.take(self.words.len() / 2 + 1).count() > self.words.len() / 2 {
            return;
        }
        if dunce::canonicalize(path).is_ok_and(|real| real == path || self.seen.insert(real)) {
            // A program may read its kernels from a file of any name.
            let parse = || Rc::new(File::new(text.clone(), language(path).unwrap_or(Language::OpenCl)));
            let file = parsed.get_or_insert_with(parse).clone();
            self.candidates.push(Candidate { path: path.into(), file, evidence, distance });
        }
    }

    /// A saved source fits its program perfectly, and would hide the files that it was made from.
    pub fn consider_unless_saved(&mut self, path: &Path, evidence: Evidence, distance: usize) {
        if !is_saved_source(&path.to_string_lossy()) {
            self.consider(path, evidence, distance);
        }
    }

    /// Considers the source files under some directories, which are in order of nearness.
    pub fn walk(&mut self, roots: &[PathBuf]) {
        const MAX_ROOTS: usize = 24;
        let mut distinct = HashSet::new();
        let mut found = Vec::new();
        for (index, root) in roots.iter().filter(|root| distinct.insert(*root)).take(MAX_ROOTS).enumerate() {
            let listing = self.files.listings.entry(root.clone()).or_insert_with(|| source_files(root).into());
            found.extend(listing.iter().map(|(path, depth)| (path.clone(), index * MAX_ENTRIES + depth)));
        }
        // Kernel files come first, in case the bound is reached.
        found.sort_by_cached_key(|(path, _)| language(path) != Some(Language::OpenCl));
        found.iter().for_each(|(path, distance)| self.consider_unless_saved(path, Evidence::Nearby, *distance));
    }
}

/// The source files under a directory, nearest first, each with its depth.
fn source_files(root: &Path) -> Vec<(PathBuf, usize)> {
    let mut found = Vec::new();
    let mut directories = VecDeque::from([(root.to_owned(), 0)]);
    let mut budget = MAX_ENTRIES;
    while let Some((directory, depth)) = directories.pop_front().filter(|_| budget > 0) {
        for entry in directory.read_dir().into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            let path = entry.path();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(language(&path).map(|_| (path, depth)));
            } else if !entry.file_name().to_string_lossy().starts_with('.') {
                directories.push_back((path, depth + 1));
            }
        }
    }
    found
}
