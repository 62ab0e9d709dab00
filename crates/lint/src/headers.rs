//! Headers that a project's flags do not name.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clsan_os::fs::{symlink, temporary_directory};
use clsan_os::installation::{INCLUDE_DIRECTORIES, PACKAGE_DIRECTORY};
use tempfile::TempDir;

/// The few parts of the C++ library that structs shared with kernels are made of.
const CPP_TYPES: &str = "#pragma once
#include <stddef.h>
#include <stdint.h>
namespace std {
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
template <class T, size_t N> struct array { T elements[N]; };
}
";

/// Writes the headers for a cross-compiled file. OpenCL's own headers suit every target, so they are linked in, without
/// the host's C library that lies beside them.
pub fn write_stubs() -> io::Result<TempDir> {
    let directory = TempDir::with_prefix_in("clsan-lint-", temporary_directory())?;
    if let Some(opencl) = INCLUDE_DIRECTORIES.iter().map(|path| Path::new(path).join("CL")).find(|path| path.is_dir()) {
        ["CL", "OpenCL"].iter().try_for_each(|name| symlink(&opencl, directory.path().join(name)))?;
    }
    fs::write(directory.path().join("clsan_types.hpp"), CPP_TYPES)?;
    for name in ["cstdint", "cstddef", "array"] {
        fs::write(directory.path().join(name), "#include <clsan_types.hpp>\n")?;
    }
    Ok(directory)
}

/// Where a SYCL compiler would find its own headers. They are searched last, so the user's flags win.
pub fn sycl_directories(compiler: Option<&Path>) -> Option<[PathBuf; 2]> {
    let names = compiler.into_iter().chain(["icpx", "acpp", "clang++"].map(Path::new));
    let programs = names.filter_map(|name| which::which_all(name).ok()).flatten();
    let prefixes = programs
        .filter_map(|program| Some(program.parent()?.parent()?.to_owned()))
        .chain(["CMPLR_ROOT", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from))
        .chain([Path::new(PACKAGE_DIRECTORY).join("intel/oneapi/compiler/latest")])
        .chain(fs::read_dir(PACKAGE_DIRECTORY).into_iter().flatten().flatten().map(|entry| entry.path()));
    let mut directories = prefixes.flat_map(|prefix| ["include", "include/AdaptiveCpp"].map(|part| prefix.join(part)));
    // DPC++ once kept `CL/sycl.hpp` one level down.
    directories
        .find(|directory| directory.join("sycl/sycl.hpp").is_file())
        .map(|directory| [directory.clone(), directory.join("sycl")])
}
