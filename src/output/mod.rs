//! Where a report goes: the terminal or a log, and files in other forms.

mod files;
mod html;
mod names;
mod picture;
mod sarif;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clsan_report::Report;

use crate::cli::Options;
use crate::error::Error;
use crate::render::Printer;
use files::Files;
pub use files::make_room;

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
        let mut all = Files::sparing(&options.suppressions.files);
        let log = options.log.as_deref().map(|pattern| all.create(pattern, false)).transpose()?;
        let mut files = Vec::new();
        for &(form, ref pattern) in &options.reports {
            let (path, file) = all.create(pattern, matches!(form, Form::Json | Form::Sarif))?;
            files.push((form, path, file));
        }
        let printer = Printer::new(options.colour, log.map(|(_, file)| file));
        Ok(Self { printer, files, error_status: options.error_status })
    }

    /// Writes the files, and returns the exit status given the program's own.
    pub fn finish(&self, report: &Report, status: u8) -> Result<u8, Error> {
        let written = self.files.iter().map(|(form, path, file)| {
            write(*form, report, BufWriter::new(file)).map_err(|error| Error::Write(path.clone(), error))
        });
        // One full disk should not cost the other reports.
        written.fold(Ok(()), Result::and)?;
        Ok(if report.summary.errors > 0 && self.error_status != 0 { self.error_status } else { status })
    }
}

fn write(form: Form, report: &Report, mut out: impl Write) -> io::Result<()> {
    match form {
        Form::Json => write_json(report, &mut out)?,
        Form::Sarif => write_json(&sarif::log(report), &mut out)?,
        Form::Html => out.write_all(html::page(report).as_bytes())?,
        Form::Suppressions => out.write_all(crate::suppress::generate(report).as_bytes())?,
    }
    out.flush()
}

fn write_json(value: &impl serde::Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Writes what was asked for to standard output. A closed pipe leaves nobody to tell.
pub fn answer(text: impl AsRef<[u8]>) {
    let _ = io::stdout().write_all(text.as_ref());
}
