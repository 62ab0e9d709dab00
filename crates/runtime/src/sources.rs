//! Tells the launcher what each program was built from, and builds the user's edit in its place if there is one.
//!
//! Programs keep binaries between runs, so a unit holds its source as the program gave it. That lets an edit replace
//! a binary, and keeps the edit out of later runs that do not ask for it.

use clsan_diagnostic::{ProgramSource, SourceText, Stack};
use clsan_engine::{BuildError, Compiled, Target, Unit};
use clsan_ipc::{BuiltTexts, Message};
use clsan_os::opened_files;

use crate::{findings, settings, vendor};

pub type Headers = [(String, Vec<u8>)];

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Run,
    /// A replay has the target of its file, and keeps an edit that was captured.
    Replay(&'a Target),
}

impl Purpose<'_> {
    fn compile(self, text: &[u8], options: &str, headers: &Headers) -> Result<Compiled, Box<BuildError>> {
        match self {
            Self::Run => vendor::compile(text, options, headers),
            Self::Replay(target) => clsan_engine::compile(text, options, headers, target),
        }
    }
}

pub fn compile(text: &[u8], options: &str, headers: &Headers, purpose: Purpose) -> Result<Compiled, Box<BuildError>> {
    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let source = ProgramSource {
        text: lossy(text),
        options: options.trim().into(),
        headers: headers.iter().map(|(name, text)| (name.clone(), lossy(text))).collect(),
    };
    let edit = edit_of(&source);
    let Compiled { unit, log } = match &edit {
        Some(edit) => compile_source(edit, purpose)?,
        None => purpose.compile(text, options, headers)?,
    };
    Ok(Compiled { unit: unit.with_source(source, edit.is_some()), log })
}

/// Compiles again those units of a binary that are not what this run would make of their source.
pub fn update(units: &[Unit], purpose: Purpose) -> Result<Vec<Unit>, Box<BuildError>> {
    let update = |unit: &Unit| {
        let Some(source) = unit.source() else {
            if has_source_options() && unit.spirv().is_none() {
                findings::notice(
                    "a program was neither saved nor replaced, since it came from a binary of an earlier clsan; clear \
                     the program's cache of binaries, or capture the launch again",
                );
            }
            return Ok(unit.clone());
        };
        let edit = edit_of(source);
        if edit.is_none() && (!unit.is_edited() || matches!(purpose, Purpose::Replay(_))) {
            return Ok(unit.clone());
        }
        Ok(compile_source(edit.as_ref().unwrap_or(source), purpose)?.unit.with_source(source.clone(), edit.is_some()))
    };
    units.iter().map(update).collect()
}

/// The text that a unit was compiled from: its program's own, or the user's edit.
pub fn compiled_from(unit: &Unit) -> Option<ProgramSource> {
    if unit.is_edited() { edit_of(unit.source()?) } else { unit.source().cloned() }
}

fn has_source_options() -> bool {
    settings().save_sources.is_some() || settings().use_sources.is_some()
}

fn edit_of(source: &ProgramSource) -> Option<ProgramSource> {
    has_source_options().then(|| clsan_ipc::edit_of(source.clone())).flatten()
}

fn compile_source(source: &ProgramSource, purpose: Purpose) -> Result<Compiled, Box<BuildError>> {
    let headers: Vec<_> = source.headers.iter().map(|(name, text)| (name.clone(), text.clone().into())).collect();
    purpose.compile(source.text.as_bytes(), &source.options, &headers)
}

/// Must precede the findings that have places in these units. `calls` created and built the program.
pub fn announce(units: &[Unit], calls: Vec<Stack>) {
    send(units.iter().flat_map(Unit::texts).collect(), calls);
}

pub fn announce_failure(error: &BuildError, calls: Vec<Stack>) {
    send(error.text.iter().cloned().collect(), calls);
}

fn send(texts: Vec<SourceText>, calls: Vec<Stack>) {
    if !texts.is_empty() {
        let directory = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        let built = BuiltTexts { texts, process: std::process::id(), directory, calls, opened: opened_files::take() };
        clsan_ipc::send(&Message::Built(built));
    }
}
