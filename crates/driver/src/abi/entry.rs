//! What happens around every call.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use clsan_os::heap;
use clsan_runtime::handles::Object;
use clsan_runtime::order::scheduler;
use clsan_runtime::{Call, StackId, lifecycle};
use opencl_sys::{CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int};

use super::{Id, Out};
use crate::dispatch;
use crate::error::Result;

/// The call in progress.
pub struct Api {
    name: &'static str,
    stack: OnceCell<StackId>,
}

impl Api {
    /// Takes the stack, which most calls never need.
    pub fn call(&self) -> Call {
        Call { name: self.name, stack: *self.stack.get_or_init(StackId::capture) }
    }

    /// Runs work that allocates a lot, none of it for the program.
    pub fn untracked<T>(&self, work: impl FnOnce() -> T) -> T {
        let _pause = heap::Pause::new();
        work()
    }
}

fn enter<T>(name: &'static str, body: impl FnOnce(&Api) -> Result<T>) -> std::result::Result<T, cl_int> {
    let api = Api { name, stack: OnceCell::new() };
    let result = catch_unwind(AssertUnwindSafe(|| {
        lifecycle::start(dispatch::address());
        body(&api).map_err(|error| error.report(api.call()))
    }));
    result.unwrap_or_else(|panic| {
        scheduler::report_panic(name, api.call(), &*panic);
        Err(CL_OUT_OF_RESOURCES)
    })
}

/// For a function that returns its error code.
pub fn status(name: &'static str, body: impl FnOnce(&Api) -> Result) -> cl_int {
    enter(name, body).err().unwrap_or(CL_SUCCESS)
}

/// For a function that returns an address, or null and an error code.
pub fn produce(name: &'static str, code: Out<cl_int>, body: impl FnOnce(&Api) -> Result<usize>) -> usize {
    let result = enter(name, body);
    // A bad pointer for the code leaves no way to tell of it.
    let _ = code.set("errcode_ret", result.err().unwrap_or(CL_SUCCESS));
    result.unwrap_or(0)
}

/// For a function that returns a new object.
pub fn create<T: Object>(name: &'static str, code: Out<cl_int>, body: impl FnOnce(&Api) -> Result<Arc<T>>) -> Id<T> {
    Id::at(produce(name, code, |api| Ok(body(api)?.handle().address())))
}
