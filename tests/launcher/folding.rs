//! Symptoms and repeats that are folded into a finding, and what happens when that is suppressed.

use crate::Workspace;

fn kinds(workspace: &Workspace, arguments: &[&str]) -> Vec<String> {
    let outcome = workspace.run(arguments);
    workspace.kinds(&outcome).into_iter().map(|(kind, _)| kind).collect()
}

#[test]
fn generated_suppressions_cover_what_was_folded() {
    let workspace = Workspace::with_app("gate.c", &[]);
    let found = kinds(&workspace, &["--generate-suppressions", "known.toml", "./app"]);
    assert_eq!(found, ["uninitialized", "out-of-bounds"]);
    let outcome = workspace.run(&["--suppressions", "known.toml", "./app"]).exited(0);
    let summary = workspace.report(&outcome).summary;
    assert_eq!((summary.dropped, summary.unused_suppressions), (Some(1), Vec::new()));
    outcome.stderr_has("1 access outside its allocation was dropped");
}

#[test]
fn a_saved_report_unfolds_as_a_run_does() {
    let workspace = Workspace::with_app("gate.c", &[]);
    workspace.run_bare(&["--json", "saved.json", "./app"]).exited(1);
    workspace.write("known.toml", "[[suppress]]\nkind = 'out-of-bounds'\n[[suppress]]\nsource = '*== 1)*'\n");
    let expected = ["uninitialized", "barrier-divergence"];
    assert_eq!(kinds(&workspace, &["--suppressions", "known.toml", "./app"]), expected);
    let outcome =
        workspace.run_bare(&["report", "saved.json", "--suppressions", "known.toml", "--json", "report.json"]);
    assert_eq!(workspace.kinds(&outcome).into_iter().map(|(kind, _)| kind).collect::<Vec<_>>(), expected);
}

#[test]
fn each_buffer_of_a_repeated_finding_is_named_with_or_without_lines() {
    for flags in [&[][..], &["-g0"]] {
        let workspace = Workspace::with_app("read_only.c", flags);
        let outcome = workspace.run(&["./app"]).exited(1);
        let [finding] = &workspace.report(&outcome).findings[..] else { panic!("{}", outcome.stderr) };
        assert_eq!(finding.notes.iter().filter(|note| note.contains("a buffer of 64 bytes")).count(), 3);
        assert_eq!(outcome.stderr.matches("a buffer of 64 bytes").count(), 3);
    }
}
