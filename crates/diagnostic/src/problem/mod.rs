//! What went wrong, as facts. [`crate::wording`] has a module of the same name for each module here.
//!
//! A variant holds the facts of its first line as plain fields, and all others as [`Detail`]s. So equal problems have the
//! same first line in any one dialect, which lets a process merge repeats without making their text. A detail that is
//! left plain only costs a message to the launcher, but a fact of the first line that is made a detail can hide a finding.

pub mod crash;
pub mod difference;
pub mod host;
pub mod internal;
pub mod kernel;
pub mod layout;
pub mod lint;
pub mod openmp;
pub mod types;

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::Kind;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Problem {
    /// The check chooses the kind, which it needs for every occurrence, long before it gathers these facts.
    Kernel(Kind, Box<kernel::KernelProblem>, Detail<Box<kernel::Execution>>),
    Launch(kernel::LaunchProblem),
    Host(host::HostProblem),
    OpenMp(openmp::OpenMpError),
    Crash(crash::CrashProblem),
    Layout(Box<layout::LayoutMismatch>),
    Type(Box<types::TypeProblem>),
    Difference(Box<difference::Difference>),
    Lint(lint::LintProblem),
    Internal(internal::InternalProblem),
}

impl Problem {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Kernel(kind, ..) | Self::Launch(kernel::LaunchProblem::OnDevice { kind, .. }) => *kind,
            Self::Launch(kernel::LaunchProblem::Unsupported { .. }) => Kind::Unsupported,
            Self::Launch(
                kernel::LaunchProblem::InvalidAtomic(_) | kernel::LaunchProblem::ImageReadAndWritten { .. },
            ) => Kind::Portability,
            Self::Host(problem) => problem.kind(),
            Self::OpenMp(error) => error.kind(),
            Self::Crash(crash::CrashProblem::Program { .. }) => Kind::HostCrash,
            Self::Layout(_) => Kind::LayoutMismatch,
            Self::Type(problem) => problem.kind(),
            Self::Difference(_) => Kind::DeviceDifference,
            Self::Lint(problem) => problem.kind(),
            Self::Internal(_)
            | Self::Crash(crash::CrashProblem::InClsan { .. })
            | Self::Launch(kernel::LaunchProblem::OutOfResources { .. }) => Kind::InternalError,
        }
    }
}

/// A fact that the first line does not show. Comparisons and hashes ignore it: no suppression can match it, so repeats
/// that differ only in details are merged, and the first one's details are reported.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Detail<T>(pub T);

impl<T> PartialEq for Detail<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Detail<T> {}

impl<T> Hash for Detail<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<T> Deref for Detail<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
