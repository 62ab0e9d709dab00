//! The host checks that are not part of how an object or a command works.

pub mod arguments;
pub mod crash;
pub(crate) mod early_use;
pub(crate) mod host_overrun;
pub mod host_pointer;
pub mod image_format;
pub(crate) mod leak;
pub mod portability;
