//! From a project's compiler flags to a command line on which the installed clang reads the file.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::Source;

/// Flags that write files, or belong to another compiler or to its device side, and take the next word.
const DROPPED_WITH_VALUE: [&str; 10] =
    ["-o", "-Xclang", "-MF", "-MT", "-MQ", "-MJ", "-Xs", "-Xarch_device", "-include-pch", "--serialize-diagnostics"];
/// How the like flags without a separate value start. Warnings are the project's own business.
const DROPPED: [&str; 11] = [
    "-M",
    "-W",
    "-fsycl",
    "-fno-sycl",
    "--acpp",
    "--hipsycl",
    "-save-temps",
    "--save-temps",
    "-fplugin",
    "-pedantic",
    "--offload",
];
/// What also means something to a kernel.
const FOR_KERNELS: [&str; 6] = ["-D", "-U", "-I", "-isystem", "-iquote", "-cl-"];
const TAKES_A_VALUE: [&str; 5] = ["-D", "-U", "-I", "-isystem", "-iquote"];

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

pub struct Flags {
    pub words: Vec<String>,
    /// The target is another system, whose headers this machine need not have.
    pub lacks_system_headers: bool,
    _stand_ins: Option<TempDir>,
}

impl Flags {
    pub fn new(clang: &Path, source: &Source) -> io::Result<Self> {
        let mut words = vec![clang.display().to_string(), format!("-working-directory={}", source.folder.display())];
        let mut add = |more: &[&str]| words.extend(more.iter().map(|word| word.to_string()));
        add(&["-w", "-ferror-limit=0", "-Wno-error=implicit-function-declaration"]);
        let extension = source.path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        let flags = without_dropped(&source.flags);
        let mut stand_ins = None;
        if source.is_opencl() {
            let standard = if extension == "clcpp" { "-cl-std=clc++" } else { "-cl-std=CL3.0" };
            add(&["-x", "cl", "--target=spir64", standard, "-D__IMAGE_SUPPORT__=1", "-D__OPENCL_VERSION__=300"]);
            add(&for_kernels(&flags));
        } else {
            let is_c = extension == "c";
            add(if is_c { &[] } else { &["-x", "c++", "-std=c++17"] });
            // One list of flags serves files of both languages.
            let suits =
                |flag: &&str| !flag.starts_with("-cl-") && (!flag.starts_with("-std=") || flag.contains("++") != is_c);
            add(&flags.iter().copied().filter(suits).collect::<Vec<_>>());
            add(&["-fno-delayed-template-parsing"]);
            if is_foreign(&flags) {
                let folder = stand_ins.insert(write_stand_ins()?).path().display().to_string();
                add(&["-ffreestanding", "-idirafter", &folder, "-include", "stdint.h", "-include", "stddef.h"]);
            }
            for folder in sycl_headers(source.compiler.as_deref()).filter(|_| !is_c).into_iter().flatten() {
                add(&["-idirafter", &folder.display().to_string()]);
            }
        }
        add(&[&source.folder.join(&source.path).display().to_string()]);
        Ok(Self { words, lacks_system_headers: stand_ins.is_some(), _stand_ins: stand_ins })
    }
}

fn without_dropped(flags: &[String]) -> Vec<&str> {
    let (mut kept, mut words) = (Vec::new(), flags.iter().map(String::as_str));
    while let Some(word) = words.next() {
        if DROPPED_WITH_VALUE.contains(&word) || word.starts_with("-Xsycl-target") {
            words.next();
        } else if !["-c", "-S", "-E"].contains(&word) && !DROPPED.iter().any(|start| word.starts_with(start)) {
            kept.push(word);
        }
    }
    kept
}

fn for_kernels<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    let (mut kept, mut words) = (Vec::new(), flags.iter().copied());
    while let Some(word) = words.next() {
        if FOR_KERNELS.iter().any(|start| word.starts_with(start)) {
            kept.push(word);
            kept.extend(TAKES_A_VALUE.contains(&word).then(|| words.next()).flatten());
        }
    }
    kept
}

fn is_foreign(flags: &[&str]) -> bool {
    let joined = flags.iter().rev().find_map(|flag| flag.strip_prefix("--target="));
    let target = joined.or(flags.windows(2).find(|pair| pair[0] == "-target").map(|pair| pair[1]));
    let is_this_machine = |target: &str| target.starts_with(env::consts::ARCH) && target.contains("linux");
    let has_sysroot = flags.iter().any(|flag| flag.starts_with("--sysroot") || flag.starts_with("-isysroot"));
    !has_sysroot && (flags.contains(&"-m32") || target.is_some_and(|target| !is_this_machine(target)))
}

/// OpenCL's headers serve every target, and are wanted without the C library that lies beside them.
fn write_stand_ins() -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("clsan-lint-").tempdir()?;
    if let Some(opencl) = ["/usr/local/include/CL", "/usr/include/CL"].into_iter().find(|path| Path::new(path).is_dir())
    {
        ["CL", "OpenCL"].iter().try_for_each(|name| std::os::unix::fs::symlink(opencl, folder.path().join(name)))?;
    }
    fs::write(folder.path().join("clsan_types.hpp"), CPP_TYPES)?;
    for name in ["cstdint", "cstddef", "array"] {
        fs::write(folder.path().join(name), "#include <clsan_types.hpp>\n")?;
    }
    Ok(folder)
}

/// Where a SYCL compiler would find its own headers. They are searched last, so the user's flags win.
fn sycl_headers(compiler: Option<&Path>) -> Option<[PathBuf; 2]> {
    let path = env::var_os("PATH").unwrap_or_default();
    let names = compiler.into_iter().chain(["icpx", "acpp", "clang++"].map(Path::new));
    let programs = names.flat_map(|name| env::split_paths(&path).map(move |folder| folder.join(name)));
    let prefixes = programs
        .filter(|program| program.is_file())
        .filter_map(|program| Some(program.parent()?.parent()?.to_owned()))
        .chain(["CMPLR_ROOT", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from))
        .chain(["/opt/intel/oneapi/compiler/latest".into()])
        .chain(fs::read_dir("/opt").into_iter().flatten().flatten().map(|entry| entry.path()));
    let mut folders = prefixes.flat_map(|prefix| ["include", "include/AdaptiveCpp"].map(|part| prefix.join(part)));
    // DPC++ once kept `CL/sycl.hpp` one level down.
    folders.find(|folder| folder.join("sycl/sycl.hpp").is_file()).map(|folder| [folder.clone(), folder.join("sycl")])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_shape_the_source_are_kept() {
        let line = "-c -o a.o -MD -MF a.d -Werror -fsycl -Xsycl-target-backend=spir64 -O3 -I inc -DN=4 -std=c++20 -m32";
        let flags: Vec<_> = line.split(' ').map(String::from).collect();
        let kept = without_dropped(&flags);
        assert_eq!(kept, ["-I", "inc", "-DN=4", "-std=c++20", "-m32"]);
        assert_eq!(for_kernels(&kept), ["-I", "inc", "-DN=4"]);
    }
}
