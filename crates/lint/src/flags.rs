//! From a project's compiler flags to a command line on which the installed clang reads the file.

use std::path::Path;
use std::{env, io};

use tempfile::TempDir;

use crate::{Source, headers};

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

pub struct Flags {
    pub words: Vec<String>,
    /// Headers for a target that is another system, whose own this machine need not have.
    stand_ins: Option<TempDir>,
}

impl Flags {
    pub fn new(clang: &Path, source: &Source) -> io::Result<Self> {
        let words = vec![clang.display().to_string(), format!("-working-directory={}", source.folder.display())];
        let mut flags = Self { words, stand_ins: None };
        flags.add(["-w", "-ferror-limit=0", "-Wno-error=implicit-function-declaration"]);
        let given = without_dropped(&source.flags);
        if source.is_opencl() {
            flags.add_for_kernel(source, &given);
        } else {
            flags.add_for_host(source, &given)?;
        }
        flags.add([source.folder.join(&source.path).display()]);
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

    fn add_for_host(&mut self, source: &Source, given: &[&str]) -> io::Result<()> {
        let is_cpp = source.extension() != "c";
        if is_cpp {
            self.add(["-x", "c++", "-std=c++17"]);
        }
        // One list of flags serves files of all languages.
        let is_for_another =
            |flag: &str| flag.starts_with("-cl-") || flag.starts_with("-std=") && flag.contains("++") != is_cpp;
        self.add(given.iter().filter(|flag| !is_for_another(flag)));
        self.add(["-fno-delayed-template-parsing"]);
        if is_foreign(given) {
            let folder = self.stand_ins.insert(headers::write_stand_ins()?).path().display().to_string();
            self.add(["-ffreestanding", "-idirafter", &folder, "-include", "stdint.h", "-include", "stddef.h"]);
        }
        if is_cpp {
            for folder in headers::sycl_folders(source.compiler.as_deref()).into_iter().flatten() {
                self.add(["-idirafter", &folder.display().to_string()]);
            }
        }
        Ok(())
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
