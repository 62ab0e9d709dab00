//! Level Zero's entry points, which all return a `ze_result_t`.

use std::sync::Arc;

use clsan_diagnostic::Interface;
use clsan_runtime::handles::Object;
use clsan_runtime::lifecycle;

use crate::abi::{self, Api, Id, Out};
use crate::level_zero::error::{Result, code_of};
use crate::level_zero::sys::result::{NOT_READY, SUCCESS};

/// Defines API functions. A body gets an [`Api`] before its C parameters, and returns a [`Result`].
///
/// With `-> Arc<T>`, the C function has an extra last parameter, through which it returns the new object's handle.
macro_rules! entry_points {
    ($($(#[$doc:meta])* fn $function:ident $parameters:tt $(-> Arc<$object:ty>)? { $($body:tt)* })*) => {$(
        entry_points!(@one $(#[$doc])* $function $parameters $($object)? { $($body)* });
    )*};
    (@one $(#[$doc:meta])* $function:ident($api:pat $(, $name:tt: $type:ty)* $(,)?) $body:block) => {
        $(#[$doc])*
        pub extern "C" fn $function($($name: $type),*) -> i32 {
            $crate::level_zero::abi::status(stringify!($function), |$api| $body)
        }
    };
    (@one $(#[$doc:meta])* $function:ident($api:pat $(, $name:tt: $type:ty)* $(,)?) $object:ty $body:block) => {
        $(#[$doc])*
        pub extern "C" fn $function($($name: $type,)* handle: $crate::abi::Out<$crate::abi::Id<$object>>) -> i32 {
            $crate::level_zero::abi::status(stringify!($function), |api| {
                $crate::level_zero::abi::create(api, handle, |$api| $body)
            })
        }
    };
}

/// The two results that are not errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    NotReady,
}

impl From<()> for Readiness {
    fn from((): ()) -> Self {
        Self::Ready
    }
}

pub fn status<T: Into<Readiness>>(name: &'static str, body: impl FnOnce(&Api) -> Result<T>) -> i32 {
    // The handles of both APIs are in one table, and only OpenCL's loader looks inside them.
    let start = || lifecycle::start(Interface::LevelZero, crate::opencl::dispatch::address());
    match abi::enter(name, start, code_of, body).map(Into::into) {
        Ok(Readiness::Ready) => SUCCESS,
        Ok(Readiness::NotReady) => NOT_READY,
        Err(code) => code,
    }
}

/// Checks the pointer for the handle first, so that no object is made which the program cannot get.
pub fn create<T: Object>(api: &Api, handle: Out<Id<T>>, make: impl FnOnce(&Api) -> Result<Arc<T>>) -> Result {
    const NAME: &str = "phObject";
    handle.required(NAME)?.set(NAME, Id::of(&*make(api)?))
}
