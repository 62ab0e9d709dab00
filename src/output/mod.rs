//! Where a report goes: the terminal or a log, and files in other forms.

mod html;
mod names;
mod picture;
mod sarif;

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clsan_report::Report;

use crate::cli::Options;
use crate::error::Error;
use crate::render::Printer;

#[derive(Clone, Copy)]
pub enum Form {
    Json,
    Sarif,
    Html,
    Suppressions,
}

pub struct Outputs {
    pub printer: Printer,
    files: Vec<(Form, PathBuf, File)>,
    error_status: u8,
}

impl Outputs {
    /// Creating the files first finds a bad path before a long run, and leaves no stale report behind.
    pub fn open(options: &Options) -> Result<Self, Error> {
        let mut taken: Vec<_> = options.suppressions.files.iter().filter_map(|path| identity(path)).collect();
        let mut create = |pattern: &Path| {
            let path = names::expand(pattern)?;
            if identity(&path).is_some_and(|file| taken.contains(&file)) {
                return Err(Error::Usage(format!(
                    "{} is named by two options; give each a file of its own",
                    path.display()
                )));
            }
            let file = File::create(&path).map_err(|error| Error::Write(path.clone(), error))?;
            taken.extend(identity(&path));
            Ok((path, file))
        };
        let log = options.log.as_deref().map(&mut create).transpose()?;
        let files =
            options.reports.iter().map(|(form, pattern)| create(pattern).map(|(path, file)| (*form, path, file)));
        let printer = Printer::new(options.colour, log.map(|(_, file)| file));
        Ok(Self { printer, files: files.collect::<Result<_, _>>()?, error_status: options.error_status })
    }

    /// Writes the files, and returns the exit status given the program's own.
    pub fn finish(&self, report: &Report, status: u8) -> Result<u8, Error> {
        let write = |(form, path, file): &(Form, PathBuf, File)| {
            let text = match form {
                Form::Json => serde_json::to_string_pretty(report).map(|text| text + "\n").map_err(Into::into),
                Form::Sarif => Ok(format!("{:#}\n", sarif::log(report))),
                Form::Html => Ok(html::page(report)),
                Form::Suppressions => Ok(crate::suppress::generate(report)),
            };
            text.and_then(|text| { file }.write_all(text.as_bytes())).map_err(|error| Error::Write(path.clone(), error))
        };
        // One full disk should not cost the other reports.
        self.files.iter().map(write).fold(Ok(()), Result::and)?;
        Ok(if report.summary.errors > 0 && self.error_status != 0 { self.error_status } else { status })
    }
}

/// Gives the full path for a file that a checked process may create, with nothing left there by an earlier run.
pub fn make_room(pattern: &Path) -> Result<PathBuf, Error> {
    let path = names::expand(pattern)?;
    let emptied = match path.symlink_metadata() {
        Ok(found) if !found.is_file() => Err(std::io::Error::other("it is not a plain file")),
        // Creating it shows that the process can.
        _ => File::create(&path).and_then(|_| std::fs::remove_file(&path)),
    };
    emptied.and_then(|()| std::path::absolute(&path)).map_err(|error| Error::Write(path, error))
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

/// Writes what was asked for to standard output. A closed pipe leaves nobody to tell.
pub fn answer(text: impl AsRef<[u8]>) {
    let _ = std::io::stdout().write_all(text.as_ref());
}
