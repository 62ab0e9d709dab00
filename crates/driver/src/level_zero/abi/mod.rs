//! Level Zero's conventions at the C ABI: entry points, fixed handles, and chains of structures.

#[macro_use]
mod entry;
mod handle;
mod structure;

pub use entry::{Readiness, create, status};
pub use handle::{DeviceId, DriverId};
pub use structure::{Chain, Descriptor, Properties, check_enum, check_flags, enumerate, name, send_bytes};

pub use crate::abi::{Api, Id, In, Out};
