//! From a project's compiler flags to a command line on which the installed clang reads the file.

use std::path::Path;
use std::{env, io};

use clsan_os::files::input;
use tempfile::TempDir;

use crate::{Source, headers};

/// Flags that shape the source and may have their value in the next word.
const KEPT_WITH_VALUE: [&str; 15] = [
    "-D",
    "-U",
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-iprefix",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-imacros",
    "-include",
    "-target",
    "--sysroot",
    "--include",
];
/// How the other flags start that may shape the source. The rest are about outputs, warnings, linking or devices.
const KEPT: [&str; 14] = [
    "-std",
    "--std=",
    "-ansi",
    "-nostd",
    "-pthread",
    "-undef",
    "-trigraphs",
    "-O",
    "-f",
    "-m",
    "-cl-",
    "--target=",
    "--gcc-toolchain=",
    "--gcc-install-dir=",
];
/// Those among them that write files, load code, or belong to another compiler or to its device side.
const DROPPED: [&str; 22] = [
    "-include-pch",
    "-mllvm",
    "-mtune",
    "-fsycl",
    "-fno-sycl",
    "-fopenmp-target",
    "-fiopenmp",
    "-foffload",
    "-fp-",
    "-fplugin",
    "-fpass-plugin",
    "-fmodule",
    "-fimplicit-module",
    "-fdeps",
    "-fdump",
    "-fprofile",
    "-fsave-",
    "-ftime-",
    "-fproc-stat",
    "-fcrash",
    "-flto",
    "-fdiagnostics",
];
/// Flags whose next word is not to be read as a flag of its own.
const DROPPED_WITH_VALUE: [&str; 7] = ["-o", "-Xclang", "-Xlinker", "-Xassembler", "-Xs", "-Xarch_device", "-mllvm"];
/// `icpx`'s names for processors, which decide macros such as `__AVX2__`.
const INTEL_PROCESSORS: [(&str, &str); 5] = [
    ("-xHost", "-march=native"),
    ("-xAVX", "-march=sandybridge"),
    ("-xCORE-AVX2", "-march=haswell"),
    ("-xCORE-AVX512", "-march=skylake-avx512"),
    ("-xSSE4.2", "-march=nehalem"),
];
/// Response files may name each other.
const MAX_RESPONSE_FILES: usize = 1000;
const MAX_RESPONSE_FILE_BYTES: u64 = 16 << 20;
/// What also means something to a kernel.
const FOR_KERNELS: [&str; 6] = ["-D", "-U", "-I", "-isystem", "-iquote", "-cl-"];
const TAKES_A_VALUE: [&str; 5] = ["-D", "-U", "-I", "-isystem", "-iquote"];

pub struct Flags {
    pub words: Vec<String>,
    pub notices: Vec<String>,
    /// Headers for a target that is another system, whose own this machine need not have.
    stand_ins: Option<TempDir>,
}

impl Flags {
    pub fn new(clang: &Path, source: &Source, temporary: &Path) -> io::Result<Self> {
        let words = vec![clang.display().to_string(), format!("-working-directory={}", source.directory.display())];
        let mut flags = Self { words, notices: Vec::new(), stand_ins: None };
        flags.add(["-w", "-ferror-limit=0", "-Wno-error=implicit-function-declaration"]);
        let expanded = expand(source, &mut flags.notices);
        let given = shaping_flags(&expanded);
        if source.is_opencl() {
            flags.add_for_kernel(source, &given);
        } else {
            flags.add_for_host(source, &given, temporary)?;
        }
        flags.add([source.directory.join(&source.path).display()]);
        Ok(flags)
    }

    pub fn lacks_system_headers(&self) -> bool {
        self.stand_ins.is_some()
    }

    fn add(&mut self, words: impl IntoIterator<Item = impl ToString>) {
        self.words.extend(words.into_iter().map(|word| word.to_string()));
    }

    fn add_for_kernel(&mut self, source: &Source, given: &[&str]) {
        let standard = if source.extension() == "clcpp" { "-cl-std=clc++" } else { "-cl-std=CL3.0" };
        self.add(["-x", "cl", "--target=spir64", standard, "-D__IMAGE_SUPPORT__=1", "-D__OPENCL_VERSION__=300"]);
        self.add(for_kernels(given));
    }

