//! Host checks whose reports depend on the system, and so have no snapshot.

use crate::{Place, support};

#[test]
fn watchpoints_show_the_line_that_touches_a_small_array() {
    let place = Place::with("small_transfers.c", &[]);
    let outcome = place.run(&["./app"]);
    if outcome.status == 77 {
        return eprintln!("skipped: this system does not allow hardware watchpoints");
    }
    let findings = place.report(&outcome.ended(1)).findings;
    let comments = findings.iter().map(|finding| {
        let source = finding.location.as_ref().and_then(|location| location.source.as_deref()).unwrap_or_default();
        format!("{}: {}", finding.kind, source.split_once("; ").map_or(source, |(_, comment)| comment))
    });
    let expected =
        ["the last element", "the source", "behind many uploads"].map(|at| format!("missing-sync: /* {at} */"));
    assert_eq!(comments.collect::<Vec<_>>(), expected);
}

#[test]
fn memory_does_not_grow_with_the_number_of_calls() {
    let place = Place::new();
    support::compile(&support::tests_folder().join("../bench/small_calls.c"), &[], &place.0.join("app"));
    // The first round fills the quarantines, and the second must add nothing.
    let outcome = place.run(&["./app", "400000", "mixed", "mixed"]).ended(0);
    let peaks: Vec<u64> =
        outcome.stdout.lines().map(|line| line.rsplit(' ').nth(1).unwrap().parse().unwrap()).collect();
    assert!(peaks[1] <= peaks[0] + 1, "{}", outcome.stdout);
}
