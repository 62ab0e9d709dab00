//! Runs clang as a child process.

mod cached;
mod constraints;
mod log;
mod options;
mod process;
mod source;

use std::path::{Component, Path};
use std::process::Command;

use clsan_toolchain::Installed;
use options::Options;

use super::{LlvmUnit, Target};
use crate::{BuildError, BuildStage};

/// Longer sources are refused.
const MAX_SOURCE_BYTES: usize = 64 << 20;

/// The program's file beside its embedded headers.
const INPUT_NAME: &str = "clsan-program-input";

/// Gives the unit and the build log.
pub fn compile(
    source: &[u8],
    options: &str,
    headers: &[(String, Vec<u8>)],
    target: &Target,
) -> Result<(LlvmUnit, String), Box<BuildError>> {
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the source has {} bytes, and the limit is {MAX_SOURCE_BYTES}", source.len());
        return Err(BuildError::new(BuildStage::Compile, message));
    }
    let options = Options::parse(options, target.profile())
        .map_err(|error| BuildError::new(BuildStage::Options, error.to_string()))?;
    let clang =
        clsan_toolchain::find_clang().map_err(|missing| BuildError::new(BuildStage::Toolchain, missing.to_string()))?;

    let source = source::clean(source);
    let mut command = command(&clang, &options, target);
    command.args(target.extensions.enables_unknown_to_clang(&source).then_some("-Wno-ignored-pragmas"));
    let start = format!("{}#line 1 \"{}\"\n", target.prelude(), source::PROGRAM);
    let assembly = target.assembly();
    let rewritten = assembly.map(|_| constraints::rewrite(&source));
    let input = [start.as_bytes(), rewritten.as_ref().unwrap_or(&source), b"\n"].concat();
    let directory = if headers.is_empty() { None } else { Some(write_sources(&input, headers)?) };
    match directory.as_ref().map(tempfile::TempDir::path) {
        // clang looks beside the including file first, which for its standard input is the working directory.
        // Embedded headers must come before that, so the program is compiled from their directory.
        Some(path) => {
            command.arg(path.join(INPUT_NAME)).arg("-iquote").arg(path).args(["-iquote", ".", "-I"]).arg(path)
        }
        None => command.arg("-"),
    };
    command.args(&options.arguments);
    let (llvm, log) =
        if assembly.is_some() { constraints::run(&mut command, &input) } else { cached::run(&command, &input) }?;

    // The scratch directory's name differs from run to run, and means nothing to the user.
    let scratch: Vec<_> = directory
        .iter()
        .flat_map(|directory| ['/', '\\'].map(|end| format!("{}{end}", directory.path().display())))
        .collect();
    let llvm = scratch.iter().fold(llvm, |llvm, scratch| llvm.replace(&as_llvm_string(scratch), ""));
    let log = scratch.iter().fold(log, |log, scratch| log.replace(scratch, ""));
    let mut files = source::Files::new(&source, headers);
    if llvm.is_empty() {
        let mut error = log::first_error(log, &mut files);
        if target.may_have_builtin(&error.message) {
            error.stage = BuildStage::Unsupported;
        }
        return Err(error);
    }
    let unit = LlvmUnit { files: files.named_in(&llvm), zero_divisions: log::zero_divisions(&log), llvm, assembly };
    Ok((unit, if options.quiet { String::new() } else { log }))
}

/// Text as LLVM prints it between quotes.
fn as_llvm_string(text: &str) -> String {
    let escape = |byte| match byte {
        b'\\' => r"\\".into(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

fn command(clang: &Installed, options: &Options, target: &Target) -> Command {
    let mut command = Command::new(&clang.path);
    command
        .args(["-x", "cl", "--target=spir64", "-S", "-emit-llvm", "-O0", "-g", "-o", "-"])
        .args(["-cl-kernel-arg-info", "-fno-discard-value-names", "-fno-color-diagnostics", "-fno-crash-diagnostics"])
        // Otherwise clang strips the working directory from the file names in debug information.
        .arg("-fdebug-compilation-dir=.")
        .args(["-Xclang", "-disable-llvm-passes", "-Xclang", &format!("-cl-ext={}", target.extensions.for_clang())])
        .args(["-D__IMAGE_SUPPORT__=1", &format!("-D__OPENCL_VERSION__={}", target.version()), "-D__CLSAN__=1"])
        .args(target.has_only_uniform_groups().then_some("-cl-uniform-work-group-size"))
        .arg(format!("-cl-std={}", options.standard));
    if clang.major == 15 {
        command.args(["-Xclang", "-opaque-pointers"]);
    }
    if !options.is_cpp() {
        // Drivers give a body to a function that is only `inline`, and programs rely on it.
        command.arg("-fgnu89-inline");
    }
    if !options.warnings_are_errors {
        // Newer versions of clang reject what drivers only warn about.
        let lenient = ["incompatible-pointer-types", "int-conversion", "implicit-int", "parentheses"];
        command.args(lenient.map(|warning| format!("-Wno-error={warning}")));
    }
    command
}

fn write_sources(input: &[u8], headers: &[(String, Vec<u8>)]) -> Result<tempfile::TempDir, Box<BuildError>> {
    let failed = |error| BuildError::new(BuildStage::Resource, format!("cannot save the program's headers: {error}"));
    let directory = tempfile::Builder::new().prefix("clsan-headers").tempdir().map_err(failed)?;
    // Of two headers with one name, the first counts.
    for (name, text) in headers.iter().rev() {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            let message = format!("the header name `{name}` must be a relative path without `..`");
            return Err(BuildError::new(BuildStage::Compile, message));
        }
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(directory.path())).map_err(failed)?;
        std::fs::write(path, source::clean(text)).map_err(failed)?;
    }
    std::fs::write(directory.path().join(INPUT_NAME), input).map_err(failed)?;
    Ok(directory)
}
