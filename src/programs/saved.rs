//! Saved sources: files such as `blur-3fa2c81b90de.cl`, whose names end in a hash of the text that clsan wrote.
//!
//! The hash says which program a file stands for, and whether the file was edited since. Users keep these files, so the
//! hash of a text must never change.

use std::io::{self, Write};
use std::path::Path;

use clsan_os::files::input;
use clsan_os::path::file_name;
use clsan_source_map::Program;

use crate::symbolize::sources::{HASH_DIGITS, is_synthetic};

/// PyOpenCL ends each program with this and a random name.
const PYOPENCL_SUFFIX: &str = "__constant int pyopencl_defeat_cache_";
pub const MAX_BYTES: u64 = 64 << 20;

/// A program's text as it is saved. Its lines keep their numbers.
pub fn normalised(text: &str) -> String {
    let text = input::text(text.as_bytes());
    let text = text.trim_end();
    let own = text.rsplit_once('\n').filter(|(_, last)| last.starts_with(PYOPENCL_SUFFIX)).map_or(text, |(own, _)| own);
    format!("{}\n", own.trim_end())
}

/// It ignores what an editor may change unasked: the encoding, line ends, and blanks at the ends of lines.
pub fn hash(text: &str) -> String {
    let text = normalised(text);
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let mut digits = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(lines.join("\n").as_bytes()));
    digits.truncate(HASH_DIGITS);
    digits
}

/// The start of the file's name, for a text that the compiler knew by `name`.
pub fn stem(name: &str, text: &str) -> String {
    const MAX_LENGTH: usize = 48;
    let stem = match is_synthetic(name) {
        true => Program::new(text.into()).first_kernel().unwrap_or_default().to_owned(),
        false => file_name(name).split('.').next().unwrap_or_default().to_owned(),
    };
    let stem: String = stem.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').take(MAX_LENGTH).collect();
    if stem.is_empty() { "program".into() } else { stem }
}

pub fn read(path: &Path) -> Result<String, input::ReadError> {
    input::read(path, MAX_BYTES).map(|bytes| input::text(&bytes))
}

/// Writes a file whole, unless one of that name exists.
pub fn write_new(path: &Path, text: &str) -> io::Result<()> {
    match clsan_os::files::output::create(path, text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}

/// Adds a line to a file that lacks it.
pub fn add_line(path: &Path, line: &str) -> io::Result<()> {
    if read(path).is_ok_and(|text| text.lines().any(|known| known == line)) {
        return Ok(());
    }
    std::fs::File::options().create(true).append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

#[test]
fn the_hash_is_fixed_and_ignores_only_what_changes_by_itself() {
    let text = "kernel void k() {\n}\n";
    assert_eq!(hash(text), "4ac69ba487a5");
    for same in
        ["\u{feff}kernel void k() { \r\n}", "kernel void k() {\n}\n\n\n__constant int pyopencl_defeat_cache_9f = 0;"]
    {
        assert_eq!(hash(same), hash(text), "{same:?}");
    }
    assert_ne!(hash("\nkernel void k() {\n}\n"), hash(text));
}
