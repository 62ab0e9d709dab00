//! The checks that need hardware watchpoints. They are ignored where the system does not allow those.

#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// The status with which the program says that there are no watchpoints.
const UNAVAILABLE: i32 = 77;

fn main() {
    let trial = Trial::ignorable_test("the_line_that_touches_a_small_array_is_shown", small_arrays);
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit()
}

fn small_arrays() -> Result<Completion, Failed> {
    let directory = support::scratch("watchpoints");
    support::compile(&support::tests_directory().join("watchpoints/small_transfers.c"), &[], &directory.join("app"));
    let outcome = support::run(support::clsan(&directory).args(["--json", "report.json", "./app"]));
    if outcome.status == UNAVAILABLE {
        return Ok(Completion::ignored_with("this system does not allow hardware watchpoints"));
    }
    let findings = outcome.report().findings;
    let comments = findings.iter().map(|finding| {
        let source = finding.location.as_ref().and_then(|location| location.source.as_deref()).unwrap_or_default();
        format!("{}: {}", finding.kind, source.split_once("; ").map_or(source, |(_, comment)| comment))
    });
    let expected = ["the last element", "the source", "behind many uploads", "a late round"];
    assert_eq!(comments.collect::<Vec<_>>(), expected.map(|at| format!("missing-sync: /* {at} */")));
    assert!(outcome.stderr.contains("its four hardware watchpoints"), "{}", outcome.stderr);
    Ok(Completion::Completed)
}
