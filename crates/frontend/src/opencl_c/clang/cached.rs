//! Caches clang's output.

use std::process::Command;

use clsan_toolchain::cache::{Cache, Key};

use super::process;
use crate::error::BuildResult;

/// Part of the key. It excludes the entries of earlier versions of clsan, which may hold truncated output.
const WHOLE_OUTPUT: &str = "whole";

/// What makes clang read other files, whose text [`expand_includes`] gives.
const INCLUDES: [&str; 2] = ["include", "import"];
/// What makes clang's output depend on more than that text.
const UNREPEATABLE: [&str; 4] = ["embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// Like [`process::run`]. A source that may read other files is keyed by its text with theirs, which only clang can
/// tell: a new file may hide one further down the include path.
pub fn run(command: &Command, source: &[u8]) -> BuildResult<(String, String)> {
    let Some((cache, key)) = Cache::of_user().and_then(|cache| Some((cache, key_of(command, source)?))) else {
        return process::run(command, source);
    };
    let entry = cache.get(key).and_then(|entry| String::from_utf8(entry).ok());
    if let Some((llvm, log)) = entry.as_ref().and_then(|entry| entry.split_once('\0')) {
        return Ok((llvm.into(), log.into()));
    }
    let (llvm, log) = process::run(command, source)?;
    // A header may have changed while clang ran.
    if !llvm.is_empty() && key_of(command, source) == Some(key) {
        cache.put(key, format!("{llvm}\0{log}").as_bytes());
    }
    Ok((llvm, log))
}

/// `None` if the output must not be cached.
fn key_of(command: &Command, source: &[u8]) -> Option<Key> {
    let arguments: Vec<_> = command.get_args().collect();
    let inputs = || arguments.iter().map(|argument| argument.as_encoded_bytes()).chain([source]);
    // Embedded headers are in a directory whose name never comes again.
    if inputs().any(|text| mentions(text, &UNREPEATABLE) || text.ends_with(super::INPUT_NAME.as_bytes())) {
        return None;
    }
    let expanded =
        if inputs().any(|text| mentions(text, &INCLUDES)) { expand_includes(command, source)? } else { String::new() };
    Some(Key::of((WHOLE_OUTPUT, Key::of_tool(command.get_program().as_ref()), &arguments, source, expanded)))
}

/// The source with the names and the unchanged text of all that it includes.
fn expand_includes(command: &Command, source: &[u8]) -> Option<String> {
    let mut expand = Command::new(command.get_program());
    expand.args(command.get_args()).args(["-E", "-frewrite-includes", "-Qunused-arguments", "-w"]);
    let (text, _) = process::run(&expand, source).ok()?;
    // Different bytes that are not UTF-8 would look alike.
    (!text.is_empty() && !text.contains(char::REPLACEMENT_CHARACTER) && !mentions(text.as_bytes(), &UNREPEATABLE))
        .then_some(text)
}

fn mentions(text: &[u8], words: &[&str]) -> bool {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n").replace("\\\n", "");
    let is_word =
        |word: &&str| text.match_indices(word).any(|(at, _)| !text[at + word.len()..].starts_with(char::is_alphabetic));
    words.iter().any(is_word)
}

#[test]
fn every_way_to_read_a_file_is_seen() {
    for text in [
        "#include \"a.h\"",
        "# /**/ include<a.h>",
        "#inc\\\nlude A",
        "#inc\\\r\nlude A",
        "#if __has_include(<a.h>)",
        "--include=a.h",
    ] {
        assert!(mentions(text.as_bytes(), &INCLUDES), "{text}");
    }
    assert!(!mentions(b"// including the important embedded parts", &[&INCLUDES[..], &UNREPEATABLE].concat()));
}
