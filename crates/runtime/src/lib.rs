//! What a driver needs below its C API: objects, command order, memory and the host checks.
//!
//! The driver validates all that it passes in, so this crate reports only errors that the API cannot refuse. From the
//! top, the layers are `commands`, `checks` and `openmp`, `objects`, `memory` and `order`. Each uses only those below it.

mod adaptivecpp;
pub mod checks;
pub mod commands;
mod compare;
mod coverage;
pub mod findings;
pub mod handles;
pub mod internal;
pub mod lifecycle;
pub mod memory;
pub mod objects;
pub mod onemkl;
pub mod openmp;
pub mod order;
pub mod replay;
mod sources;
mod statistics;
pub mod sycl;
pub mod vendor;

use std::sync::Arc;

use clsan_diagnostic::problem::host::CallInfo;
use clsan_diagnostic::{Detail, Interface};
use clsan_ipc::Settings;
use clsan_os::library;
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

    /// The module that made it. Only the direct caller counts, since a runtime's callbacks also have it on their stack.
    pub(crate) fn caller(self) -> Option<Arc<str>> {
        // Python's frames are listed before the driver's.
        let stack = self.stack.resolve();
        let mut outside = stack.0.iter().skip_while(|frame| !library::is_opencl(&frame.module));
        outside.find(|frame| !library::is_opencl(&frame.module)).map(|frame| frame.module.clone())
    }

    pub fn info(self) -> CallInfo {
        CallInfo { name: self.name.into(), stack: Detail(self.stack.resolve()) }
    }
}

pub fn settings() -> &'static Settings {
    Settings::from_env()
}
