//! clsan's own failures, injected with `CLSAN_PANIC`.

use crate::{Place, support};

#[test]
fn a_panic_is_an_internal_error_that_nothing_hides() {
    let place = Place::with("gate.c", &[]);
    place.write("all.toml", "[[suppress]]\nkind = '*'\n");
    let mut clsan = place.clsan(&["--suppressions", "all.toml", "--checks", "none", "--kernels", "other", "./app"]);
    let outcome = support::run(clsan.env("CLSAN_PANIC", "careful")).ended(125);
    assert_eq!(place.kinds(&outcome), [("internal-error".to_owned(), 1)]);
}

#[test]
fn after_a_panic_in_fast_code_the_launch_runs_again() {
    let place = Place::with("gate.c", &[]);
    let expected = place.kinds(&place.run(&["./app"]));
    let outcome = support::run(place.clsan(&["./app"]).env("CLSAN_TIER", "fast").env("CLSAN_PANIC", "fast")).ended(1);
    assert_eq!(place.kinds(&outcome), expected);
    outcome.said("kernel `gate` ran in slower code");
}
