//! `--save-sources` and `--use-sources`. Only the launcher touches their directories, on behalf of all processes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use clsan_diagnostic::ProgramSource;
use clsan_ipc::Settings;

use super::saved;
use crate::error::Error;
use crate::symbolize::sources::{is_synthetic, saved_hash};

/// How many files a sentence of the summary names.
const MAX_LISTED: usize = 10;

#[derive(Default)]
pub struct SourceDirectories {
    save_to: Option<PathBuf>,
    use_from: Option<PathBuf>,
    /// The files in `save_to`, and those in `use_from` that are as they were saved, by the hashes in their names.
    saved: HashMap<String, PathBuf>,
    unedited: HashMap<String, PathBuf>,
    edits: BTreeMap<String, Edit>,
    /// Sources in `use_from` whose names have no hash.
    strays: Vec<PathBuf>,
    /// The files that stand for programs of this run, other than edits.
    of_this_run: BTreeSet<PathBuf>,
    failure: Option<io::Error>,
}

struct Edit {
    path: PathBuf,
    text: String,
    is_used: bool,
}

impl SourceDirectories {
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        let mut this =
            Self { save_to: settings.save_sources.clone(), use_from: settings.use_sources.clone(), ..Self::default() };
        if let Some(directory) = &this.save_to {
            if directory.ancestors().find(|nearest| nearest.exists()).is_some_and(|nearest| !nearest.is_dir()) {
                return Err(Error::Write(directory.clone(), io::Error::other("--save-sources takes a directory")));
            }
            let files = sources_in(directory).unwrap_or_default().into_iter();
            this.saved = files.filter_map(|path| Some((saved_hash(path.to_str()?)?.into(), path))).collect();
        }
        let Some(directory) = &this.use_from else { return Ok(this) };
        let files = match sources_in(directory) {
            // The first run with both options has yet to fill it.
            Err(error) if error.kind() == io::ErrorKind::NotFound && this.use_from == this.save_to => Vec::new(),
            result => result.map_err(|error| {
                Error::Read(
                    directory.clone(),
                    format!("{error}; --use-sources takes a directory that --save-sources wrote"),
                )
            })?,
        };
        files.into_iter().try_for_each(|path| this.read(path))?;
        Ok(this)
    }

    fn read(&mut self, path: PathBuf) -> Result<(), Error> {
        let Some(hash) = saved_hash(&path.to_string_lossy()).map(String::from) else {
            self.strays.push(path);
            return Ok(());
        };
        let text = saved::read(&path).map_err(|error| Error::Read(path.clone(), error.to_string()))?;
        if saved::hash(&text) == hash {
            self.unedited.insert(hash, path);
        } else if let Some(other) = self.edits.insert(hash, Edit { path: path.clone(), text, is_used: false }) {
            let [one, other] = [other.path, path].map(|path| path.display().to_string());
            return Err(Error::Usage(format!("{one} and {other} are edits of the same program; move one away")));
        }
        Ok(())
    }

    /// Saves a program that is about to be built. Returns it with the user's edits, if it has any.
    pub fn exchange(&mut self, mut source: ProgramSource) -> Option<ProgramSource> {
        let name = first_line_name(&source.text).unwrap_or("<program>").to_owned();
        let mut is_edited = self.exchange_text(&name, "cl", &mut source.text, Some(&source.options));
        for (name, text) in &mut source.headers {
            is_edited |= self.exchange_text(name, "h", text, None);
        }
        is_edited.then_some(source)
    }

    /// Returns whether an edit has replaced the text.
    fn exchange_text(&mut self, name: &str, extension: &str, text: &mut String, options: Option<&str>) -> bool {
        let hash = saved::hash(text);
        match self.save(&hash, name, extension, text, options) {
            Ok(path) => self.of_this_run.extend(path.or_else(|| self.unedited.get(&hash).cloned())),
            Err(error) => self.failure = Some(error),
        }
        let Some(edit) = self.edits.get_mut(&hash) else { return false };
        edit.is_used = true;
        *text = with_own_lines(&edit.path, &edit.text);
        true
    }

    fn save(
        &mut self,
        hash: &str,
        name: &str,
        extension: &str,
        text: &str,
        options: Option<&str>,
    ) -> io::Result<Option<PathBuf>> {
        let Some(directory) = &self.save_to else { return Ok(None) };
        if !self.saved.contains_key(hash) {
            let path = directory.join(format!("{}-{hash}.{extension}", saved::stem(name, text)));
            fs::create_dir_all(directory)?;
            saved::write_new(&path, &saved::normalised(text))?;
            self.saved.insert(hash.into(), path);
        }
        let path = &self.saved[hash];
        if let Some(options) = options {
            saved::add_line(&path.with_extension("options"), &options.replace(['\r', '\n'], " "))?;
        }
        Ok(Some(path.clone()))
    }

    pub fn files_of_this_run(&self) -> impl Iterator<Item = &Path> {
        self.of_this_run.iter().map(PathBuf::as_path)
    }

    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        if let Some(directory) = self.save_to.as_deref().map(Path::display) {
            notices.push(match (&self.failure, self.of_this_run.len()) {
                (Some(error), _) => format!("not all sources were saved: cannot write in {directory}: {error}"),
                (None, 0) => format!("no source was saved in {directory}, since no program was built from OpenCL C"),
                (None, 1) => format!("1 source is saved in {directory}"),
                (None, count) => format!("{count} sources are saved in {directory}"),
            });
        }
        let edits = |is_used| self.edits.values().filter(move |edit| edit.is_used == is_used).map(|edit| &edit.path);
        notices.extend(listed(edits(true)).map(|files| format!("built in place of the program's own source: {files}")));
        notices
            .extend(listed(edits(false)).map(|files| format!("edited, but matching no program of this run: {files}")));
        let not_saved = |files| format!("matching no program, since --save-sources gives no such name: {files}");
        notices.extend(listed(self.strays.iter()).map(not_saved));
        if let Some(directory) = self.use_from.as_ref().filter(|_| self.edits.is_empty()) {
            notices.push(format!("no program was replaced, since no source in {} is edited", directory.display()));
        }
        notices
    }
}

