//! Findings as data, and their wording. This crate does no I/O.
//!
//! A check emits a [`Diagnostic`], whose [`Problem`] holds facts. [`wording`] makes its text. The launcher then resolves
//! host stacks to source lines, which gives the [`Finding`] of a report.
#![forbid(unsafe_code)]

pub mod coverage;
mod diagnostic;
mod finding;
pub mod internal;
mod kind;
pub mod layout;
pub mod problem;
mod site;
mod source;
mod statistics;
pub mod wording;

pub use diagnostic::{Diagnostic, Interface, MergeKey};
pub use finding::{Extent, Finding, RelatedLabel, RelatedPlace, Report, Summary, VariableValue};
pub use kind::{Checks, Group, Kind, Severity, UnknownName};
pub use layout::{Field, Layout, NumberType, Shape};
pub use problem::{Detail, Problem};
pub use site::{Frame, Location, Site, Stack};
pub use source::{ProgramSource, SourceText, TextId};
pub use statistics::{KernelStatistics, Slowdown};
