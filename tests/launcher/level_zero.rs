//! Level Zero's driver under misuse. Its checks are tested in `tests/cases/level-zero`.

use clsan_diagnostic::Kind;

use crate::{Workspace, support};

#[test]
fn no_argument_crashes_the_driver() {
    let directory = support::tests_directory().join("support/level_zero");
    let workspace = Workspace::new();
    support::compile(&directory.join("random_calls.c"), &["-lze_loader"], &workspace.0.join("app"));
    let rounds = std::env::var("CLSAN_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap()) * 100;
    let outcome = workspace.run(&["./app", directory.join("kernels.spv").to_str().unwrap(), &rounds.to_string()]);
    let kinds: Vec<_> = outcome.report().findings.iter().map(|finding| finding.kind).collect();
    assert!(!kinds.contains(&Kind::HostCrash) && !kinds.contains(&Kind::InternalError), "{}", outcome.stderr);
    assert!(kinds.contains(&Kind::InvalidHandle));
    assert!(outcome.stdout.trim().parse::<u32>().unwrap() > rounds, "too few calls passed validation");
}
