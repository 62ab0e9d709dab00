//! Recognises libraries and their headers by their paths, whichever system those come from.

use std::ffi::OsStr;

pub use libloading::Error as LoadError;

pub use crate::path::file_name;
use crate::path::{fold, strip_drive};
pub use crate::sys::host::library::*;

/// Parts of the paths of sources that came with a compiler, a runtime or a binding.
const FOREIGN_DIRECTORIES: &str = "/usr/include/|/usr/lib/|/usr/lib64/|/include/c++/|/lib/gcc/|/lib/clang/|/include/sycl/|\
    /cl/sycl/|/include/oneapi/|/hipsycl/|/include/adaptivecpp/|/boost/compute/|/pybind11/|/nanobind/|/libsanitizer/|\
    /site-packages/|/dist-packages/|/lib/python3|/.cargo/registry/|/rustc/|<frozen|<pyopencl|<generated|\
    /vc/tools/msvc/|/vc/include/|/windows kits/|/vctools/crt/|minkernel/crts/|/vcpkg_installed/|/vcpkg/installed/|\
    /mingw-w64-crt/|/mingw-w64/include/|-w64-mingw32/include/|/mingw64/include/|/ucrt64/include/|/clang64/include/";
/// The C++ bindings, and the code that calls `main` or `DllMain` on Windows.
const FOREIGN_FILES: &str = "opencl.hpp cl2.hpp cl.hpp exe_common.inl crtexe.c crtdll.c";
/// The parts of Python's library that call a script's code. Windows keeps them in a plain `Lib`.
const PYTHON_CALLERS: &str = "runpy.py threading.py contextlib.py functools.py weakref.py cprofile.py bdb.py pdb.py \
    doctest.py timeit.py asyncio/ concurrent/futures/ ctypes/ importlib/ multiprocessing/ unittest/";

pub fn is_users_source(path: &str) -> bool {
    let path = fold(path);
    let is_pythons = |(_, rest): (_, &str)| PYTHON_CALLERS.split(' ').any(|start| rest.starts_with(start));
    let is_foreign = FOREIGN_FILES.split(' ').any(|name| name == file_name(&path))
        || FOREIGN_DIRECTORIES.split('|').any(|part| path.contains(part))
        || path.ends_with(".py") && path.rsplit_once("/lib/").is_some_and(is_pythons);
    !is_foreign
}

/// Whether a module's file name starts with one of some words, which are in lower case.
pub fn name_starts_with(path: &str, starts: &str) -> bool {
    let name = fold(file_name(path));
    starts.split(' ').any(|start| name.starts_with(start))
}

/// Whether a module is one of some DLLs, whose names are in lower case and lack `.dll`.
///
/// The file's name may go on with a version, with `d` for a debug build, and with the hash that a wheel adds.
pub fn is_dll(path: &str, names: &str) -> bool {
    let name = fold(file_name(path));
    let Some(stem) = name.strip_suffix(".dll") else { return false };
    let is_hash = |word: &str| word.len() >= 8 && word.chars().all(|c| c.is_ascii_hexdigit());
    let stem = stem.rsplit_once('-').filter(|(_, last)| is_hash(last)).map_or(stem, |(first, _)| first);
    let is_version = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || "._-".contains(c));
    let mut endings = names.split(' ').filter_map(|name| stem.strip_prefix(name));
    endings.any(|rest| is_version(rest.strip_suffix('d').unwrap_or(rest)))
}

/// clsan's driver, or the loader that leads to it.
pub fn is_opencl(path: &str) -> bool {
    ["libclsan_driver.so", "libOpenCL", "libze_loader."].iter().any(|start| file_name(path).starts_with(start))
        || is_dll(path, "clsan_driver opencl ze_loader")
}

/// A program, a DLL or a Python extension for Windows.
pub fn is_windows_module(path: &str) -> bool {
    let name = fold(file_name(path));
    [".exe", ".dll", ".pyd"].iter().any(|end| name.ends_with(end))
}

/// The options that give a module debug information.
pub fn debug_options(module: &str) -> &'static str {
    if is_windows_module(module) { "/Zi or -g" } else { "-g" }
}

/// DPC++'s runtime, or AdaptiveCpp's OpenCL back end.
pub fn is_sycl_runtime(path: &str) -> bool {
    name_starts_with(path, "libsycl.so libsycl-preview.so librt-backend-ocl")
        || is_dll(&fold(file_name(path)).replace("-preview", ""), "sycl rt-backend-ocl")
}

/// A library through which DPC++ calls the driver. The last allocates memory for the others.
pub fn is_sycl_adapter(path: &str) -> bool {
    name_starts_with(path, "libur_adapter_ libpi_opencl libpi_level_zero libumf.")
        || is_dll(path, "ur_adapter_opencl ur_adapter_level_zero ur_adapter_level_zero_v pi_opencl pi_level_zero umf")
}

