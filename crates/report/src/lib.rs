//! Findings as data.

mod draft;
mod kind;
mod layout;

pub use draft::{Draft, Frame, Location, Note, Related, Site, Stack};
pub use kind::{Checks, Group, Kind, Severity};
pub use layout::{Field, Layout, Shape};
