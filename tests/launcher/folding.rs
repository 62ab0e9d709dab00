//! Symptoms and repeats that are folded into a finding, and what happens when that is suppressed.

use crate::Workspace;

#[test]
fn generated_suppressions_cover_what_was_folded() {
    let workspace = Workspace::with_app("gate.c", &[]);
    let outcome = workspace.run(&["--generate-suppressions", "known.toml", "./app"]);
    assert_eq!(outcome.kinds(), ["uninitialized", "out-of-bounds"]);
    let outcome = workspace.run(&["--suppressions", "known.toml", "./app"]).exited(0);
    let summary = outcome.report().summary;
    assert_eq!((summary.dropped, summary.unused_suppressions), (Some(1), Vec::new()));
    outcome.stderr_has("1 access outside its allocation was dropped");
}

#[test]
fn a_saved_report_unfolds_as_a_run_does() {
    let workspace = Workspace::with_app("gate.c", &[]);
    workspace.run_bare(&["--json", "saved.json", "./app"]).exited(1);
    workspace.write("known.toml", "[[suppress]]\nkind = 'out-of-bounds'\n[[suppress]]\nsource = '*== 1)*'\n");
    let expected = ["uninitialized", "barrier-divergence"];
    assert_eq!(workspace.run(&["--suppressions", "known.toml", "./app"]).kinds(), expected);
    let outcome =
        workspace.run_bare(&["report", "saved.json", "--suppressions", "known.toml", "--json", "report.json"]);
    assert_eq!(outcome.kinds(), expected);
}

#[test]
fn each_buffer_of_a_repeated_finding_is_named_with_or_without_lines() {
    for flags in [&[][..], &["-g0"]] {
        let workspace = Workspace::with_app("read_only.c", flags);
        let outcome = workspace.run(&["./app"]).exited(1);
        let [finding] = &outcome.report().findings[..] else { panic!("{}", outcome.stderr) };
        assert_eq!(finding.notes.iter().filter(|note| note.contains("a buffer of 64 bytes")).count(), 3);
        assert_eq!(outcome.stderr.matches("a buffer of 64 bytes").count(), 3);
    }
}
