//! Tests of the `clsan` command as a user runs it.

mod adaptivecpp;
mod compare;
mod config;
mod coverage;
mod crashes;
mod debug_info;
mod debugger;
mod devices;
mod environment;
mod folding;
mod host;
mod imitation;
mod internal;
mod ipc;
mod level_zero;
mod lint;
mod lint_targets;
mod options;
mod output_files;
mod processes;
mod projects;
mod recipes;
mod replay;
mod reports;
mod signals;
mod sources;
mod statistics;
#[path = "../support/mod.rs"]
mod support;
mod suppressions;
mod third_party;
mod visual_studio;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::Outcome;

/// The running test's scratch directory.
struct Workspace(PathBuf);

impl Workspace {
    fn new() -> Self {
        Self(support::scratch(&format!("launcher/{}", std::thread::current().name().unwrap().replace("::", "-"))))
    }

    /// Builds a file of `programs/` here, as `./app`.
    fn with_app(source: &str, flags: &[&str]) -> Self {
        let workspace = Self::new();
        support::compile(&program(source), flags, &workspace.0.join("app"));
        workspace
    }

    /// The command, set to write `report.json`.
    fn clsan(&self, arguments: &[&str]) -> Command {
        let mut command = support::clsan(&self.0);
        command.args(["--json", "report.json"]).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        support::run(&mut self.clsan(arguments))
    }

    fn run_with(&self, variable: &str, value: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        support::run(self.clsan(arguments).env(variable, value))
    }

    /// Runs a script in which `clsan` is the command under test.
    fn shell(&self, script: &str) -> Outcome {
        let commands = Path::new(env!("CARGO_BIN_EXE_clsan")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell.current_dir(&self.0).args(["-c", script]).env("XDG_CACHE_HOME", support::cache());
        support::run(
            shell.env("PATH", format!("{}:/usr/bin:/bin:{}", commands.display(), std::env::var("PATH").unwrap())),
        )
    }

    /// Runs clsan with these arguments and no others.
    fn run_bare(&self, arguments: &[&str]) -> Outcome {
        support::run(support::clsan(&self.0).args(arguments))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Copies a file of `programs/` to `name`.
    fn copy(&self, source: &str, name: &str) {
        self.write(name, std::fs::read(program(source)).unwrap());
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.join(name)).unwrap()
    }
}

fn program(name: &str) -> PathBuf {
    support::tests_directory().join("launcher/programs").join(name)
}

/// A workspace with `programs/rounds.c` as `./app`, and its kernels.
fn with_rounds() -> Workspace {
    let workspace = Workspace::with_app("rounds.c", &[]);
    workspace.copy("rounds.cl", "rounds.cl");
    workspace
}

impl Outcome {
    fn kinds(&self) -> Vec<String> {
        self.report().findings.iter().map(|finding| finding.kind.to_string()).collect()
    }

    /// Asserts the kind and count of every finding.
    #[track_caller]
    fn found(self, expected: &[(&str, u64)]) -> Self {
        let kinds = self.kinds();
        let counts = self.report().findings.into_iter().map(|finding| finding.count);
        assert_eq!(kinds.iter().map(String::as_str).zip(counts).collect::<Vec<_>>(), expected, "{}", self.stderr);
        self
    }
    #[track_caller]
    fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that clsan itself failed, with this in its message.
    #[track_caller]
    fn failed_with(self, text: &str) -> Self {
        self.exited(125).stderr_has(text)
    }

    #[track_caller]
    fn stderr_has(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    fn stdout_has(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    fn stderr_lacks(self, text: &str) -> Self {
        assert!(!self.stderr.contains(text), "{text:?} is in:\n{}", self.stderr);
        self
    }
}
