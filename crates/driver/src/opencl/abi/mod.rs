//! Safe forms of what crosses the C ABI, so that the API's functions need no `unsafe`.

mod entry;
mod handle;
mod info;
mod pointer;

pub use entry::{Api, create, produce, status};
pub use handle::{DeviceId, Id, PlatformId};
pub use info::{Info, Reply, unknown_query};
pub use pointer::{In, Out, UserData};
