//! Translates a project's compiler flags into a command line on which the installed clang can parse the file.

use std::path::{Path, PathBuf};
use std::{env, io};

use clsan_os::files::input;
use tempfile::TempDir;

use crate::headers;

/// Flags that affect the meaning of the source, and may have their value in the next word.
const KEPT_WITH_VALUE: &[&[&str]] = &[
    &["-D", "-U", "-imacros", "-include", "--include"],
    &["-I", "-isystem", "-iquote", "-idirafter", "-iprefix", "-iwithprefix", "-iwithprefixbefore"],
    &["-target", "--sysroot", "-isysroot"],
];
/// The other flags that may affect it. The rest are about outputs, warnings, linking or devices.
const KEPT_PREFIXES: &[&[&str]] = &[
    &["-std", "--std=", "-ansi", "-nostd", "-pthread", "-undef", "-trigraphs", "-O", "-f", "-m", "-cl-"],
    &["--target=", "--gcc-toolchain=", "--gcc-install-dir="],
];
/// The exceptions to those.
const DROPPED_PREFIXES: &[&[&str]] = &[
    // For another compiler, or for its device side or back end.
    &["-fsycl", "-fno-sycl", "-fopenmp-target", "-fiopenmp", "-foffload", "-fp-", "-mllvm", "-mtune", "-flto"],
    // These load code or precompiled files.
    &["-include-pch", "-fplugin", "-fpass-plugin", "-fmodule", "-fimplicit-module"],
    // These write files.
    &["-fdeps", "-fdump", "-fprofile", "-fsave-", "-ftime-", "-fproc-stat", "-fcrash", "-fdiagnostics"],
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
/// Ends a cycle of response files that include each other.
const MAX_RESPONSE_FILES: usize = 1000;
const MAX_RESPONSE_FILE_BYTES: u64 = 16 << 20;
/// The flags that also apply to an OpenCL C file, besides `-cl-*`. Each may have its value in the next word.
const KERNEL_FLAGS: [&str; 5] = ["-D", "-U", "-I", "-isystem", "-iquote"];

/// A file to check, and how it is compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    pub path: PathBuf,
    /// The directory that relative paths in the flags start from.
    pub directory: PathBuf,
    /// The compiler that the project uses, if known. Its SYCL headers lie beside it.
    pub compiler: Option<PathBuf>,
    pub flags: Vec<String>,
}

impl SourceFile {
    pub fn is_opencl(&self) -> bool {
        ["cl", "clcpp", "ocl", "opencl", "clh"].iter().any(|known| known.eq_ignore_ascii_case(self.extension()))
    }

    fn extension(&self) -> &str {
        self.path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }
}

pub struct CommandLine {
    pub words: Vec<String>,
    pub notices: Vec<String>,
    /// Set when cross-compiling, since the target's system headers may not be installed.
    stub_headers: Option<TempDir>,
}

impl CommandLine {
    pub fn new(clang: &Path, source: &SourceFile) -> io::Result<Self> {
        let words = vec![clang.display().to_string(), format!("-working-directory={}", source.directory.display())];
        let mut flags = Self { words, notices: Vec::new(), stub_headers: None };
        flags.add(["-w", "-ferror-limit=0", "-Wno-error=implicit-function-declaration"]);
        let expanded = expand(source, &mut flags.notices);
        let given = semantic_flags(&expanded);
        if source.is_opencl() {
            flags.add_for_kernel(source, &given);
        } else {
            flags.add_for_host(source, &given)?;
        }
        flags.add([source.directory.join(&source.path).display()]);
        Ok(flags)
    }

    pub fn lacks_system_headers(&self) -> bool {
        self.stub_headers.is_some()
    }

    fn add(&mut self, words: impl IntoIterator<Item = impl ToString>) {
        self.words.extend(words.into_iter().map(|word| word.to_string()));
    }

    fn add_for_kernel(&mut self, source: &SourceFile, given: &[&str]) {
        let standard = if source.extension() == "clcpp" { "-cl-std=clc++" } else { "-cl-std=CL3.0" };
        self.add(["-x", "cl", "--target=spir64", standard, "-D__IMAGE_SUPPORT__=1", "-D__OPENCL_VERSION__=300"]);
        self.add(for_kernels(given));
    }

