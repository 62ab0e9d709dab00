//! Host checks whose reports depend on the system, and so have no snapshot.

use crate::{Workspace, support};

#[test]
fn commands_are_checked_however_the_program_exits() {
    let workspace = Workspace::with_app("endings.c", &["-D_GNU_SOURCE", "-pthread"]);
    for ending in ["exec", "quick-exit"] {
        workspace.run(&["./app", ending]).exited(1).found(&[("out-of-bounds", 1)]);
    }
    workspace.run_with("CLSAN_CACHE", "off", &["./app", "beside-worker"]).exited(0);
}

#[test]
fn a_signal_on_clsans_thread_is_an_internal_error_unless_a_users_pointer_caused_it() {
    let workspace = Workspace::with_app("endings.c", &["-D_GNU_SOURCE", "-pthread"]);
    let internal = workspace.run(&["./app", "own-thread"]).failed_with("error[internal-error]");
    internal.stderr_has("SIGABRT").stderr_lacks("host-crash");
    let crash = workspace.run(&["./app", "constant-target"]).exited(1);
    crash.stderr_has("error[host-crash]").stderr_lacks("internal-error");
}

#[test]
fn a_limit_on_address_space_is_met_or_named() {
    let workspace = Workspace::with_app("endings.c", &["-D_GNU_SOURCE", "-pthread"]);
    let limited =
        |megabytes: u32| workspace.run(&["sh", "-c", &format!("ulimit -v {}; exec ./app quick-exit", megabytes << 10)]);
    limited(1000).exited(1).stderr_has("error[out-of-bounds]");
    for megabytes in [100, 180, 200, 300] {
        limited(megabytes).failed_with(&format!("limited to {megabytes} MiB (`ulimit -v`)"));
    }
}

#[test]
fn memory_does_not_grow_with_the_number_of_calls() {
    let workspace = Workspace::new();
    support::compile(&support::tests_directory().join("../bench/small_calls.c"), &[], &workspace.0.join("app"));
    // The first round fills the quarantines, and the second must add nothing.
    let outcome = workspace.run(&["./app", "400000", "mixed", "mixed"]).exited(0);
    let peaks: Vec<u64> =
        outcome.stdout.lines().map(|line| line.rsplit(' ').nth(1).unwrap().parse().unwrap()).collect();
    assert!(peaks[1] <= peaks[0] + 1, "{}", outcome.stdout);
}
