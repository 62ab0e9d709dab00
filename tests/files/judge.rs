//! Holds a run against its marks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clsan_diagnostic::{Finding, Report, Severity};
use libtest_mimic::Failed;

use crate::marks::{Expected, Marks};
use crate::{snapshot, support};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    AsWritten,
    Fixed,
}

impl Form {
    pub fn define(self) -> Option<&'static str> {
        (self == Self::Fixed).then_some("-DFIXED")
    }
}

pub struct Run {
    pub outcome: support::Outcome,
    pub report: Report,
}

impl Run {
    pub fn new(directory: &Path, marks: &Marks, command: &[OsString], scratch: &Path) -> Self {
        let json = scratch.join("report.json");
        let mut clsan = support::clsan(directory);
        clsan.envs(marks.variables.iter().cloned());
        if !marks.suppressions.is_empty() {
            let file = scratch.join("known.toml");
            std::fs::write(&file, &marks.suppressions).unwrap();
            clsan.arg("--suppressions").arg(file.strip_prefix(directory).unwrap_or(&file));
        }
        let outcome = support::run(clsan.args(&marks.clsan_flags).arg("--json").arg(&json).arg("--").args(command));
        Self { report: support::read_report(&json, &outcome), outcome }
    }

    pub fn lint(files: &[PathBuf], flags: &[&str], scratch: &Path) -> Self {
        let json = scratch.join("report.json");
        let own = support::tests_directory().join("support/sycl");
        let headers = std::env::var_os("SYCL_INCLUDE").map_or(own, PathBuf::from);
        let mut clsan = support::clsan(files[0].parent().unwrap());
        clsan.args(["lint", "--json"]).arg(&json).args(files).args(["--", "-I"]).arg(headers).args(flags);
        let outcome = support::run(&mut clsan);
        Self { report: support::read_report(&json, &outcome), outcome }
    }

    pub fn failure(&self, reason: String) -> Failed {
        format!("{reason}\n\n{}{}", self.outcome.stdout, self.outcome.stderr).into()
    }
}

pub fn judge(marks: &Marks, snapshot: &Path, run: impl Fn(Form) -> Run) -> Result<(), Failed> {
    snapshot::compare(snapshot, &meets_marks(marks, run)?, true)
}

/// Gives what a snapshot would hold.
pub fn meets_marks(marks: &Marks, run: impl Fn(Form) -> Run) -> Result<String, Failed> {
    let written = run(Form::AsWritten);
    if marks.expected.is_empty() {
        correct(&written).map_err(|reason| written.failure(reason))?;
        return Ok(written.outcome.stdout);
    }
    faulty(marks, &written).map_err(|reason| written.failure(reason))?;
    if marks.has_fixed_form {
        let fixed = run(Form::Fixed);
        correct(&fixed).map_err(|reason| fixed.failure(format!("with -DFIXED: {reason}")))?;
    }
    Ok(written.outcome.stdout + &written.outcome.stderr)
}

pub fn correct(run: &Run) -> Result<(), String> {
    match (run.report.findings.first(), run.outcome.status) {
        (Some(finding), _) => Err(format!("a false alarm of kind {}", finding.kind)),
        (None, 0) => Ok(()),
        (None, status) => Err(format!("a correct program exited with {status}")),
    }
}

fn faulty(marks: &Marks, run: &Run) -> Result<(), String> {
    let findings = &run.report.findings;
    let mut required = marks.expected.iter().filter(|mark| !mark.is_optional);
    if let Some(missed) = required.find(|mark| !findings.iter().any(|finding| meets(finding, mark))) {
        return Err(format!("no {} at line {}: {}", missed.kinds.join(" or "), missed.line, missed.source.trim()));
    }
    let errors = || findings.iter().filter(|finding| finding.severity == Severity::Error);
    if let Some(extra) = errors().find(|error| !marks.expected.iter().any(|mark| is_kind(error, mark))) {
        return Err(format!("no line expects a finding of kind {}", extra.kind));
    }
    let says = |finding: &Finding, fact: &str| {
        finding.notes.iter().chain(&finding.help).chain([&finding.message]).any(|text| text.contains(fact))
    };
    let is_whole = marks.expected.iter().all(|mark| !mark.is_optional);
    if let Some(fact) =
        marks.mentions.iter().filter(|_| is_whole).find(|fact| !findings.iter().any(|finding| says(finding, fact)))
    {
        return Err(format!("no message, note or help mentions {fact:?}"));
    }
    if errors().next().is_some() && run.outcome.status != 1 {
        return Err(format!("exit status {} after an error", run.outcome.status));
    }
    Ok(())
}

fn is_kind(finding: &Finding, mark: &Expected) -> bool {
    mark.kinds.contains(&finding.kind.to_string())
}

fn meets(finding: &Finding, mark: &Expected) -> bool {
    let mut places = finding.location.iter().chain(finding.related.iter().map(|related| &related.location));
    is_kind(finding, mark) && places.any(|at| at.line == mark.line && at.source.as_ref() == Some(&mark.source))
}
