//! The Level Zero API: `abi` converts what crosses the C boundary, `api` validates each call, and `submission` turns
//! command lists, events and fences into the runtime's commands.

#[macro_use]
mod error;
#[macro_use]
mod abi;
mod api;
mod dispatch;
mod objects;
mod submission;
mod sys;
