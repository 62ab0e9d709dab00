//! Which code is the user's, and which belongs to a runtime, a binding or the system.

use clsan_diagnostic::Stack;
use clsan_os::library::{self, file_name};

/// How the file names of runtime libraries start.
const RUNTIMES: &str = "libstdc++ libc++ libgcc_s libgomp libomp libiomp libtbb libasan libtsan libubsan libclang_rt \
    libffi libjvm libsycl libur_ libpi_ libze_ libumf libacpp librt-backend _ctypes. _cffi_backend.";

const FOREIGN_NAMESPACES: [&str; 7] = ["cl", "sycl", "std", "__gnu_cxx", "boost", "hipsycl", "acpp"];

pub fn is_through_sycl(stack: &Stack) -> bool {
    stack.0.iter().any(|frame| library::is_sycl_runtime(&frame.module))
}

/// clsan's driver, or the loader that leads to it.
pub fn is_opencl(module: &str) -> bool {
    [library::DRIVER, "libOpenCL"].iter().any(|start| file_name(module).starts_with(start))
}

pub fn is_python(module: &str) -> bool {
    let name = file_name(module);
    let is_version = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || c == '.');
    name.starts_with("libpython") || name.strip_prefix("python").is_some_and(is_version)
}

pub fn is_runtime(module: &str) -> bool {
    let name = file_name(module);
    is_opencl(module)
        || is_python(module)
        || module.contains("/pyopencl/")
        || library::is_system_runtime(name)
        || RUNTIMES.split(' ').any(|start| name.starts_with(start))
}

/// A library that was installed, not built by the user.
pub fn is_installed(module: &str) -> bool {
    library::is_in_system_directory(module) || module.contains("/site-packages/")
}

/// Without source lines, only its name tells that a function came from a header.
pub fn is_users_function(name: &str) -> bool {
    let unqualified = name.split(['(', '<']).next().unwrap_or(name);
    let namespace = unqualified.rsplit(' ').next().and_then(|path| path.split_once("::")).map(|(first, _)| first);
    name != "_start" && !namespace.is_some_and(|namespace| FOREIGN_NAMESPACES.contains(&namespace))
}

#[test]
fn tells_the_user_from_the_rest() {
    assert!(is_runtime("/x/python3.11") && is_runtime(library::MATH.to_str().unwrap()) && is_runtime("/x/libsycl"));
    assert!(!is_runtime("/home/a/python_demo") && !is_runtime("/home/a/libcompute"));
    assert!(is_users_function("solve(cl::Buffer&)") && is_users_function("cl::Buffer upload<int>(int)"));
    assert!(!is_users_function("cl::Kernel::Kernel()") && !is_users_function("int cl::Kernel::setArg<int>(int)"));
}
