//! OpenCL's conventions at the C ABI: entry points, fixed handles, queries and property lists.

#[macro_use]
mod entry;
mod handle;
#[macro_use]
mod info;
mod properties;

pub use entry::{produce, status};
pub use handle::{DeviceId, PlatformId};
pub use info::{Info, Reply, unknown_query};

pub use crate::abi::{Api, Id, In, Out, UserData, describe_non_handle};
