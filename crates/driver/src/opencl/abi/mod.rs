//! Safe wrappers for what crosses the C ABI, so that the API's functions need no `unsafe`.

#[macro_use]
mod entry;
mod handle;
#[macro_use]
mod info;
mod pointer;

pub use entry::{Api, produce, status};
pub use handle::{DeviceId, Id, PlatformId, describe_non_handle};
pub use info::{Info, Reply, unknown_query};
pub use pointer::{In, Out, UserData};
