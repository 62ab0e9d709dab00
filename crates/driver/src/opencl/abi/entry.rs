//! OpenCL's two forms of entry point.

use std::sync::Arc;

use clsan_diagnostic::Interface;
use clsan_runtime::handles::Object;
use clsan_runtime::lifecycle;
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::abi::{self, Api, Out};
use crate::opencl::dispatch;
use crate::opencl::error::{Result, code_of};

/// Defines API functions. A body gets an [`Api`] before its C parameters, and returns a [`Result`].
///
/// Without a result type, the C function returns its error code. With one, it returns that value's [`Address`], and
/// has `errcode_ret` as an extra last parameter.
macro_rules! entry_points {
    ($($(#[$doc:meta])* fn $function:ident $parameters:tt $(-> $result:ty)? { $($body:tt)* })*) => {$(
        entry_points!(@one $(#[$doc])* $function $parameters $($result)? { $($body)* });
    )*};
    (@one $(#[$doc:meta])* $function:ident($api:pat $(, $name:tt: $type:ty)* $(,)?) $body:block) => {
        $(#[$doc])*
        pub extern "C" fn $function($($name: $type),*) -> cl_int {
            $crate::opencl::abi::status(stringify!($function), |$api| $body)
        }
    };
    (@one $(#[$doc:meta])* $function:ident($api:pat $(, $name:tt: $type:ty)* $(,)?) $result:ty $body:block) => {
        $(#[$doc])*
        pub extern "C" fn $function($($name: $type,)* code: $crate::opencl::abi::Out<cl_int>) -> usize {
            $crate::opencl::abi::produce::<$result>(stringify!($function), code, |$api| $body)
        }
    };
}

fn enter<T>(name: &'static str, body: impl FnOnce(&Api) -> Result<T>) -> std::result::Result<T, cl_int> {
    abi::enter(name, || lifecycle::start(Interface::OpenCl, dispatch::address()), code_of, body)
}

/// For a function that returns its error code.
pub fn status(name: &'static str, body: impl FnOnce(&Api) -> Result) -> cl_int {
    enter(name, body).err().unwrap_or(CL_SUCCESS)
}

/// What a function returns as a pointer: a new object, or an address itself.
pub trait Address {
    fn address(self) -> usize;
}

impl Address for usize {
    fn address(self) -> usize {
        self
    }
}

impl<T: Object> Address for Arc<T> {
    fn address(self) -> usize {
        self.handle().address()
    }
}

/// For a function that returns a pointer, or null and an error code.
pub fn produce<T: Address>(name: &'static str, code: Out<cl_int>, body: impl FnOnce(&Api) -> Result<T>) -> usize {
    let result = enter(name, |api| body(api).map(T::address));
    // If the pointer for the error code is itself invalid, there is nowhere to return that error.
    let _ = code.set("errcode_ret", result.err().unwrap_or(CL_SUCCESS));
    result.unwrap_or(0)
}
