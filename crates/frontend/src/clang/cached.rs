//! Spares running clang again on a source that it has compiled before.

use std::process::Command;

use clsan_toolchain::cache::{Cache, Key};

use super::process::{
    Failure, {self},
};

/// Part of the key. Entries without it were stored whether or not clang had finished.
const WHOLE_OUTPUT: &str = "whole";

/// What makes clang look beyond the source and its options.
const OUTSIDE_INPUTS: &[&str] = &["include", "import", "embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// Like [`process::run`]. Which files a source reads depends on those that are absent too, so one that may read any
/// is always compiled. Its machine code is still found in the cache.
pub fn run(command: &Command, source: &[u8]) -> Result<(String, String), Failure> {
    let arguments: Vec<_> = command.get_args().collect();
    let is_closed =
        !looks_outside(source) && !arguments.iter().any(|argument| looks_outside(argument.as_encoded_bytes()));
    let Some(cache) = Cache::of_user().filter(|_| is_closed) else { return process::run(command, source) };
    let key = Key::of((WHOLE_OUTPUT, Key::of_tool(command.get_program().as_ref()), arguments, source));
    let entry = cache.get(key).and_then(|entry| String::from_utf8(entry).ok());
    if let Some((llvm, log)) = entry.as_ref().and_then(|entry| entry.split_once('\0')) {
        return Ok((llvm.into(), log.into()));
    }
    let (llvm, log) = process::run(command, source)?;
    if !llvm.is_empty() {
        cache.put(key, format!("{llvm}\0{log}").as_bytes());
    }
    Ok((llvm, log))
}

fn looks_outside(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).replace("\\\n", "");
    let is_word =
        |word: &&str| text.match_indices(word).any(|(at, _)| !text[at + word.len()..].starts_with(char::is_alphabetic));
    OUTSIDE_INPUTS.iter().any(is_word)
}

#[test]
fn every_way_to_read_a_file_is_seen() {
    for text in
        ["#include \"a.h\"", "# /**/ include<a.h>", "#inc\\\nlude A", "#if __has_include(<a.h>)", "--include=a.h"]
    {
        assert!(looks_outside(text.as_bytes()), "{text}");
    }
    assert!(!looks_outside(b"// including the important embedded parts"));
}
