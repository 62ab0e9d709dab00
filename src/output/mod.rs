//! Writes a report: as text to the terminal or a log, and as JSON, SARIF, HTML or suppressions to files.

pub mod explain;
mod file;
mod file_kind;
mod html;
mod kernel_table;
mod lcov;
mod name_pattern;
mod sarif;
mod suppressions;
mod terminal;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clsan_diagnostic::{Finding, Kind, Report};
use clsan_os::path::below;
use file::OutputFile;
pub use file::OutputName;
pub use file_kind::FileKind;
use file_kind::{SavedReport, read_json};
pub use name_pattern::escape_pattern;
use same_file::is_same_file;
pub use terminal::msbuild::render as for_debugger;
pub use terminal::{COLOURS, FORMATS, Format, Printer, counted, place};
use terminal::{Log, checked_text, found_text, printable, split_at_highlight};

use crate::error::{Error, FAILURE_STATUS};

pub struct OutputOptions {
    pub reports: Vec<(FileKind, OutputName)>,
    pub log: Option<OutputName>,
    pub colour: anstream::ColorChoice,
    pub format: Format,
    pub error_status: u8,
    /// The run reads these, so no output may replace them.
    pub suppression_files: Vec<PathBuf>,
}

/// The outputs of one run, opened before it starts.
pub struct Outputs {
    pub printer: Printer,
    reports: Vec<OutputFile>,
    /// The files that options name, to read or to write.
    named: Vec<PathBuf>,
    is_merged: bool,
    error_status: u8,
}

/// The `merged` field tells `clsan report` that it may replace the file.
#[derive(serde::Serialize)]
struct Merged<'a> {
    #[serde(flatten)]
    report: &'a Report,
    merged: bool,
}

impl Outputs {
    /// Checks every name. No file changes until there is something to put in it.
    pub fn open(options: &OutputOptions) -> Result<Self, Error> {
        let mut named = options.suppression_files.clone();
        let mut open = |kind, name| {
            let file = OutputFile::open(kind, name)?;
            refuse_duplicate(&file, &named)?;
            named.extend(file.path().map(PathBuf::from));
            Ok::<_, Error>(file)
        };
        let log = options.log.as_ref().map(|name| open(FileKind::Log, name)).transpose()?;
        let reports = options.reports.iter().map(|(kind, name)| open(*kind, name)).collect::<Result<_, _>>()?;
        let log = log.map(|log| Log::open(log.destination).map_err(|error| Error::Write(log.name, error)));
        let printer = Printer::new(options.colour, log.transpose()?).in_format(options.format);
        Ok(Self { printer, reports, named, is_merged: false, error_status: options.error_status })
    }

    /// For `clsan report`. Also refuses to replace a run's report whose findings the inputs lack: in
    /// `clsan report --json out-*.json`, the shell makes the first report the output.
    pub fn open_for_merge(options: &OutputOptions, inputs: &[Report]) -> Result<Self, Error> {
        let outputs = Self { is_merged: true, ..Self::open(options)? };
        let key = |finding: &Finding| (finding.kind, finding.message.clone(), finding.location.clone());
        let known: HashSet<_> = inputs.iter().flat_map(|input| &input.findings).map(key).collect();
        let has_own_findings = |path: &Path| {
            !read_json(path).is_some_and(|old: SavedReport| old.merged)
                && read_json(path).is_some_and(|old: Report| !old.findings.iter().all(|old| known.contains(&key(old))))
        };
        let json = outputs.reports.iter().find(|file| file.kind == FileKind::Json);
        match json.filter(|file| file.existing().is_some_and(has_own_findings)) {
            Some(file) => Err(Error::UnreadReport(file.name.clone())),
            None => Ok(outputs),
        }
    }

    /// Adds a file that only a run can fill.
    pub fn add(&mut self, kind: FileKind, name: &OutputName) -> Result<(), Error> {
        let file = OutputFile::open(kind, name)?;
        refuse_duplicate(&file, &self.named)?;
        self.named.extend(file.path().map(PathBuf::from));
        self.reports.push(file);
        Ok(())
    }

    /// The real path of the capture, which the checked process writes itself.
    pub fn capture_path(&self, name: &OutputName) -> Result<PathBuf, Error> {
        let file = OutputFile::open(FileKind::Capture, name)?;
        refuse_duplicate(&file, &self.named)?;
        let not_a_file = || Error::Write(file.name.clone(), io::Error::other("it is not a plain file"));
        file.path().map(PathBuf::from).ok_or_else(not_a_file)
    }

    /// Writes the files, and returns the exit status given the program's own.
    pub fn finish(&self, report: &Report, status: i32) -> Result<i32, Error> {
        // Every report is attempted, even after one has failed.
        self.reports.iter().map(|file| self.write(file, report)).fold(Ok(()), Result::and)?;
        if report.findings.iter().any(|finding| finding.kind == Kind::InternalError) {
            return Ok(FAILURE_STATUS);
        }
        Ok(if report.summary.errors > 0 && self.error_status != 0 { self.error_status.into() } else { status })
    }

    /// For a program that did not start. Earlier reports are kept, and missing ones are written for scripts to find.
    pub fn finish_after_failure(&self, report: &Report) {
        let missing = self.reports.iter().filter(|file| file.existing().is_none());
        for file in missing.filter(|file| file.kind != FileKind::Suppressions) {
            // The failure to start is the error to report.
            let _ = self.write(file, report);
        }
    }

    fn write(&self, file: &OutputFile, report: &Report) -> Result<(), Error> {
        let bytes = match file.kind {
            FileKind::Json if self.is_merged && file.path().is_some() => json(&Merged { report, merged: true }),
            FileKind::Json => json(report),
            FileKind::Sarif => json(&sarif::log(report)),
            FileKind::Html => Ok(html::page(report).into()),
            FileKind::Suppressions => Ok(suppressions::generate(report).into()),
            FileKind::Coverage => Ok(lcov::tracefile(&report.coverage).into()),
            FileKind::Log | FileKind::Capture => return Ok(()),
        };
        file.write(&bytes.map_err(|error| Error::Write(file.name.clone(), error))?)
    }
}

fn refuse_duplicate(file: &OutputFile, named: &[PathBuf]) -> Result<(), Error> {
    // Neither need exist yet, and on Windows their letter case may differ.
    let is_same_name =
        |a: &Path, b: &Path| below(&a.to_string_lossy(), &b.to_string_lossy()).is_some_and(|rest| rest.is_empty());
    let is_it = |path: &Path, other: &PathBuf| {
        is_same_name(path, other) || other.is_file() && is_same_file(path, other).unwrap_or(false)
    };
    if file.path().is_some_and(|path| named.iter().any(|other| is_it(path, other))) {
        let name = file.name.display();
        return Err(Error::Usage(format!("{name} is named by two options; give each a file of its own")));
    }
    Ok(())
}

fn json(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Unlike `print!`, this does not panic on a closed pipe, as in `clsan explain | head`.
pub fn print_stdout(text: impl AsRef<[u8]>) {
    let _ = io::stdout().write_all(text.as_ref());
}
