//! `clsan report`: merges saved reports, and renders the result.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clsan_diagnostic::{Finding, KernelStatistics, Report, Summary};
use clsan_os::path::{file_name, is_absolute};

use crate::cli::Options;
use crate::collect::FindingSet;
use crate::error::Error;
use crate::input::TextFile;
use crate::output::Outputs;
use crate::policy::suppress::note_on_unused;
use crate::symbolize::sources::{Sources, is_in_file};

/// Far more locations and notes than any check gives one finding.
const MAX_PARTS: usize = 10_000;

/// Returns the exit status.
pub fn merge(options: &Options, files: &[PathBuf]) -> Result<i32, Error> {
    // All are read first, since the output may replace one of them.
    let reports: Vec<_> = files.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
    let outputs = Outputs::open_for_merge(&options.output, &reports)?;
    let mut merged = FindingSet::new(options, &outputs.printer);
    let mut sources = Sources::new();
    let mut summaries = Vec::new();
    for (Report { findings, summary, .. }, path) in reports.into_iter().zip(files) {
        for mut finding in findings {
            rename_files(&mut finding, path, &mut sources);
            merged.add(finding.into());
        }
        add_summary(&mut merged, &summary);
        summaries.push(summary);
    }
    merged.summary.kernels = KernelStatistics::merge(summaries.iter().flat_map(|summary| summary.kernels.clone()));
    let unused = unused_by_all(&summaries, options);
    outputs.finish(&merged.finish_with_unused(unused), 0)
}

fn read(path: &Path) -> Result<Report, Error> {
    #[derive(serde::Deserialize)]
    #[serde(expecting = "an object")]
    struct Header {
        version: u32,
    }
    const WHAT: &str = "a report written by `clsan --json`";
    let file = TextFile::read_json(path)?;
    let refuse = |reason| Err(Error::Read(path.into(), reason));
    if file.text.is_empty() {
        return refuse("it is empty; the clsan that was to write it is still running, or was killed".into());
    }
    let Header { version } = file.json(WHAT)?;
    if version != Report::VERSION {
        return refuse(format!("it has version {version}, and this clsan reads version {}", Report::VERSION));
    }
    let report: Report = file.json(WHAT)?;
    let parts = |finding: &Finding| finding.related.len() + finding.notes.len() + finding.stack.len();
    if report.findings.iter().any(|finding| parts(finding) > MAX_PARTS) {
        return refuse(format!("it is damaged: a finding has more than {MAX_PARTS} places and notes"));
    }
    Ok(report)
}

/// Makes a finding's paths relative to this working directory, so that reports from different directories agree.
fn rename_files(finding: &mut Finding, report: &Path, sources: &mut Sources) {
    finding.folded.iter_mut().for_each(|folded| rename_files(folded, report, sources));
    let related = finding.related.iter_mut().map(|related| &mut related.location);
    for at in finding.location.iter_mut().chain(&mut finding.aliases).chain(related).chain(&mut finding.stack) {
        // A report usually lies in the directory where its run took place.
        let beside = report.with_file_name(&at.file);
        if is_in_file(at) && !is_absolute(&at.file) && !Path::new(&at.file).exists() && beside.exists() {
            at.file = beside.to_string_lossy().into_owned();
        }
        sources.rename(at);
    }
}

fn add_summary(merged: &mut FindingSet, summary: &Summary) {
    // The notice of unused suppressions is made anew, from all the reports.
    let on_unused = note_on_unused(&summary.unused_suppressions);
    for text in summary.notices.iter().filter(|text| Some(*text) != on_unused.as_ref()) {
        merged.notice(text.clone());
    }
    let sum = |counts: [Option<u64>; 2]| counts.into_iter().flatten().reduce(u64::saturating_add);
    let total = &mut merged.summary;
    total.launches = total.launches.saturating_add(summary.launches);
    total.suppressed = total.suppressed.saturating_add(summary.suppressed);
    total.dropped = sum([total.dropped, summary.dropped]);
    total.files = sum([total.files, summary.files]);
    total.unchecked = sum([total.unchecked, summary.unchecked]);
}

/// The suppressions that no run used. Only file names are compared, since each run may have had another path to the file.
fn unused_by_all(runs: &[Summary], options: &Options) -> Vec<String> {
    let had_entries = |run: &&Summary| run.suppressed > 0 || !run.unused_suppressions.is_empty();
    let now = (!options.output.suppression_files.is_empty()).then(|| options.suppressions.unused());
    let mut lists = now.iter().chain(runs.iter().filter(had_entries).map(|run| &run.unused_suppressions));
    let mut unused = lists.next().cloned().unwrap_or_default();
    for list in lists {
        let places: HashSet<_> = list.iter().map(|place| file_name(place)).collect();
        unused.retain(|place| places.contains(file_name(place)));
    }
    unused
}