/// AdaptiveCpp's runtime, or one of its back ends.
pub fn is_adaptivecpp(path: &str) -> bool {
    name_starts_with(path, "libacpp- librt-backend-") || is_dll(path, "acpp-rt acpp-common rt-backend-ocl")
}

/// The library that runs OpenMP's `target` constructs, or one of its plugins.
pub fn is_openmp_runtime(path: &str) -> bool {
    name_starts_with(path, "libomptarget. omptarget.")
}

pub fn is_python_extension(path: &str) -> bool {
    let name = fold(file_name(path));
    name.contains(".cpython-") || name.ends_with(".pyd")
}

/// The C library, the dynamic loader, or a part of Windows.
pub fn is_system_runtime(path: &str) -> bool {
    name_starts_with(path, "libc.so libc-2. libm.so libdl libpthread ld-linux linux-vdso")
        || is_dll(path, "ntdll kernel32 kernelbase ucrtbase msvcr msvcrt vcruntime libwinpthread")
        || is_in_windows_directory(path)
}

fn is_in_windows_directory(path: &str) -> bool {
    // Services, such as those that run builds, have their temporary and home directories there.
    let users = ["temp/", "systemtemp/", "serviceprofiles/", "system32/config/"];
    let path = fold(path);
    let below = strip_drive(&path).and_then(|rest| rest.strip_prefix("/windows/"));
    below.is_some_and(|rest| !users.iter().any(|start| rest.starts_with(start)))
}

pub fn is_in_system_directory(path: &str) -> bool {
    ["/usr/", "/lib/", "/lib64/"].iter().any(|start| path.starts_with(start))
        || strip_drive(&fold(path)).is_some_and(|rest| rest.starts_with("/program files"))
        || is_in_windows_directory(path)
}

/// Checks that a library which a checked program would load does load, and defines a function.
pub fn probe(path: impl AsRef<OsStr>, function: &str) -> Result<(), LoadError> {
    // SAFETY: only the library's initialisers run. It stays loaded, because LLVM does not survive being unloaded.
    unsafe { std::mem::ManuallyDrop::new(open(path.as_ref())?).get::<*const ()>(function.as_bytes()).map(drop) }
}

#[test]
fn tells_the_users_files_from_the_rest() {
    assert!(is_users_source("/home/a/sycl/main.cpp") && is_users_source("/usr/src/app/main.c"));
    assert!(!is_users_source("/home/a/vendor/opencl.hpp") && !is_users_source("/opt/x/include/sycl/queue.hpp"));
}

#[test]
fn tells_the_users_files_from_the_rest_on_windows() {
    for foreign in [
        r"C:\Program Files\Microsoft Visual Studio\2022\Community\VC\Tools\MSVC\14.44.35207\include\vector",
        r"c:\program files (x86)\windows kits\10\include\10.0.22621.0\ucrt\stdio.h",
        r"D:\a\_work\1\s\src\vctools\crt\vcstartup\src\startup\exe_main.cpp",
        r"minkernel\crts\ucrt\src\appcrt\startup\thread.cpp",
        "./crt/crtexe.c",
        r"C:\SDK\CL\OpenCL.hpp",
        r"C:\venv\Lib\site-packages\pyopencl\__init__.py",
        r"C:\Python312\Lib\unittest\case.py",
        "<generated: 'pyopencl invoker for 'twice'-d33c'>",
    ] {
        assert!(!is_users_source(foreign), "{foreign}");
    }
    for own in [r"C:\Users\Zoë\Visual Studio 2022\app\main.cpp", r"C:\app\lib\solve.py", r"C:\app\lib\unittest\a.c"] {
        assert!(is_users_source(own), "{own}");
    }
}

#[test]
fn knows_a_dll_in_any_version() {
    for name in ["sycl.dll", "SYCL8.DLL", "sycl8d.dll", "sycl8-preview.dll", "sycl8-previewd.dll"] {
        assert!(is_sycl_runtime(&format!(r"C:\oneAPI\bin\{name}")), "{name}");
    }
    assert!(!is_sycl_runtime(r"C:\a\sycl_demo.dll") && !is_sycl_runtime(r"C:\a\sycl8.exe"));
    assert!(is_sycl_adapter(r"C:\a\ur_adapter_opencl.dll") && is_sycl_adapter("/a/libur_adapter_opencl.so.0"));
    assert!(!is_sycl_adapter(r"C:\a\ur_loader.dll"));
    assert!(is_python_extension(r"C:\a\_cl.cp312-win_amd64.PYD") && !is_python_extension(r"C:\a.pyd\app.exe"));
    assert!(is_system_runtime("VCRUNTIME140_1D.dll") && is_system_runtime(r"\\?\C:\WINDOWS\System32\combase.dll"));
    assert!(!is_system_runtime(r"C:\Windows\Temp\app.exe") && !is_system_runtime(r"C:\app\windows\app.exe"));
}
