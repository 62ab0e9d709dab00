//! The symbols that the library exports, besides those of `level_zero::dispatch` and `openmp`. It is preloaded, so an
//! API function here would bypass the loader.

use std::ffi::{CStr, c_char, c_void};

use clsan_runtime::{lifecycle, replay};
use opencl_sys::{cl_int, cl_uint};

use crate::opencl::abi::{In, Out, PlatformId};
use crate::opencl::api::platform;
use crate::opencl::dispatch;

clsan_os::interpose!(lifecycle::on_load, dispatch::function);

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(capacity: cl_uint, platforms: Out<PlatformId>, count: Out<cl_uint>) -> cl_int {
    platform::clGetPlatformIDs(capacity, platforms, count)
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: In<c_char>) -> *const c_void {
    platform::clGetExtensionFunctionAddress(name)
}

/// What `clsan replay` calls.
#[unsafe(no_mangle)]
unsafe extern "C" fn clsanReplay(path: *const c_char) {
    // SAFETY: the launcher passes a live string.
    let path = clsan_os::fs::os_string(unsafe { CStr::from_ptr(path) }.to_bytes());
    let _own = clsan_os::process::OwnWork::begin();
    lifecycle::start_replay();
    replay::replay(path.as_ref());
    clsan_os::signal::raise_postponed();
}
