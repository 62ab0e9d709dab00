//! Builds small programs and runs them under the `clsan` command.

#![allow(dead_code, reason = "each test target uses a part of this")]

pub mod directives;
pub mod dpcpp;
pub mod snapshot;
pub mod system;
pub mod verify;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clsan_diagnostic::Report;
use system::System;

/// Kills a run that hangs. No test depends on how long it takes.
const TIMEOUT_SECONDS: &str = "300";

pub fn tests_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

/// An empty directory that stays after the test, for debugging.
pub fn scratch(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(System::tested().name().unwrap_or_default()).join(name);
    if directory.exists() {
        fs::remove_dir_all(&directory).unwrap();
    }
    fs::create_dir_all(&directory).unwrap();
    directory.canonicalize().unwrap()
}

/// Compiles C or C++ to `program`, in that program's directory.
pub fn compile(source: &Path, flags: &[&str], program: &Path) {
    compile_by(System::tested().compilers(source)[0], source, flags, program);
}

/// `compiler` is `gcc`, or the start of the name of one that `scripts/cross` provides.
pub fn compile_by(compiler: &str, source: &Path, flags: &[&str], output: &Path) {
    let command = match (compiler, system::is_cpp(source)) {
        ("gcc", false) => "gcc".into(),
        ("gcc", true) => "g++".into(),
        (_, false) => format!("{compiler}-cc"),
        (_, true) => format!("{compiler}-c++"),
    };
    let import_library = format!("-Wl,--out-implib,{}", output.with_extension("lib").display());
    let mut flags = flags.to_vec();
    if output.extension().is_some_and(|extension| extension == "dll") {
        flags.push("-shared");
        flags.extend(compiler.starts_with("mingw").then_some(import_library.as_str()));
    }
    compile_with(Path::new(&command), source, &flags, output);
}

pub fn compile_with(compiler: &Path, source: &Path, flags: &[&str], program: &Path) {
    let mut command = Command::new(compiler);
    command.current_dir(program.parent().unwrap()).args(["-g", "-O0", "-I"]).arg(tests_directory().join("support"));
    if System::tested() == System::Windows {
        // The graphics part of `windows.h` has a type named `FIXED`.
        command.args(["-DNOGDI", "-DWIN32_LEAN_AND_MEAN", "-I"]).arg(tests_directory().join("support/windows"));
    }
    command.arg(source).arg("-o").arg(program).args(flags);
    command.args(match compiler.to_str() {
        Some("msvc32-cc") => &[][..],
        Some("msvc-cc" | "msvc-c++") => &["-lOpenCL"],
        _ => &["-lOpenCL", "-lm", "-pthread"],
    });
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {}: {error}", compiler.display()));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
}

pub fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// The start of a command that runs in `directory`, for a limited time, with optional parts of `scripts/cross`.
pub fn limited(directory: &Path, needs: &[String]) -> Command {
    let system = System::tested();
    let seconds = std::env::var("TEST_TIMEOUT").unwrap_or(TIMEOUT_SECONDS.into());
    let mut command = Command::new("timeout");
    command.args(["--foreground", "--signal=KILL", &seconds]).args(system.with_parts(needs));
    command.current_dir(directory).stdin(Stdio::null());
    match system {
        System::Windows => command.env("CLSAN_CACHE", system.path(&cache().join("windows"))),
        _ => command.env("XDG_CACHE_HOME", cache()),
    };
    command
}

/// The command under test, to run in `directory`.
pub fn clsan(directory: &Path) -> Command {
    clsan_with(directory, &[])
}

pub fn clsan_with(directory: &Path, needs: &[String]) -> Command {
    let system = System::tested();
    let mut command = limited(directory, needs);
    command.args((system == System::Windows).then_some("wine")).arg(system.clsan());
    command
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// The value of `--json`, or else `report.json`.
    report_file: PathBuf,
}

impl Outcome {
    pub fn report(&self) -> Report {
        let report = fs::read(&self.report_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        report.unwrap_or_else(|| panic!("no report; exit status {}:\n{}", self.status, self.stderr))
    }
}

pub fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| System::tested().plain(&String::from_utf8_lossy(bytes));
    let json = command.get_args().skip_while(|word| *word != "--json").nth(1).unwrap_or("report.json".as_ref());
    let report_file = command.get_current_dir().unwrap_or(".".as_ref()).join(json);
    let status = output.status.code().unwrap_or(-1);
    Outcome { status, stdout: text(&output.stdout), stderr: text(&output.stderr), report_file }
}
