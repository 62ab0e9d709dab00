//! Profiles: the devices that `--imitate` can stand in for.
//!
//! A profile is the output of `clinfo --json`, with the [`Traits`] that no query tells under the key `clsan`. Those of
//! the vendors are the files in `vendors`. A user's file takes the traits that it lacks from its vendor's.

#![forbid(unsafe_code)]

mod answers;
mod clinfo;
mod error;
mod profile;
#[cfg(test)]
mod tests;
mod traits;
mod vendors;

pub use answers::{Answer, Answers};
pub use error::ProfileError;
pub use profile::Profile;
pub use traits::{Assembly, Traits};
pub use vendors::{is_vendor, vendor_names};
