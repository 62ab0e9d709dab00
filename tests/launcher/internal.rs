//! clsan's own failures, injected with `CLSAN_PANIC`.

use crate::{Workspace, support};

#[test]
fn a_panic_is_an_internal_error_that_nothing_hides() {
    let workspace = Workspace::with_app("gate.c", &[]);
    workspace.write("all.toml", "[[suppress]]\nkind = '*'\n");
    let mut clsan = workspace.clsan(&["--suppressions", "all.toml", "--checks", "none", "--kernels", "other", "./app"]);
    support::run(clsan.env("CLSAN_PANIC", "baseline")).exited(125).found(&[("internal-error", 1)]);
}

#[test]
fn after_a_panic_in_the_speculative_tier_the_launch_runs_again() {
    let workspace = Workspace::with_app("gate.c", &[]);
    let expected = workspace.run(&["./app"]).report().findings;
    let variables = [("CLSAN_TIER", "speculative"), ("CLSAN_PANIC", "speculative")];
    let outcome = support::run(workspace.clsan(&["./app"]).envs(variables)).exited(1);
    assert_eq!(outcome.report().findings, expected);
    outcome.stderr_has("kernel `gate` ran in slower code");
}
