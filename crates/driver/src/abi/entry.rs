//! The wrapper of every entry point: it starts the runtime, catches panics and reports errors.

use std::cell::OnceCell;

use clsan_diagnostic::problem::internal::Activity;
use clsan_os::{heap, process};
use clsan_runtime::{Call, StackId, internal};

use super::error::{Cause, Code, Result};

/// The call in progress.
pub struct Api {
    name: &'static str,
    stack: OnceCell<StackId>,
}

impl Api {
    /// Captures the stack on first use, since most calls never need it.
    pub fn call(&self) -> Call {
        Call { name: self.name, stack: *self.stack.get_or_init(StackId::capture) }
    }

    /// Runs `work` without heap tracking. For work that allocates a lot and uses none of the program's memory.
    pub fn untracked<T>(&self, work: impl FnOnce() -> T) -> T {
        let _pause = heap::Pause::new();
        let _own = process::OwnWork::begin();
        work()
    }
}

/// Runs the API function of this name. On failure the result is the number of the code that `code_of` gives.
#[inline]
pub fn enter<T>(
    name: &'static str,
    start: impl FnOnce(),
    code_of: fn(Cause) -> Code,
    body: impl FnOnce(&Api) -> Result<T>,
) -> std::result::Result<T, i32> {
    let api = Api { name, stack: OnceCell::new() };
    let work = || {
        start();
        let result = body(&api).map_err(|error| {
            let code = code_of(error.cause());
            error.report(api.call(), code);
            code.number
        });
        clsan_ipc::stop_if_postponed();
        result
    };
    let result = internal::catch(work, || (api.call().stack, Activity::Call(name.into())));
    result.unwrap_or_else(|| Err(code_of(Cause::Internal).number))
}
