//! Creates the files that options name, without destroying what the user meant to keep.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::names;
use crate::error::Error;

const SOURCE_EXTENSIONS: [&str; 12] = ["c", "cc", "cpp", "cxx", "h", "hpp", "cl", "clcpp", "spv", "sim", "py", "sh"];

/// The files that a run reads or writes, by device and inode.
pub struct Files(Vec<(u64, u64)>);

impl Files {
    pub fn sparing(inputs: &[PathBuf]) -> Self {
        Self(inputs.iter().filter_map(|path| identity(path)).collect())
    }

    /// `-` stands for standard output.
    pub fn create(&mut self, pattern: &Path, holds_json: bool) -> Result<(PathBuf, File), Error> {
        let path = names::expand(pattern)?;
        if identity(&path).is_some_and(|file| self.0.contains(&file)) {
            let path = path.display();
            return Err(Error::Usage(format!("{path} is named by two options; give each a file of its own")));
        }
        refuse_input(&path, holds_json)?;
        let is_stdout = path == Path::new("-");
        let file =
            if is_stdout { io::stdout().as_fd().try_clone_to_owned().map(File::from) } else { File::create(&path) };
        let file = file.map_err(|error| Error::Write(path.clone(), error))?;
        self.0.extend(identity(&path));
        Ok((path, file))
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

/// Gives the full path for a file that a checked process may create, with nothing left there by an earlier run.
pub fn make_room(pattern: &Path) -> Result<PathBuf, Error> {
    let path = names::expand(pattern)?;
    refuse_input(&path, false)?;
    let emptied = match path.symlink_metadata() {
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a plain file")),
        // Creating it shows that the process can.
        _ => File::create(&path).and_then(|_| std::fs::remove_file(&path)),
    };
    emptied.and_then(|()| std::path::absolute(&path)).map_err(|error| Error::Write(path, error))
}

/// In `clsan --json ./app input`, where the report's name was forgotten, the program is taken for it.
fn refuse_input(path: &Path, holds_json: bool) -> Result<(), Error> {
    let mut start = Vec::new();
    // Reading a pipe or a terminal would wait.
    if !path.is_file() || File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_err() {
        return Ok(());
    }
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let what = if start.starts_with(b"\x7fELF") || start.starts_with(b"#!") {
        "a program"
    } else if SOURCE_EXTENSIONS.contains(&extension) {
        "a source file"
    } else if extension == "json" && start.starts_with(b"{") && !holds_json {
        "a JSON file"
    } else {
        return Ok(());
    };
    let path = path.display();
    Err(Error::Usage(format!(
        "{path} is {what}, and would be overwritten; the option before it needs a file name of its own"
    )))
}
