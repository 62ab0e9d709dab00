//! Tests of the `clsan` command as a user runs it.

mod debug_info;
mod environment;
mod options;
mod processes;
mod reports;
mod signals;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::Command;

use clsan_report::Report;
use support::Outcome;

/// A folder of the running test's own.
struct Place(PathBuf);

impl Place {
    fn new() -> Self {
        Self(support::scratch(&format!("launcher/{}", std::thread::current().name().unwrap().replace("::", "-"))))
    }

    /// Builds a file of `programs/` here, as `./app`.
    fn with(source: &str, flags: &[&str]) -> Self {
        let place = Self::new();
        support::compile(&program(source), flags, &place.0.join("app"));
        place
    }

    fn clsan(&self, arguments: &[&str]) -> Command {
        let mut command = support::clsan(&self.0);
        command.args(["--json", "report.json"]).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        support::run(&mut self.clsan(arguments))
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
    support::tests_folder().join("launcher/programs").join(name)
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
