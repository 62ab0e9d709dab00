//! Where a report goes: the terminal or a log, and files in other forms.

pub mod explain;
mod form;
mod html;
mod names;
mod picture;
mod sarif;
mod suppressions;
mod target;
mod terminal;

use std::collections::HashSet;
use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};

use clsan_diagnostic::{Finding, Report};
pub use form::FileKind;
use form::SavedReport;
pub use names::literal as literal_name;
use same_file::is_same_file;
pub use target::OutputName;
use target::{Destination, Target};

use crate::error::Error;
use terminal::Log;
pub use terminal::{Colour, Printer, checked, counted, found, marked_parts, place, printable};

pub struct OutputOptions {
    pub reports: Vec<(FileKind, OutputName)>,
    pub log: Option<OutputName>,
    pub colour: Colour,
    pub error_status: u8,
    /// Files that the run reads, which no output may replace.
    pub inputs: Vec<PathBuf>,
}

pub struct Outputs {
    pub printer: Printer,
    reports: Vec<Target>,
    /// The files that options name, to read or to write.
    named: Vec<PathBuf>,
    is_merged: bool,
    error_status: u8,
}

/// The mark tells `clsan report` that it may replace the file.
#[derive(serde::Serialize)]
struct Merged<'a> {
    #[serde(flatten)]
    report: &'a Report,
    merged: bool,
}

impl Outputs {
    /// Checks every name. No file changes until there is something to put in it.
    pub fn open(options: &OutputOptions) -> Result<Self, Error> {
        let mut named = options.inputs.clone();
        let mut open = |form, name| {
            let target = Target::open(form, name)?;
            refuse_twice_named(&target, &named)?;
            named.extend(target.path().map(PathBuf::from));
            Ok::<_, Error>(target)
        };
        let log = options.log.as_ref().map(|name| open(FileKind::Log, name)).transpose()?;
        let reports = options.reports.iter().map(|(form, name)| open(*form, name)).collect::<Result<_, _>>()?;
        let log = log.map(|log| match log.destination {
            Destination::Stream(stream) => Ok(Log::stream(stream)),
            Destination::File(path) => Log::file(&path).map_err(|error| Error::Write(log.name, error)),
        });
        let printer = Printer::new(options.colour, log.transpose()?);
        Ok(Self { printer, reports, named, is_merged: false, error_status: options.error_status })
    }

    /// For `clsan report`. In `clsan report --json out-*.json` the first input is taken for the output's name.
    pub fn open_for_merge(options: &OutputOptions, inputs: &[Report]) -> Result<Self, Error> {
        let outputs = Self { is_merged: true, ..Self::open(options)? };
        let key = |finding: &Finding| (finding.kind, finding.message.clone(), finding.location.clone());
        let has_own_findings = |path: &Path| {
            let kept: HashSet<_> = inputs.iter().flat_map(|input| &input.findings).map(key).collect();
            let is_merged = form::read_json(path).is_some_and(|old: SavedReport| old.merged);
            !is_merged
                && form::read_json(path)
                    .is_some_and(|old: Report| old.findings.iter().any(|finding| !kept.contains(&key(finding))))
        };
        match outputs
            .reports
            .iter()
            .find(|target| target.form == FileKind::Json && target.existing().is_some_and(has_own_findings))
        {
            Some(target) => Err(Error::UnreadReport(target.name.clone())),
            None => Ok(outputs),
        }
    }

    /// The real path of the capture, which the checked process writes itself.
    pub fn capture_path(&self, name: &OutputName) -> Result<PathBuf, Error> {
        let target = Target::open(FileKind::Capture, name)?;
        refuse_twice_named(&target, &self.named)?;
        let not_a_file = || Error::Write(target.name.clone(), io::Error::other("it is not a plain file"));
        target.path().map(PathBuf::from).ok_or_else(not_a_file)
    }

    /// Writes the files, and returns the exit status given the program's own.
    pub fn finish(&self, report: &Report, status: u8) -> Result<u8, Error> {
        // One full disk should not cost the other reports.
        self.reports.iter().map(|target| self.write(target, report)).fold(Ok(()), Result::and)?;
        if report.findings.iter().any(|finding| finding.kind == clsan_diagnostic::Kind::InternalError) {
            return Ok(crate::error::FAILURE_STATUS);
        }
        Ok(if report.summary.errors > 0 && self.error_status != 0 { self.error_status } else { status })
    }

    /// Nothing was checked, so earlier results stay. A script still finds the reports that it asked for.
    pub fn finish_after_failure(&self, report: &Report) {
        for target in
            self.reports.iter().filter(|target| target.existing().is_none() && target.form != FileKind::Suppressions)
        {
            // The failure to run is the one to tell.
            let _ = self.write(target, report);
        }
    }

    fn write(&self, target: &Target, report: &Report) -> Result<(), Error> {
        let bytes = match target.form {
            FileKind::Json if self.is_merged && target.path().is_some() => json(&Merged { report, merged: true }),
            FileKind::Json => json(report),
            FileKind::Sarif => json(&sarif::log(report)),
            FileKind::Html => Ok(html::page(report).into()),
            FileKind::Suppressions => Ok(crate::policy::suppress::generate(report).into()),
            FileKind::Log | FileKind::Capture => return Ok(()),
        };
        target.write(&bytes.map_err(|error| Error::Write(target.name.clone(), error))?)
    }
}

fn refuse_twice_named(target: &Target, named: &[PathBuf]) -> Result<(), Error> {
    let is_it =
        |path: &Path, other: &PathBuf| path == other || other.is_file() && is_same_file(path, other).unwrap_or(false);
    if target.path().is_some_and(|path| named.iter().any(|other| is_it(path, other))) {
        return Err(Error::Usage(format!(
            "{} is named by two options; give each a file of its own",
            target.name.display()
        )));
    }
    Ok(())
}

fn json(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Writes what was asked for to standard output. A closed pipe leaves nobody to tell.
pub fn print_stdout(text: impl AsRef<[u8]>) {
    let _ = io::stdout().write_all(text.as_ref());
}
