//! `compile_commands.json`.

use std::path::{Path, PathBuf};

use clsan_lint::Source;

use crate::error::Error;
use crate::input::TextFile;

const NAME: &str = "compile_commands.json";
const LANGUAGES: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "cl", "clcpp"];
const WRAPPERS: [&str; 3] = ["ccache", "sccache", "distcc"];

#[derive(serde::Deserialize)]
#[serde(expecting = "an entry with `directory`, `file` and `command`")]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The database in a folder above the file, or in `build` there.
pub fn nearest(file: &Path) -> Option<PathBuf> {
    file.ancestors().find_map(in_folder)
}

fn in_folder(folder: &Path) -> Option<PathBuf> {
    [folder.join(NAME), folder.join("build").join(NAME)].into_iter().find(|path| path.is_file())
}

/// The database that the user means by a file or a folder.
pub fn named(path: &Path) -> Result<PathBuf, Error> {
    let found = if path.is_dir() { in_folder(path) } else { Some(path.into()) };
    found.ok_or_else(|| Error::Usage(format!("{} has no {NAME}; name the source files to read", path.display())))
}

pub fn read(path: &Path) -> Result<Vec<Source>, Error> {
    let entries: Vec<Entry> = TextFile::read_json(path)?.json("a compilation database")?;
    let home = std::path::absolute(path).unwrap_or_default().with_file_name("");
    let source = |Entry { directory, file, arguments, command }| {
        let no_command =
            || Error::Read(path.into(), format!("{} has no command, or its quotes do not close", file.display()));
        let words = arguments.or_else(|| shlex::split(&command?)).ok_or_else(no_command)?;
        let is_wrapper = |word: &String| WRAPPERS.iter().any(|name| Path::new(word).ends_with(name));
        let mut words = words.into_iter().skip_while(is_wrapper);
        let folder = home.join(directory);
        let (path, compiler) = (folder.join(&file), words.next().map(PathBuf::from));
        let is_input =
            |word: &String| word == "--" || !word.starts_with('-') && Path::new(word).file_name() == file.file_name();
        Ok(Source { flags: words.filter(|word| !is_input(word)).collect(), path, folder, compiler })
    };
    let is_c = |entry: &Entry| LANGUAGES.iter().any(|known| entry.file.extension() == Some(known.as_ref()));
    entries.into_iter().filter(is_c).map(source).collect()
}
