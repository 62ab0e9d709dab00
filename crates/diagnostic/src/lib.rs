//! Findings as data.

mod diagnostic;
mod finding;
mod foreign;
pub mod internal;
mod kind;
mod layout;

pub use diagnostic::{Diagnostic, Extent, Frame, Location, Note, Related, Site, Stack};
pub use finding::{Finding, RelatedPlace, Report, Summary};
pub use foreign::{is_sycl_runtime, is_users_source};
pub use kind::{Checks, Group, Kind, Severity};
pub use layout::{Field, Layout, Shape};
