//! Kernels under gdb.

use std::fs::File;

use crate::{Workspace, support, with_rounds};

#[test]
fn gdb_stops_at_the_faulty_line_with_its_callers_and_can_go_on() {
    let commands = ["run", "backtrace", "continue", "continue", "continue", "continue", "continue", "continue"];
    let mut words = vec!["gdb", "-nx", "-batch"];
    words.extend(commands.into_iter().flat_map(|command| ["-ex", command]));
    words.extend(["--args", "./app", "add", "128", "100"]);
    let outcome = with_rounds().run(&words).exited(1).stderr_has("stopped for out-of-bounds in work-item [100]");
    let frame = |number: &str| outcome.stdout.lines().find(|line| line.starts_with(number)).unwrap_or_default();
    assert!(frame("#0").contains("bump") && frame("#0").ends_with(".cl:2"), "{}", outcome.stdout);
    assert!(frame("#1").contains("add") && frame("#1").ends_with(".cl:6"), "{}", outcome.stdout);
    outcome.stdout_has("*value += 1;").stdout_has("3 102").stderr_has("error[out-of-bounds]");
}

#[test]
fn a_replay_stops_under_gdb_too() {
    let workspace = with_rounds();
    workspace.run(&["--capture", "bug", "./app", "add", "128", "100"]).exited(1);
    workspace.write("commands", "run\nbacktrace 2\nkill\nquit\n");
    let mut replay = support::clsan(&workspace.0);
    replay.args(["replay", "--gdb", "bug"]).stdin(File::open(workspace.0.join("commands")).unwrap());
    support::run(&mut replay).stderr_has("stopped for out-of-bounds in work-item [100]").stdout_has("*value += 1;");
}

#[test]
fn gdb_in_front_of_clsan_is_told_the_right_order() {
    Workspace::new().shell("gdb -nx -batch -ex run --args clsan true").stderr_has("write `clsan gdb --args PROGRAM`");
}
