//! Findings as data, and what else the launcher and the checked processes share.

pub mod channel;
mod draft;
mod finding;
mod foreign;
pub mod input;
pub mod internal;
mod kind;
mod layout;
pub mod output;
pub mod pattern;
pub mod settings;

pub use draft::{Draft, Extent, Frame, Location, Note, Related, Site, Stack};
pub use finding::{Finding, RelatedPlace, Report, Summary};
pub use foreign::{is_sycl_runtime, is_users_source};
pub use kind::{Checks, Group, Kind, Severity};
pub use layout::{Field, Layout, Shape};
pub use settings::{Limits, Settings};
