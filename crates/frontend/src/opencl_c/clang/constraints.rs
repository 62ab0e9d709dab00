//! Makes clang accept the `asm` statements of a GPU while it compiles for SPIR, which has only the register class `r`
//! and no register names. Each replacement is as long as the original, so that columns stay.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::cached;
use crate::error::BuildResult;

/// Only in an operand of `asm` can a parenthesis follow a string.
static OUTPUT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""[=+]&?([a-ln-z])"\s*\("#).expect("a valid pattern"));
/// The list of clobbers that ends a statement.
static CLOBBERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[:)][\s\\]*:(?:[\s\\]*"(?:memory|cc|scc|vcc\w*|exec\w*|m0|[vs]\d+)"[\s\\]*,?)+\)"#)
        .expect("a valid pattern")
});
static REGISTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:scc|vcc\w*|exec\w*|m0|[vs]\d+)""#).expect("a valid pattern"));

pub fn rewrite(source: &[u8]) -> Vec<u8> {
    let mut rewritten = source.to_vec();
    // A source need not be UTF-8, and positions must stay.
    let text: String = source.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '?' }).collect();
    if !text.contains("asm") {
        return rewritten;
    }
    for class in OUTPUT.captures_iter(&text).filter_map(|output| output.get(1)) {
        rewritten[class.start()] = b'r';
    }
    for list in CLOBBERS.find_iter(&text) {
        for register in REGISTER.find_iter(list.as_str()) {
            let flags = format!("{:1$}", "\"cc\"", register.len());
            rewritten[list.range()][register.range()].copy_from_slice(flags.as_bytes());
        }
    }
    rewritten
}

/// Like [`cached::run`]. If clang refuses a statement in an included file, it runs again with a rewritten copy.
pub fn run(command: &mut Command, input: &[u8]) -> BuildResult<(String, String)> {
    let mut copies = Vec::new();
    let mut seen = BTreeSet::new();
    loop {
        let (llvm, log) = cached::run(command, input)?;
        let is_refused = ["invalid output constraint", "unknown register name"].iter().any(|error| log.contains(error));
        let count = copies.len();
        for path in super::log::files(&log).filter(|path| is_refused && seen.insert(path.clone())) {
            if let Some(copy) = rewritten_copy(path.as_ref()) {
                command.args(["-Xclang", "-remap-file", "-Xclang"]).arg(format!("{path};{}", copy.display()));
                copies.push(copy);
            }
        }
        if copies.len() == count {
            return Ok((llvm, log));
        }
    }
}

/// `None` if there is nothing to rewrite.
fn rewritten_copy(path: &Path) -> Option<tempfile::TempPath> {
    let text = clsan_os::files::input::read(path, super::MAX_SOURCE_BYTES as u64).ok()?;
    let rewritten = Some(rewrite(&text)).filter(|rewritten| *rewritten != text)?;
    let copy = tempfile::NamedTempFile::with_prefix("clsan-header").ok()?.into_temp_path();
    std::fs::write(&copy, rewritten).ok().map(|()| copy)
}

#[test]
fn only_the_operands_of_assembly_change() {
    let rewritten = |text: &str| String::from_utf8(rewrite(text.as_bytes())).unwrap();
    assert_eq!(
        rewritten(r#"asm("x" : "=&v" (a), "+f"(b) : "l"(c) : "vcc", "memory")"#),
        r#"asm("x" : "=&r" (a), "+r"(b) : "l"(c) : "cc" , "memory")"#
    );
    for text in [r#"printf("=f", "vcc", "asm")"#, r#"f(a ? g() : "vcc" + 1)"#, r#"asm("" : "=m"(a))"#] {
        assert_eq!(rewritten(text), text);
    }
}
