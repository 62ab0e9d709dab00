//! Which code is the user's, and which belongs to a runtime, a binding or the system.

use clsan_diagnostic::Stack;
pub use clsan_os::library::is_opencl;
use clsan_os::library::{self, is_dll, name_starts_with};
use clsan_os::path::{file_name, fold, split_package};

/// How the file names of runtime libraries start.
const RUNTIMES: &str = "libstdc++ libc++ libgcc_s libgomp libomp libiomp libtbb libasan libtsan libubsan libclang_rt \
    libffi libjvm libsycl libur_ libpi_ libze_ libumf libacpp librt-backend _ctypes. _cffi_backend. \
    clang_rt. omptarget. ur_adapter_ msvcp140";

/// Windows' runtime libraries. Their names lack `lib`, so a prefix would also match the user's programs.
const RUNTIME_DLLS: &str = "msvcp concrt vcomp libunwind ffi jvm tbb tbbmalloc libmmd svml_dispmd umf ze_loader \
    ur_loader ur_win_proxy_loader pi_opencl pi_win_proxy_loader acpp-rt acpp-common";

/// The functions that lead to `main`, which are linked into the user's program.
const START_UP: &str = "_start mainCRTStartup wmainCRTStartup WinMainCRTStartup wWinMainCRTStartup __tmainCRTStartup \
    __scrt_common_main __scrt_common_main_seh invoke_main";

/// The Python packages that only pass on their callers' requests, or hold their callers' arrays.
const BINDINGS: [&str; 6] = ["pyopencl", "pytools", "dpctl", "numpy", "decorator.py", "cffi"];

const FOREIGN_NAMESPACES: [&str; 7] = ["cl", "sycl", "std", "__gnu_cxx", "boost", "hipsycl", "acpp"];

pub fn is_through_sycl(stack: &Stack) -> bool {
    stack.0.iter().any(|frame| library::is_sycl_runtime(&frame.module))
}

pub fn is_through_openmp(stack: &Stack) -> bool {
    stack.0.iter().any(|frame| library::is_openmp_runtime(&frame.module))
}

pub fn is_python(module: &str) -> bool {
    let name = fold(file_name(module));
    let stem = name.strip_suffix(".exe").or(name.strip_suffix(".dll")).unwrap_or(&name);
    // Letters mark the builds that have no console, no global lock, or debug checks.
    let is_version = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || ".wt".contains(c));
    name.starts_with("libpython") || stem.trim_end_matches("_d").strip_prefix("python").is_some_and(is_version)
}

pub fn is_pyopencl(module: &str) -> bool {
    fold(module).contains("/pyopencl/")
}

/// The installed Python package that a file belongs to, unless that is a binding.
pub fn package(file: &str) -> Option<&str> {
    split_package(file)?.1.split(['/', '\\']).next().filter(|name| !BINDINGS.contains(name))
}

pub fn is_runtime(module: &str) -> bool {
    is_opencl(module)
        || is_python(module)
        || is_pyopencl(module)
        || library::is_system_runtime(module)
        || library::is_sycl_runtime(module)
        || name_starts_with(module, RUNTIMES)
        || is_dll(module, RUNTIME_DLLS)
}

/// A library that was installed, not built by the user.
pub fn is_installed(module: &str) -> bool {
    library::is_in_system_directory(module) || fold(module).contains("/site-packages/")
}

/// Without source lines, only its name tells that a function came from a header.
pub fn is_users_function(name: &str) -> bool {
    let unqualified = name.split(['(', '<']).next().unwrap_or(name);
    let namespace = unqualified.rsplit(' ').next().and_then(|path| path.split_once("::")).map(|(first, _)| first);
    !START_UP.split(' ').any(|start_up| start_up == unqualified)
        && !namespace.is_some_and(|namespace| FOREIGN_NAMESPACES.contains(&namespace))
}

#[test]
#[cfg(driver)]
fn tells_the_user_from_the_rest() {
    assert!(
        is_runtime("/x/python3.11") && is_runtime(library::RUNTIMES[0].to_str().unwrap()) && is_runtime("/x/libsycl")
    );
    assert!(!is_runtime("/home/a/python_demo") && !is_runtime("/home/a/libcompute"));
    assert!(is_users_function("solve(cl::Buffer&)") && is_users_function("cl::Buffer upload<int>(int)"));
    assert!(!is_users_function("cl::Kernel::Kernel()") && !is_users_function("int cl::Kernel::setArg<int>(int)"));
}

#[test]
fn tells_the_user_from_the_rest_on_windows() {
    let path = |name| format!(r"C:\Users\Zoë\my app\{name}");
    for name in ["clsan_driver.dll", "OpenCL.dll", "opencl-5c1f0a9be2d34c7788a1b0de6f3c2a41.dll"] {
        assert!(is_opencl(&path(name)), "{name}");
    }
    let runtimes = "NTDLL.DLL KernelBase.dll ucrtbased.dll msvcrt.dll MSVCP140D.dll libstdc++-6.dll libgcc_s_seh-1.dll \
        libwinpthread-1.dll python312.dll python313t_d.dll Python.exe pythonw.exe _ctypes.pyd sycl8.dll ur_loader.dll \
        ur_adapter_opencl.dll tbb12.dll pyopencl\\_cl.cp312-win_amd64.pyd";
    for name in runtimes.split(' ') {
        assert!(is_runtime(&path(name)), "{name}");
    }
    for name in ["opencl.exe", "opencl-utils.dll", "OpenCLDemo.dll", "python_demo.exe", "ur_robot.dll", "solver.pyd"] {
        assert!(!is_runtime(&path(name)) && !is_installed(&path(name)), "{name}");
    }
    assert!(is_installed(r"C:\Program Files (x86)\x\x.dll") && is_installed(r"C:\venv\Lib\site-packages\x\x.pyd"));
    assert!(!is_users_function("__scrt_common_main_seh()") && is_users_function("main"));
}
