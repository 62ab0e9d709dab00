//! The functions of the API, by the object that they act on.

#[macro_use]
pub mod list;

pub mod arguments;
pub mod context;
pub mod copy;
pub mod device;
pub mod driver;
pub mod event;
pub mod fence;
pub mod image;
mod image_format;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod module;
mod native_binary;
pub mod queue;
pub mod sampler;
