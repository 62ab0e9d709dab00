//! The kinds of file that clsan writes, and how each is recognised by its content.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use clsan_diagnostic::Kind;
use clsan_ipc::CAPTURE_SIGNATURE;
use clsan_os::files::input::{self, is_blank};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::suppressions;
use super::terminal::msbuild;

/// Enough for a title or a first line.
const START_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Json,
    Sarif,
    Html,
    Suppressions,
    Log,
    Capture,
    Coverage,
}

/// The fields that identify a JSON report.
#[derive(Deserialize)]
#[expect(dead_code, reason = "most fields only have to be present")]
pub struct SavedReport {
    version: u32,
    summary: SavedSummary,
    findings: Vec<IgnoredAny>,
    #[serde(default)]
    pub merged: bool,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the field only has to be present")]
struct SavedSummary {
    launches: u64,
}

#[derive(Deserialize)]
struct SavedSarif {
    runs: [SarifRun; 1],
}

#[derive(Deserialize)]
struct SarifRun {
    tool: serde_json::Value,
}

impl FileKind {
    pub fn option(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Sarif => "sarif",
            Self::Html => "html",
            Self::Suppressions => "generate-suppressions",
            Self::Log => "log",
            Self::Capture => "capture",
            Self::Coverage => "coverage",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Json => "a JSON report",
            Self::Sarif => "a SARIF report",
            Self::Html => "an HTML report",
            Self::Suppressions => "a suppression file",
            Self::Log => "a log",
            Self::Capture => "a capture",
            Self::Coverage => "a coverage file",
        }
    }

    /// Whether a regular file is blank, or is a file of this kind that clsan wrote.
    pub fn may_replace(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
        let text = input::text(&start);
        if (start.len() as u64) < START_BYTES && text.chars().all(is_blank) {
            return Ok(true);
        }
        Ok(match self {
            Self::Json => read_json::<SavedReport>(path).is_some(),
            Self::Sarif => read_json(path).is_some_and(|log: SavedSarif| log.runs[0].tool["driver"]["name"] == "clsan"),
            Self::Html => text.starts_with("<!DOCTYPE html>") && text.contains("\n<title>clsan: "),
            Self::Suppressions => suppressions::is_suppression_file(path),
            Self::Log => starts_like_a_log(&text),
            Self::Capture => start.starts_with(CAPTURE_SIGNATURE),
            Self::Coverage => text.starts_with(super::lcov::FIRST_LINE),
        })
    }
}

/// Reads as a stream, so that another program's large file is rejected at its first mismatch.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()
}

/// A log starts with a finding or with the summary, perhaps in colour.
fn starts_like_a_log(text: &str) -> bool {
    let text = anstream::adapter::strip_str(text).to_string();
    let heading = text.strip_prefix("error[").or(text.strip_prefix("warning["));
    let kind = heading.and_then(|rest| rest.split_once("]: "));
    // A Makefile or a YAML file may start with `clsan: ` too, so the summary's last line must be there.
    let has_summary =
        || text.lines().any(|line| line.starts_with("clsan: ") && line.contains("; ") && line.contains(" checked"));
    let is_cut = text.len() as u64 >= START_BYTES / 2
        && text.lines().rev().skip(1).all(|line| line.starts_with("clsan: ") || line.starts_with("  "));
    kind.is_some_and(|(kind, _)| kind.parse::<Kind>().is_ok())
        || text.lines().next().is_some_and(msbuild::is_heading)
        || text.starts_with("clsan: ") && (has_summary() || is_cut)
}
