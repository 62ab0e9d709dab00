//! Decides which findings are shown. The checks drop nothing, so that hiding one finding cannot hide another.
//!
//! The steps, in order: leave out what the options do not select and what is a [library's own](libraries), apply the
//! suppressions, fold a symptom into its cause while that is shown, and group the repeats by [`GroupKey`].

pub mod libraries;
pub mod suppress;
#[cfg(test)]
mod tests;

use clsan_diagnostic::{Diagnostic, Finding, Kind, Location, Severity};
use clsan_ipc::Settings;
use suppress::Suppressions;

use crate::symbolize::sources::{is_saved_source, is_synthetic};

/// A finding, with what its check knows about its relation to others.
pub struct Candidate {
    pub finding: Finding,
    /// The findings of which it may be a symptom, the nearest first.
    pub causes: Vec<LikelyCause>,
    /// The findings that already report this one, as in "also used here", the nearest first.
    pub repeat_of: Vec<Finding>,
    /// The note that describes the memory concerned.
    pub memory: Option<String>,
    pub stops_launch: bool,
}

pub struct LikelyCause {
    pub finding: Finding,
    /// False when `--checks` or `--kernels` leaves it out.
    pub is_selected: bool,
}

impl From<Finding> for Candidate {
    fn from(finding: Finding) -> Self {
        Self { finding, causes: Vec::new(), repeat_of: Vec::new(), memory: None, stops_launch: false }
    }
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Suppressed,
    /// It belongs under the finding that is shown for this key.
    Folded(GroupKey),
    Shown,
}

/// Findings that agree in this are shown as one, whichever process made them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GroupKey {
    kind: Kind,
    place: Option<Location>,
    /// The first line, where the place does not tell causes apart. Saved reports are grouped too, and hold no facts.
    message: Option<String>,
}

impl GroupKey {
    pub fn of(finding: &Finding) -> Self {
        let place = finding.location.clone().map(|at| match is_synthetic(&at.file) || is_saved_source(&at.file) {
            // A generator's programs have many names for one line.
            true => Location { file: String::new(), ..at },
            // A template or a header's function has many names and one place.
            false => Location { function: None, ..at },
        });
        let needs_message = place.is_none()
            || matches!(
                finding.kind,
                Kind::Unsupported
                    | Kind::InternalError
                    | Kind::LayoutMismatch
                    | Kind::TypeMismatch
                    | Kind::FormatMismatch
                    | Kind::DeviceDifference
            );
        Self { kind: finding.kind, place, message: needs_message.then(|| finding.message.clone()) }
    }
}

/// Whether `--checks` and `--kernels` ask for a finding. They never remove the reason why a launch did not finish,
/// since that changes what the program does next.
pub fn is_selected(settings: &Settings, diagnostic: &Diagnostic) -> bool {
    let is_in_selected_kernel = diagnostic.kernel.as_ref().is_none_or(|name| settings.kernels.selects(name));
    diagnostic.stops_launch
        || matches!(diagnostic.kind, Kind::Unsupported | Kind::InternalError)
        || is_in_selected_kernel && settings.checks.reports(diagnostic.kind)
}

pub fn is_suppressed(suppressions: &Suppressions, finding: &Finding) -> bool {
    finding.kind != Kind::InternalError && suppressions.suppresses(finding)
}

/// `is_shown` tells whether the report has a finding for a key.
pub fn decide(suppressions: &Suppressions, candidate: &Candidate, is_shown: impl Fn(&GroupKey) -> bool) -> Verdict {
    if is_suppressed(suppressions, &candidate.finding) {
        return Verdict::Suppressed;
    }
    let causes = candidate.causes.iter().filter(|cause| cause.is_selected).map(|cause| &cause.finding);
    candidate
        .repeat_of
        .iter()
        .chain(causes)
        // An error that was folded into a warning would no longer fail the run.
        .filter(|cause| cause.severity == Severity::Error || candidate.finding.severity == Severity::Warning)
        .filter(|cause| !is_suppressed(suppressions, cause))
        .map(GroupKey::of)
        .find(is_shown)
        .map_or(Verdict::Shown, Verdict::Folded)
}
