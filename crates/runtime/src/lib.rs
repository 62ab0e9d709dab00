//! What a driver needs below its C API: objects, command order, memory and the host checks.
//!
//! The driver validates all that it passes in, so this crate reports only errors that the API cannot refuse. From the
//! top, the layers are `commands`, `checks`, `objects`, `memory` and `order`. Each uses only those below it.

pub mod checks;
pub mod commands;
pub mod findings;
pub mod handles;
pub mod internal;
pub mod lifecycle;
pub mod memory;
pub mod objects;
pub mod openmp;
pub mod order;
pub mod replay;
pub mod sycl;
pub mod vendor;

use clsan_diagnostic::problem::host::CallInfo;
use clsan_diagnostic::{Detail, Interface};
use clsan_ipc::Settings;
pub use clsan_os::stack::StackId;

/// An API call that the program made.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub name: &'static str,
    pub stack: StackId,
}

impl Call {
    pub fn interface(self) -> Interface {
        Interface::of_call(self.name)
    }

    pub fn info(self) -> CallInfo {
        CallInfo { name: self.name.into(), stack: Detail(self.stack.resolve()) }
    }
}

pub fn settings() -> &'static Settings {
    Settings::from_env()
}
