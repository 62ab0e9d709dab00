//! The OpenCL API: `abi` converts what crosses the C boundary, and `api` validates each call.

#[macro_use]
pub mod error;
#[macro_use]
pub mod abi;
pub mod api;
pub mod dispatch;
