//! Host checks whose reports depend on the system, and so have no snapshot.

use crate::{Workspace, support};

#[test]
fn commands_are_checked_however_the_program_leaves() {
    let workspace = Workspace::with("endings.c", &["-D_GNU_SOURCE", "-pthread"]);
    for way in ["exec", "quick-exit"] {
        let outcome = workspace.run(&["./app", way]).ended(1);
        assert_eq!(workspace.kinds(&outcome), [("out-of-bounds".into(), 1)], "{way}");
    }
    support::run(workspace.clsan(&["./app", "beside-worker"]).env("CLSAN_CACHE", "off")).ended(0);
}

#[test]
fn a_signal_on_clsans_thread_is_its_own_unless_a_pointer_caused_it() {
    let workspace = Workspace::with("endings.c", &["-D_GNU_SOURCE", "-pthread"]);
    let own = workspace.run(&["./app", "own-thread"]).ended(125).said("error[internal-error]").said("SIGABRT");
    let lent = workspace.run(&["./app", "constant-target"]).ended(1).said("error[host-crash]");
    assert!(!own.stderr.contains("host-crash") && !lent.stderr.contains("internal-error"));
}

#[test]
fn a_limit_on_address_space_is_met_or_named() {
    let workspace = Workspace::with("endings.c", &["-D_GNU_SOURCE", "-pthread"]);
    let limited =
        |megabytes: u32| workspace.run(&["sh", "-c", &format!("ulimit -v {}; exec ./app quick-exit", megabytes << 10)]);
    limited(1000).ended(1).said("error[out-of-bounds]");
    limited(200).ended(125).said("limited to 200 MiB (`ulimit -v`)");
}

#[test]
fn memory_does_not_grow_with_the_number_of_calls() {
    let workspace = Workspace::new();
    support::compile(&support::tests_directory().join("../bench/small_calls.c"), &[], &workspace.0.join("app"));
    // The first round fills the quarantines, and the second must add nothing.
    let outcome = workspace.run(&["./app", "400000", "mixed", "mixed"]).ended(0);
    let peaks: Vec<u64> =
        outcome.stdout.lines().map(|line| line.rsplit(' ').nth(1).unwrap().parse().unwrap()).collect();
    assert!(peaks[1] <= peaks[0] + 1, "{}", outcome.stdout);
}
