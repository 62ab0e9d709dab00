//! Kernels under gdb.

use std::fs::File;
use std::process::Command;

use crate::{Workspace, support, with_rounds};

#[test]
fn gdb_stops_at_the_faulty_line_with_its_callers_and_can_go_on() {
    let commands = ["run", "backtrace", "continue", "continue", "continue", "continue", "continue", "continue"];
    let mut words = vec!["gdb", "-nx", "-batch"];
    words.extend(commands.into_iter().flat_map(|command| ["-ex", command]));
    words.extend(["--args", "./app", "add", "128", "100"]);
    let outcome = with_rounds().run(&words).ended(1).said("stopped for out-of-bounds in work-item [100]");
    let frame = |number: &str| outcome.stdout.lines().find(|line| line.starts_with(number)).unwrap_or_default();
    assert!(frame("#0").contains("bump") && frame("#0").ends_with(".cl:2"), "{}", outcome.stdout);
    assert!(frame("#1").contains("add") && frame("#1").ends_with(".cl:6"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("*value += 1;") && outcome.stdout.contains("3 102"), "{}", outcome.stdout);
    outcome.said("error[out-of-bounds]");
}

#[test]
fn a_replay_stops_under_gdb_too() {
    let workspace = with_rounds();
    workspace.run(&["--capture", "bug", "./app", "add", "128", "100"]).ended(1);
    workspace.write("commands", "run\nbacktrace 2\nkill\nquit\n");
    let mut replay = support::clsan(&workspace.0);
    replay.args(["replay", "--gdb", "bug"]).stdin(File::open(workspace.0.join("commands")).unwrap());
    let outcome = support::run(&mut replay).said("stopped for out-of-bounds in work-item [100]");
    assert!(outcome.stdout.contains("*value += 1;"), "{}", outcome.stdout);
}

#[test]
fn gdb_in_front_of_clsan_is_told_the_right_order() {
    let mut gdb = Command::new("gdb");
    gdb.current_dir(Workspace::new().0).env("XDG_CACHE_HOME", support::cache());
    gdb.args(["-nx", "-batch", "-ex", "run", "--args", env!("CARGO_BIN_EXE_clsan"), "true"]);
    support::run(&mut gdb).said("write `clsan gdb --args PROGRAM`");
}
