//! The texts of the programs that were built, and the files that they came from.
//!
//! A place in a text becomes, in this order of preference, a place in the file that the text names, in the file that
//! [`clsan_source_map`] finds to fit, in the directory of `--save-sources`, or in a copy in the cache. Nothing is read
//! or parsed until a place is asked for.

mod clues;
mod copies;
mod directories;
mod files;
mod saved;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clsan_diagnostic::{Location, SourceText, TextId};
use clsan_ipc::BuiltTexts;
use clsan_os::path::is_unc;
use clsan_source_map::{Definition, Evidence, Language, Origin, Position, Program};
use clues::Clues;
use copies::Copies;
pub use directories::SourceDirectories;
use files::Files;

use crate::symbolize::Modules;
use crate::symbolize::sources::is_synthetic;

/// How many of the files that a process opened before its latest build are remembered.
const MAX_OPENED: usize = 512;

#[derive(Default)]
pub struct Programs {
    pub directories: SourceDirectories,
    texts: HashMap<TextId, Text>,
    /// Each text once, however many processes build it.
    contents: HashSet<Rc<str>>,
    /// By process, the latest last.
    opened: HashMap<u32, Vec<Rc<Path>>>,
    files: Files,
    copies: Copies,
}

struct Text {
    name: String,
    contents: Rc<str>,
    clues: Clues,
    /// Whether the file of that name has the text on the same lines.
    is_verbatim: Option<bool>,
    program: Option<Program>,
    origins: HashMap<(Definition, Among), Origin>,
}

/// The files in which a definition is looked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Among {
    UsersFiles,
    SavedSources,
}

impl Programs {
    pub fn add(&mut self, BuiltTexts { texts, process, directory, calls, opened }: BuiltTexts) {
        let just_read: Vec<Rc<Path>> = opened.iter().map(|path| Path::new(path).into()).collect();
        let earlier = self.opened.entry(process).or_default();
        earlier.retain(|path| !just_read.contains(path));
        earlier.drain(..earlier.len().saturating_sub(MAX_OPENED));
        let directory = PathBuf::from(directory);
        let names = texts.iter().map(|text| &text.name).filter(|name| !is_synthetic(name) && !is_unc(name));
        let named = names.map(|name| directory.join(name)).collect();
        let clues =
            Clues { just_read: just_read.clone(), read_earlier: earlier.as_slice().into(), named, directory, calls };
        earlier.extend(just_read);
        for SourceText { id, name, text } in texts {
            if let Some(known) = self.texts.get_mut(&id) {
                // The same text may now have come from another file, and then neither is certain.
                if known.clues.add_just_read(&clues.just_read) {
                    known.origins.clear();
                }
                continue;
            }
            let contents = self.contents.get(text.as_str()).cloned().unwrap_or_else(|| text.into());
            self.contents.insert(contents.clone());
            self.texts.insert(
                id,
                Text {
                    name,
                    contents,
                    clues: clues.clone(),
                    is_verbatim: None,
                    program: None,
                    origins: HashMap::new(),
                },
            );
        }
    }

    /// The place in a file that can be opened, for a place in a program's text.
    pub fn locate(&mut self, at: &Location, modules: &mut Modules) -> Option<Location> {
        let text = self.texts.get_mut(&at.text?).filter(|text| at.line > 0 && !is_unc(&text.name))?;
        let in_file = |path: &Path| Location { file: path.to_string_lossy().into(), ..at.clone() };
        let named = Some(text.clues.directory.join(&text.name)).filter(|_| !is_synthetic(&text.name));
        if let Some(path) = &named
            && *text.is_verbatim.get_or_insert_with(|| self.files.has_lines(path, &text.contents))
        {
            return Some(in_file(path));
        }
        if let Some(place) = self.origin(at, modules) {
            return Some(place);
        }
        // A generator's `#line` leads to its own input, which is in another language.
        if let Some(path) = named.filter(|path| files::language(path) != Some(Language::OpenCl))
            && let Some(line) = self.files.line(&path, at.line)
        {
            return Some(Location { column: 0, source: Some(line), ..in_file(&path) });
        }
        self.search(at, Among::SavedSources, modules).or_else(|| {
            let text = &self.texts[&at.text?];
            self.copies.path_of(&text.name, &text.contents).map(in_file)
        })
    }

    /// The place in one of the user's files that has the same code.
    pub fn origin(&mut self, at: &Location, modules: &mut Modules) -> Option<Location> {
        self.search(at, Among::UsersFiles, modules)
    }

    fn search(&mut self, at: &Location, among: Among, modules: &mut Modules) -> Option<Location> {
        let Text { contents, clues, program, origins, .. } = self.texts.get_mut(&at.text?)?;
        let program = &*program.get_or_insert_with(|| Program::new(saved::normalised(contents)));
        let anchor = program.anchor(Position { line: at.line, column: at.column }, at.function.as_deref())?;
        let origin = origins.entry((program.definition(anchor), among)).or_insert_with_key(|(definition, _)| {
            let mut search = self.files.search(program.distinctive_words(definition));
            if among == Among::SavedSources {
                self.directories.files_of_this_run().for_each(|path| search.consider(path, Evidence::Involved, 0));
                return Origin::among(&search.candidates, program, definition);
            }
            let frames = clues.frames(modules);
            clues.involved_files(&frames).for_each(|(path, evidence)| search.consider_unless_saved(path, evidence, 0));
            let origin = Origin::among(&search.candidates, program, definition);
            if origin.is_conclusive() {
                return origin;
            }
            search.walk(&clues.directories(&frames));
            Origin::among(&search.candidates, program, definition)
        });
        let (candidate, Position { line, column }) = origin.locate(program, anchor)?;
        Some(Location {
            file: candidate.path.to_string_lossy().into(),
            line,
            column: if at.column == 0 { 0 } else { column },
            source: candidate.file.line(line).map(str::to_owned),
            ..at.clone()
        })
    }

    /// Sentences for the summary.
    pub fn notices(&self) -> Vec<String> {
        self.directories.notices().into_iter().chain(self.copies.notice()).collect()
    }
}
