//! Safe wrappers for what crosses the C ABI, so that the functions of an API need no `unsafe`.

#[macro_use]
pub mod error;
mod entry;
mod handle;
#[macro_use]
mod hooks;
mod pointer;

pub use entry::{Api, enter};
pub use handle::{Id, describe_non_handle};
pub use pointer::{In, Out, UserData};