    fn add_for_host(&mut self, source: &SourceFile, given: &[&str]) -> io::Result<()> {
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
        if is_cross_compiled(given) {
            let directory = self.stub_headers.insert(headers::write_stubs()?).path().display().to_string();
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

/// Replaces each `@file` by its words, and `-Wp,-I,inc` and similar flags by the flags that they pass on.
fn expand(source: &SourceFile, notices: &mut Vec<String>) -> Vec<String> {
    let mut expanded = Vec::new();
    let mut pending: Vec<String> = source.flags.iter().rev().cloned().collect();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        if let Some(name) = word.strip_prefix('@') {
            files += 1;
            let read = || input::read(&source.directory.join(name), MAX_RESPONSE_FILE_BYTES).ok();
            let bytes = (files <= MAX_RESPONSE_FILES).then(read).flatten();
            match bytes.and_then(|bytes| shlex::split(&input::text(&bytes))) {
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

/// Keeps the flags that affect the meaning of the source. File names are dropped too.
fn semantic_flags(flags: &[String]) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut words = flags.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let starts_with_any = |starts: &[&[&str]]| starts.concat().iter().any(|start| word.starts_with(start));
        if DROPPED_WITH_VALUE.contains(&word) || word.starts_with("-Xsycl-target") {
            words.next();
        } else if KEPT_WITH_VALUE.concat().contains(&word) {
            kept.extend(words.next().into_iter().flat_map(|value| [word, value]));
        } else if let Some(language) = word.strip_prefix("-x") {
            kept.extend(match if language.is_empty() { words.next().unwrap_or_default() } else { language } {
                "c" | "c-header" => Some("-xc"),
                "c++" | "c++-header" => Some("-xc++"),
                _ => INTEL_PROCESSORS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, flag)| *flag),
            });
        } else if (starts_with_any(KEPT_PREFIXES) || starts_with_any(KEPT_WITH_VALUE))
            && !starts_with_any(DROPPED_PREFIXES)
        {
            kept.push(word);
        }
    }
    kept
}

fn for_kernels<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    let mut words = flags.iter().copied();
    while let Some(word) = words.next() {
        if word.starts_with("-cl-") || KERNEL_FLAGS.iter().any(|start| word.starts_with(start)) {
            kept.push(word);
            kept.extend(KERNEL_FLAGS.contains(&word).then(|| words.next()).flatten());
        }
    }
    kept
}

fn is_cross_compiled(flags: &[&str]) -> bool {
    let joined = flags.iter().rev().find_map(|flag| flag.strip_prefix("--target="));
    let target = joined.or(flags.windows(2).find(|pair| pair[0] == "-target").map(|pair| pair[1]));
    let is_this_machine = |target: &str| target.starts_with(env::consts::ARCH) && target.contains(env::consts::OS);
    let has_sysroot = flags.iter().any(|flag| flag.starts_with("--sysroot") || flag.starts_with("-isysroot"));
    !has_sysroot && (flags.contains(&"-m32") || target.is_some_and(|target| !is_this_machine(target)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_affect_the_source_are_kept() {
        let line = "-c -o a.o -MD -MF a.d -Werror -fsycl -Xsycl-target-backend=spir64 -O3 -I inc -DN=4 -std=c++20 -m32";
        let flags: Vec<_> = line.split(' ').map(String::from).collect();
        let kept = semantic_flags(&flags);
        assert_eq!(kept, ["-I", "inc", "-DN=4", "-std=c++20", "-m32"]);
        assert_eq!(for_kernels(&kept), ["-I", "inc", "-DN=4"]);
    }

    #[test]
    fn passed_on_flags_count_and_other_compilers_flags_do_not() {
        let line = "-xCORE-AVX2 -xSKYLAKE -fp-model precise -ipo -Wp,-I,a,-DB,-MD,a.d -Xclang -include-pch -Xclang p.pch \
                    -Xclang -include -Xclang p.h -x c++ --write-dependencies -ftime-trace=t --config c @absent main.cpp";
        let flags = line.split(' ').map(String::from).collect();
        let source = SourceFile { path: "main.cpp".into(), directory: "/".into(), compiler: None, flags };
        let mut notices = Vec::new();
        let expanded = expand(&source, &mut notices);
        assert_eq!(semantic_flags(&expanded), ["-march=haswell", "-I", "a", "-DB", "-include", "p.h", "-xc++"]);
        assert_eq!(notices, ["the flags in `absent` could not be read"]);
    }
}
