//! OpenCL's objects as Rust types, the order of commands, and the host checks.
//!
//! The driver has validated whatever it passes in, so the code here reports mistakes that the API cannot refuse.

pub mod checks;
pub mod commands;
pub mod findings;
pub mod handles;
pub mod internal;
pub mod lifecycle;
pub mod memory;
pub mod objects;
pub mod order;
pub mod replay;
pub mod sycl;
pub mod vendor;

use clsan_diagnostic::Site;
use clsan_ipc::Settings;
pub use clsan_os::stack::StackId;

/// An API call that the program made.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub name: &'static str,
    pub stack: StackId,
}

impl Call {
    pub fn site(self) -> Site {
        self.stack.site()
    }
}

pub fn settings() -> &'static Settings {
    Settings::from_env()
}
