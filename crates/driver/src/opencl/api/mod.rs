//! The API's functions, by the object that they are about. Each checks its arguments as the specification says.

#![allow(clippy::too_many_arguments, reason = "the API's signatures are kept")]

#[macro_use]
mod enqueue;

pub mod arguments;
pub mod buffer_commands;
pub mod build;
pub mod context;
pub mod device;
pub mod device_info;
pub mod event;
mod flags;
pub mod image;
pub mod image_commands;
pub mod image_format;
pub mod image_shape;
pub mod kernel;
pub mod launch;
mod limits;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod rect_commands;
pub mod sampler;
pub mod spirv;
pub mod svm;
pub mod unsupported;
pub mod usm;
