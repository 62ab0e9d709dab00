//! `clsan lint`: finds the files and their flags, runs the linter on each, and compares struct layouts across them.

mod database;

use std::path::{Path, PathBuf};

use clsan_lint::{Linter, SourceFile};

use crate::cli::Options;
use crate::collect::Collector;
use crate::error::Error;
use crate::layout::HostType;
use crate::output::{Outputs, counted};

/// Returns the exit status.
pub fn lint(options: &Options, files: &[PathBuf], flags: &[String]) -> Result<u8, Error> {
    let (sources, other_languages) = sources(files, flags)?;
    let linter = Linter::new()?;
    let outputs = Outputs::open(&options.output)?;
    let mut collector = Collector::new(options, &outputs.printer);
    if let Some(first) = other_languages.first() {
        let files = counted(other_languages.len() as u64, "file", "files");
        let first = first.display();
        let notice = format!("the database has {files} in other languages, such as {first}, which lint does not read");
        collector.findings.notice(notice);
    }
    let mut kernels = Vec::new();
    let mut records = Vec::new();
    let mut sycl_kernels = 0;
    for source in &sources {
        outputs.printer.show_progress(&format!("reading {}", source.path.display()));
        let results = linter.lint(source);
        outputs.printer.clear_progress();
        let results = results?;
        for diagnostic in results.diagnostics {
            collector.add(diagnostic);
        }
        for text in results.notices {
            collector.findings.notice(text);
        }
        kernels.extend(results.kernels);
        records.extend(results.records);
        sycl_kernels += results.sycl_kernels;
    }
    if sycl_kernels == 0 && kernels.is_empty() {
        collector.findings.notice("no SYCL kernel and no OpenCL C kernel was found in these files".into());
    }
    let unknown = sources.iter().all(SourceFile::is_opencl).then_some("give the host's sources too");
    let types: Vec<_> = records.iter().filter_map(HostType::from_layout).collect();
    kernels.iter().for_each(|kernel| collector.compare_layouts(kernel, &types, unknown));
    collector.findings.summary.files = Some(sources.len() as u64);
    outputs.finish(&collector.findings.finish(), 0)
}

/// Each file with its flags. A database that is named with no host file stands for all of its files; the second list
/// has those that are not C, C++ or OpenCL C.
fn sources(files: &[PathBuf], flags: &[String]) -> Result<(Vec<SourceFile>, Vec<PathBuf>), Error> {
    let is_database = |path: &&PathBuf| {
        path.is_dir() || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    };
    let (databases, named): (Vec<_>, Vec<_>) = files.iter().partition(is_database);
    let mut known = Vec::new();
    for path in &databases {
        known.extend(database::read(&database::named(path)?)?);
    }
    let directory = std::env::current_dir().unwrap_or_default();
    let mut sources = Vec::new();
    for path in named {
        let real = path.canonicalize().map_err(|error| Error::Read(path.clone(), error.to_string()))?;
        let plain = SourceFile { path: path.clone(), directory: directory.clone(), compiler: None, flags: Vec::new() };
        if databases.is_empty() && flags.is_empty() && !plain.is_opencl() {
            known = database::nearest(&real).map(|path| database::read(&path)).transpose()?.unwrap_or_default();
        }
        sources.push(known.iter().find(|entry| is_same_file(&entry.path, &real)).cloned().unwrap_or(plain));
    }
    let mut other_languages = Vec::new();
    if !databases.is_empty() && sources.iter().all(SourceFile::is_opencl) {
        let (readable, others): (Vec<_>, Vec<_>) = known.into_iter().partition(database::is_c_family);
        sources.extend(readable);
        other_languages.extend(others.into_iter().map(|source| source.path));
    }
    sources.iter_mut().for_each(|source| source.flags.extend_from_slice(flags));
    Ok((sources, other_languages))
}

fn is_same_file(path: &Path, real: &Path) -> bool {
    path.file_name() == real.file_name() && same_file::is_same_file(path, real).unwrap_or(false)
}
