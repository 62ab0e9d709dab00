//! Tests of the `clsan` command as a user runs it.

mod channel;
mod config;
mod crashes;
mod debug_info;
mod debugger;
mod devices;
mod environment;
mod files;
mod folding;
mod host;
mod internal;
mod lint;
mod options;
mod others;
mod processes;
mod projects;
mod recipes;
mod replay;
mod reports;
mod signals;
#[path = "../support/mod.rs"]
mod support;
mod suppressions;

use std::path::PathBuf;
use std::process::Command;

use clsan_diagnostic::Report;
use support::Outcome;

/// A directory of the running test's own.
struct Workspace(PathBuf);

impl Workspace {
    fn new() -> Self {
        Self(support::scratch(&format!("launcher/{}", std::thread::current().name().unwrap().replace("::", "-"))))
    }

    /// Builds a file of `programs/` here, as `./app`.
    fn with(source: &str, flags: &[&str]) -> Self {
        let workspace = Self::new();
        support::compile(&program(source), flags, &workspace.0.join("app"));
        workspace
    }

    fn clsan(&self, arguments: &[&str]) -> Command {
        let mut command = support::clsan(&self.0);
        command.args(["--json", "report.json"]).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        support::run(&mut self.clsan(arguments))
    }

    /// Runs clsan with these arguments and no others.
    fn command(&self, arguments: &[&str]) -> Outcome {
        support::run(support::clsan(&self.0).args(arguments))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.join(name)).unwrap()
    }

    fn report(&self, outcome: &Outcome) -> Report {
        support::read_report(&self.0.join("report.json"), outcome)
    }

    /// The kind and count of each finding.
    fn kinds(&self, outcome: &Outcome) -> Vec<(String, u64)> {
        self.report(outcome).findings.iter().map(|finding| (finding.kind.to_string(), finding.count)).collect()
    }
}

fn program(name: &str) -> PathBuf {
    support::tests_directory().join("launcher/programs").join(name)
}

/// A place with `programs/rounds.c` as `./app`, and its kernels.
fn with_rounds() -> Workspace {
    let workspace = Workspace::with("rounds.c", &[]);
    workspace.write("rounds.cl", std::fs::read(program("rounds.cl")).unwrap());
    workspace
}

impl Outcome {
    #[track_caller]
    fn ended(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn said(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }
}
