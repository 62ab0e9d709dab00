//! What the summary says of the kernels that ran, and of a run that checked little.

use crate::{Outcome, Workspace, with_rounds};

fn kernels(outcome: &Outcome) -> Vec<(String, u64, u64)> {
    let kernels = outcome.report().summary.kernels;
    assert!(kernels.iter().all(|kernel| kernel.seconds > 0.0));
    kernels.into_iter().map(|kernel| (kernel.name, kernel.launches, kernel.work_items)).collect()
}

#[test]
fn kernels_are_counted_over_processes_and_reports() {
    let workspace = with_rounds();
    let outcome = workspace.run(&["sh", "-c", "./app add 64 64 && ./app add_aloud 64 64 && ./app add 128 128"]);
    assert_eq!(kernels(&outcome), [("add".into(), 6, 576), ("add_aloud".into(), 3, 192)]);
    outcome.exited(0).stderr_lacks("work-items").stderr_lacks("--imitate");
    workspace.write("first.json", workspace.read("report.json"));
    let merged = workspace.run(&["report", "--stats", "first.json", "first.json"]).exited(0);
    assert_eq!(kernels(&merged), [("add".into(), 12, 1152), ("add_aloud".into(), 6, 384)]);
    merged.stderr_has("        12        1152  ");
}

#[test]
fn the_table_has_a_row_for_each_kernel() {
    let workspace = with_rounds();
    for flag in ["--stats", "--inst-counts"] {
        let outcome = workspace.run(&[flag, "--html", "report.html", "./app", "add", "128", "64"]).exited(1);
        let outcome = outcome.stderr_has("  launches  work-items  seconds  findings  kernel\n         3         384  ");
        outcome.stderr_has("         1  add\n");
    }
    assert!(workspace.read("report.html").contains("<tr><td>3<td>384<td>"));
}

#[test]
fn a_long_launch_with_findings_in_many_groups_says_why_it_was_slow() {
    let workspace = with_rounds();
    let run = |elements| workspace.run(&["--stats", "./app", "add", "4194304", elements]).exited(1);
    run("2000000").stderr_has("ran in slower code, because it has findings");
    run("4194303").stderr_lacks("one thread");
}

#[test]
fn a_program_that_only_looks_at_the_device_is_pointed_to_imitation() {
    let workspace = Workspace::new();
    workspace.run(&["clinfo", "--list"]).exited(0).stderr_has("choose one with `--imitate nvidia`");
    workspace.run(&["true"]).exited(0).stderr_lacks("--imitate");
    assert!(workspace.read("report.json").contains(r#""kernels": []"#));
}
