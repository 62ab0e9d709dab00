//! Compilation databases (`compile_commands.json`).

use std::path::{Path, PathBuf};

use clsan_lint::SourceFile;

use crate::error::Error;
use crate::input::TextFile;

const NAME: &str = "compile_commands.json";
/// Matched without regard to case.
const EXTENSIONS: [&str; 11] = ["c", "cc", "cp", "cpp", "cxx", "c++", "h", "hh", "hpp", "hxx", "sycl"];
const WRAPPERS: [&str; 3] = ["ccache", "sccache", "distcc"];

#[derive(serde::Deserialize)]
#[serde(expecting = "an entry with `directory`, `file` and `command`")]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The database in a directory above the file, or in `build` there.
pub fn nearest(file: &Path) -> Option<PathBuf> {
    file.ancestors().find_map(in_directory)
}

fn in_directory(directory: &Path) -> Option<PathBuf> {
    [directory.join(NAME), directory.join("build").join(NAME)].into_iter().find(|path| path.is_file())
}

/// The database that the user means by a file or a directory.
pub fn named(path: &Path) -> Result<PathBuf, Error> {
    let found = if path.is_dir() { in_directory(path) } else { Some(path.into()) };
    found.ok_or_else(|| Error::Usage(format!("{} has no {NAME}; name the source files to read", path.display())))
}

pub fn read(path: &Path) -> Result<Vec<SourceFile>, Error> {
    let entries: Vec<Entry> = TextFile::read_json(path)?.json("a compilation database")?;
    let home = std::path::absolute(path).unwrap_or_default().with_file_name("");
    let source = |Entry { directory, file, arguments, command }| {
        let no_command =
            || Error::Read(path.into(), format!("{} has no command, or its quotes do not close", file.display()));
        let words = arguments.or_else(|| split(&command?, &file)).ok_or_else(no_command)?;
        let is_wrapper = |word: &String| WRAPPERS.iter().any(|name| Path::new(word).ends_with(name));
        let mut words = words.into_iter().skip_while(is_wrapper);
        let directory = home.join(directory);
        let path = directory.join(&file);
        let compiler = words.next().map(PathBuf::from);
        Ok(SourceFile { flags: words.collect(), path, directory, compiler })
    };
    entries.into_iter().map(source).collect()
}

pub fn is_c_family(source: &SourceFile) -> bool {
    let extension = source.path.extension().unwrap_or_default();
    let follows_x = source.flags.windows(2).filter(|pair| pair[0] == "-x").map(|pair| pair[1].as_str());
    let mut languages = follows_x.chain(source.flags.iter().filter_map(|flag| flag.strip_prefix("-x")));
    source.is_opencl()
        || EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || languages.any(|name| matches!(name, "c" | "c++"))
}

/// By the format's rules only `"` and `\` are special, but Ninja and Meson also write a shell's single quotes. Those
/// count as quotes where they pair up, hold no flag between them, and leave the file's name whole.
fn split(command: &str, file: &Path) -> Option<Vec<String>> {
    let holds_a_flag = |quoted: &str| quoted.split(" -").skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    let names_the_file = |words: &Vec<String>| {
        words.iter().any(|word| !word.starts_with('-') && Path::new(word).file_name() == file.file_name())
    };
    let as_a_shell = shlex::split(command).filter(names_the_file);
    // NUL cannot occur in a command line, so it hides the apostrophes from `shlex`.
    let by_the_format =
        || Some(shlex::split(&command.replace('\'', "\0"))?.iter().map(|word| word.replace('\0', "'")).collect());
    let has_escaped_quote = command.contains("\\'") || command.contains("'\"'\"'");
    let quotes_a_flag = command.split('\'').skip(1).step_by(2).any(holds_a_flag);
    as_a_shell.filter(|_| has_escaped_quote || !quotes_a_flag).or_else(by_the_format)
}

#[test]
fn apostrophes_are_quotes_only_where_a_shell_must_have_meant_them() {
    for (command, words) in [
        ("cc -I/o'neil a.c", &["-I/o'neil"][..]),
        ("cc -I/o'neil -I/o'neil/b a.c", &["-I/o'neil", "-I/o'neil/b"]),
        ("cc -I/o'neil /o'neil/a.c", &["-I/o'neil"]),
        ("cc \"-I/o'neil x\" -DA=\\\"b\\\" a.c", &["-I/o'neil x", "-DA=\"b\""]),
        ("cc '-DA=\"b - c\"' -I'my dir' a.c", &["-DA=\"b - c\"", "-Imy dir"]),
        ("cc -I/o\\'neil -DB a.c", &["-I/o'neil", "-DB"]),
    ] {
        assert_eq!(split(command, "a.c".as_ref()).unwrap()[1..=words.len()], *words, "{command}");
    }
}
