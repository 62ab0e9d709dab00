//! The API's functions, grouped by object. Each validates its arguments as the specification says.
//!
//! The macros `entry_points!`, `commands!` and `query!` supply the parts of the C signatures that repeat. A new
//! function also needs its slot in `dispatch`, or its name in `clGetExtensionFunctionAddress`.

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
mod imitation;
pub mod kernel;
pub mod launch;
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