fn sources_in(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let is_source = |path: &PathBuf| {
        // Editors keep their locks and backups in hidden files.
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        path.extension().is_some_and(|extension| extension == "cl" || extension == "h") && !is_hidden && path.is_file()
    };
    let mut files: Vec<_> = fs::read_dir(directory)?.flatten().map(|entry| entry.path()).filter(is_source).collect();
    files.sort();
    Ok(files)
}

fn listed<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Option<String> {
    let names: Vec<_> = paths.map(|path| path.display().to_string()).collect();
    let (shown, rest) = names.split_at(names.len().min(MAX_LISTED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!shown.is_empty()).then(|| shown.join(", ") + &more)
}

/// Whether a line is `#line 12 "file"`, or a preprocessor's `# 12 "file"`.
fn is_line_directive(line: &str) -> bool {
    let Some(rest) = line.trim_start().strip_prefix('#').map(str::trim_start) else { return false };
    rest.split_whitespace().next().is_some_and(|word| word == "line" || word.parse::<u32>().is_ok())
}

/// The first file that a `#line` names.
fn first_line_name(text: &str) -> Option<&str> {
    text.lines()
        .filter(|line| is_line_directive(line))
        .filter_map(|line| line.split('"').nth(1))
        .find(|name| !is_synthetic(name))
}

/// An edited text, with directives that give each line its place in that file.
fn with_own_lines(path: &Path, text: &str) -> String {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let quoted = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let lines = text.lines().map(|line| if is_line_directive(line) { "" } else { line });
    lines.fold(format!("#line 1 \"{quoted}\"\n"), |text, line| text + line + "\n")
}
