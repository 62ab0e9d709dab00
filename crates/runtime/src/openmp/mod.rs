//! OpenMP offload: what the constructs of a program say about the commands that its runtime issues.
//!
//! The runtime's plugin is an ordinary client of a driver, which allocates USM, copies and launches. Only the program's
//! calls into the runtime tell which host memory a block mirrors, so the driver interposes them and passes each to
//! [`Construct::run`]. From them come:
//! - [`mapping`]s, which give a block the bounds and the name of its `map` clause;
//! - a [`mirror`] for each, which compares the host's copy with the device's;
//! - the checks of a region's [`launch`], and of the [`host_reads`] after it.

mod clause;
mod construct;
mod host_reads;
mod launch;
mod mapping;
mod mirror;
mod plugin;

use std::ops::Range;

pub use clause::Clause;
pub use construct::{Construct, Directive, add_clause, prepare_launch, report_unchecked};
pub(crate) use construct::{clause_at, on_free, on_write, region_of};
pub(crate) use launch::RegionLaunch;
pub use mapping::declare_variable;
pub(crate) use plugin::is_in_construct;
pub use plugin::{has_device, hides_opencl, is_caller, is_in_use, offers_level_zero};

/// Must be called for each `declare target` variable before its module is unloaded.
pub fn forget_variable(addresses: Range<usize>) {
    mapping::forget_variable(&addresses).into_iter().for_each(|mapping| host_reads::end(mapping, None));
}