    fn add_for_host(&mut self, source: &Source, given: &[&str], temporary: &Path) -> io::Result<()> {
        let language = given.iter().rev().find_map(|flag| flag.strip_prefix("-x"));
        let is_cpp_compiler = source.compiler.as_ref().is_some_and(|name| name.to_string_lossy().ends_with("++"));
        let is_cpp = language.map_or(is_cpp_compiler || source.extension() != "c", |language| language == "c++");
        if is_cpp {
            self.add(["-x", "c++", "-std=c++17"]);
        }
        // One list of flags serves files of all languages.
        let is_for_another =
            |flag: &str| flag.starts_with("-cl-") || flag.starts_with("-std=") && flag.contains("++") != is_cpp;
        self.add(given.iter().filter(|flag| !is_for_another(flag)));
        self.add(["-fno-delayed-template-parsing"]);
        if is_foreign(given) {
            let directory = self.stand_ins.insert(headers::write_stand_ins(temporary)?).path().display().to_string();
            self.add(["-ffreestanding", "-idirafter", &directory, "-include", "stdint.h", "-include", "stddef.h"]);
        }
        if is_cpp {
            for directory in headers::sycl_directories(source.compiler.as_deref()).into_iter().flatten() {
                self.add(["-idirafter", &directory.display().to_string()]);
            }
        }
        Ok(())
    }
}

/// Replaces each `@file` by its words, and `-Wp,-I,inc` and its like by what they pass on.
fn expand(source: &Source, notices: &mut Vec<String>) -> Vec<String> {
    let mut expanded = Vec::new();
    let mut pending: Vec<String> = source.flags.iter().rev().cloned().collect();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        if let Some(name) = word.strip_prefix('@') {
            files += 1;
            let read = || input::read(&source.directory.join(name), MAX_RESPONSE_FILE_BYTES).ok();
            match (files <= MAX_RESPONSE_FILES)
                .then(read)
                .flatten()
                .and_then(|bytes| shlex::split(&input::text(&bytes)))
            {
                Some(words) => pending.extend(words.into_iter().rev()),
                None => notices.push(format!("the flags in `{name}` could not be read")),
            }
        } else if let Some(passed) = word.strip_prefix("-Wp,") {
            expanded.extend(passed.split(',').map(String::from));
        } else if word == "-Xclang"
            && matches!(&pending[..], [.., _, next, flag] if next == "-Xclang" && flag == "-include")
        {
            // CMake names a precompiled header's source in this way.
            expanded.extend(pending.pop());
            pending.pop();
        } else if word != "-Xpreprocessor" {
            expanded.push(word);
        }
    }
    expanded
}

/// The flags that bear on what the source means. A file's name is no flag, so it goes too.
fn shaping_flags(flags: &[String]) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut words = flags.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let starts_with_any = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
        if DROPPED_WITH_VALUE.contains(&word) || word.starts_with("-Xsycl-target") {
            words.next();
        } else if KEPT_WITH_VALUE.contains(&word) {
            kept.extend(words.next().into_iter().flat_map(|value| [word, value]));
        } else if let Some(language) = word.strip_prefix("-x") {
            kept.extend(match if language.is_empty() { words.next().unwrap_or_default() } else { language } {
                "c" | "c-header" => Some("-xc"),
                "c++" | "c++-header" => Some("-xc++"),
                _ => INTEL_PROCESSORS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, flag)| *flag),
            });
        } else if (starts_with_any(&KEPT) || starts_with_any(&KEPT_WITH_VALUE)) && !starts_with_any(&DROPPED) {
            kept.push(word);
        }
    }
    kept
}

fn for_kernels<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    let mut words = flags.iter().copied();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_shape_the_source_are_kept() {
        let line = "-c -o a.o -MD -MF a.d -Werror -fsycl -Xsycl-target-backend=spir64 -O3 -I inc -DN=4 -std=c++20 -m32";
        let flags: Vec<_> = line.split(' ').map(String::from).collect();
        let kept = shaping_flags(&flags);
        assert_eq!(kept, ["-I", "inc", "-DN=4", "-std=c++20", "-m32"]);
        assert_eq!(for_kernels(&kept), ["-I", "inc", "-DN=4"]);
    }

    #[test]
    fn passed_on_flags_count_and_other_compilers_flags_do_not() {
        let line = "-xCORE-AVX2 -xSKYLAKE -fp-model precise -ipo -Wp,-I,a,-DB,-MD,a.d -Xclang -include-pch -Xclang p.pch \
                    -Xclang -include -Xclang p.h -x c++ --write-dependencies -ftime-trace=t --config c @absent main.cpp";
        let flags = line.split(' ').map(String::from).collect();
        let source = Source { path: "main.cpp".into(), directory: "/".into(), compiler: None, flags };
        let mut notices = Vec::new();
        let expanded = expand(&source, &mut notices);
        assert_eq!(shaping_flags(&expanded), ["-march=haswell", "-I", "a", "-DB", "-include", "p.h", "-xc++"]);
        assert_eq!(notices, ["the flags in `absent` could not be read"]);
    }
}
