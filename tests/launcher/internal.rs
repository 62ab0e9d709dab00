//! clsan's own failures, injected with `CLSAN_PANIC`.

use crate::{Workspace, support};

#[test]
fn a_panic_is_an_internal_error_that_nothing_hides() {
    let workspace = Workspace::with("gate.c", &[]);
    workspace.write("all.toml", "[[suppress]]\nkind = '*'\n");
    let mut clsan = workspace.clsan(&["--suppressions", "all.toml", "--checks", "none", "--kernels", "other", "./app"]);
    let outcome = support::run(clsan.env("CLSAN_PANIC", "baseline")).ended(125);
    assert_eq!(workspace.kinds(&outcome), [("internal-error".to_owned(), 1)]);
}

#[test]
fn after_a_panic_in_fast_code_the_launch_runs_again() {
    let workspace = Workspace::with("gate.c", &[]);
    let expected = workspace.kinds(&workspace.run(&["./app"]));
    let outcome =
        support::run(workspace.clsan(&["./app"]).env("CLSAN_TIER", "speculative").env("CLSAN_PANIC", "speculative"))
            .ended(1);
    assert_eq!(workspace.kinds(&outcome), expected);
    outcome.said("kernel `gate` ran in slower code");
}
