//! Programs under gdb.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::support::Outcome;
use crate::{Workspace, support, with_rounds};

/// Runs a program to its end under gdb, with a backtrace at its first stop.
fn debug(workspace: &Workspace, options: &[&str], program: &[&str]) -> Outcome {
    let commands = ["run", "backtrace", "continue", "continue", "continue"].map(|command| ["-ex", command]);
    workspace.run(&[options, &["gdb", "-nx", "-batch"], commands.as_flattened(), &["--args"], program].concat())
}

fn stops(transcript: &str) -> usize {
    transcript.matches("received signal SIGTRAP").count()
}

#[test]
fn gdb_stops_at_the_faulty_line_with_its_callers_and_can_go_on() {
    let outcome = debug(&with_rounds(), &[], &["./app", "add", "128", "100"]);
    let outcome = outcome.exited(1).stderr_has("stopped for out-of-bounds in work-item [100]");
    assert_eq!(stops(&outcome.stdout), 1, "{}", outcome.stdout);
    let frame = |number: &str| outcome.stdout.lines().find(|line| line.starts_with(number)).unwrap_or_default();
    assert!(frame("#0").contains("bump") && frame("#0").ends_with(".cl:2"), "{}", outcome.stdout);
    assert!(frame("#1").contains("add") && frame("#1").ends_with(".cl:6"), "{}", outcome.stdout);
    outcome.stdout_has("*value += 1;").stdout_has("3 102").stderr_has("error[out-of-bounds]");
}

#[test]
fn a_finding_outlives_a_kill_at_its_stop() {
    let gdb = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", "kill", "--args"];
    let outcome = with_rounds().run(&[&gdb[..], &["./app", "add", "128", "100"]].concat());
    outcome.exited(1).stderr_has("error[out-of-bounds]").stderr_has("the launch never ended");
}

#[test]
fn gdb_stops_inside_the_call_that_made_a_host_error() {
    let workspace = Workspace::with_app("short_array.c", &[]);
    workspace.copy("rounds.cl", "rounds.cl");
    let outcome = debug(&workspace, &[], &["./app"]).found(&[("host-overflow", 2)]);
    assert_eq!(stops(&outcome.stdout), 1, "{}", outcome.stdout);
    outcome.stdout_has("short_array.c:9").stdout_has("reached the end").stderr_has("stopped for the error above");
}

#[test]
fn nothing_stops_for_a_suppressed_error() {
    let workspace = with_rounds();
    workspace.write("known.toml", "[[suppress]]\nkind = 'out-of-bounds'");
    let outcome = debug(&workspace, &["--suppressions", "known.toml"], &["./app", "add", "128", "100"]);
    assert_eq!(stops(&outcome.stdout_has("3 102").stderr_has("1 suppressed").stdout), 0);
}

#[test]
fn a_process_waits_for_a_debugger_and_outlives_it() {
    let workspace = with_rounds();
    // The shell makes no OpenCL call, and so does not wait.
    let mut clsan = workspace.clsan(&["--wait-for-debugger", "sh", "-c", "./app add 128 100; echo $?"]);
    let mut clsan = clsan.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(clsan.stderr.take().unwrap());
    let mut text = String::new();
    stderr.read_line(&mut text).unwrap();
    let (_, process) =
        text.trim_end_matches(['`', '\n']).split_once("(app) waits for a debugger; attach with `gdb -p ").unwrap();
    let mut gdb = Command::new("gdb");
    let gdb = support::run(gdb.args(["-nx", "-batch", "-p", process, "-ex", "continue", "-ex", "backtrace 1"]));
    gdb.stdout_has("*value += 1;");
    stderr.read_to_string(&mut text).unwrap();
    assert_eq!(clsan.wait_with_output().unwrap().stdout, b"3 102\n0\n", "{text}");
    assert!(text.contains("error[out-of-bounds]"), "{text}");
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

/// A workspace whose `./app` launches a kernel of `debugged.cl`, which it builds from a string.
fn with_debugged() -> Workspace {
    let workspace = with_rounds();
    workspace.copy("debugged.cl", "rounds.cl");
    workspace
}

/// A build of clsan for tests has source lines of its own.
const SKIP_CLSAN: &str = "skip -gfi *.rs";

fn session(kernel: &str, commands: &[&str]) -> Outcome {
    let commands: Vec<_> = [SKIP_CLSAN].iter().chain(commands).flat_map(|command| ["-ex", command]).collect();
    with_debugged().run(&[&["gdb", "-nx", "-batch"], &commands[..], &["--args", "./app", kernel, "64", "128"]].concat())
}

fn assert_shows_in_order(outcome: &Outcome, texts: &[&str]) {
    let mut rest = outcome.stdout.as_str();
    for text in texts {
        let found = rest.split_once(text);
        rest = found.unwrap_or_else(|| panic!("no `{text}` in order in:\n{}{}", outcome.stdout, outcome.stderr)).1;
    }
}

#[test]
fn a_line_breakpoint_stops_in_one_work_item_and_shows_variables_of_each_sort() {
    let commands = [
        "break rounds.cl:19 if work_item.global_id[0] == 5 && turn == 1",
        "run",
        "print i",
        "print at",
        "print range",
        "print shared[3]",
        "print values[0]@6",
        "info args",
        "info locals",
        "delete",
        "continue",
    ];
    let shown = [
        "rounds.cl:19",
        "$1 = 5\n",
        "$2 = {x = 5, y = 0.5}",
        "$3 = {low = -3, scale = 1.5}",
        "$4 = 6\n",
        "$5 = {2, 2, 2, 2, 2, 0}",
        "values = 0x",
        "turn = 1\n",
        "i = 5\n",
        "6 104\n",
    ];
    assert_shows_in_order(&session("walk", &commands), &shown);
}

#[test]
fn a_kernel_can_be_stepped_through_from_a_breakpoint_on_its_name() {
    let first = ["break walk if work_item.local_id[0] == 3", "run", "delete", "next", "next", "next", "step"];
    let outcome = session("walk", &[&first[..], &["next", "print result", "backtrace 2", "kill"]].concat());
    let lines = ["13\t", "14\t", "15\t", "16\t", "twice (number=3)", "7\t", "8\t", "$1 = 6\n", "walk (values=0x"];
    assert_shows_in_order(&outcome, &lines);
}

#[test]
fn divergence_races_and_hangs_stop_on_their_lines_in_their_work_items() {
    for (kernel, line, item) in [("diverge", 25, 60), ("race", 31, 1), ("spin", 37, 7), ("spin_together", 45, 0)] {
        let outcome = session(kernel, &["run", "print i", "continue"]);
        assert_shows_in_order(&outcome, &["SIGTRAP", &format!("rounds.cl:{line}\n"), &format!("$1 = {item}\n")]);
        assert_eq!(stops(&outcome.stdout), 1, "{}", outcome.stdout);
    }
}

/// Starts gdb as the manual's `launch.json` says, and sends it the commands that VS Code's `cppdbg` does.
#[test]
fn the_launch_configuration_for_vs_code_stops_in_a_kernel() {
    let manual = include_str!("../../docs/debugging.md");
    let text = manual.split("```json\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let file: serde_json::Value = serde_json::from_str(text).unwrap();
    let pipe = &file["configurations"][0]["pipeTransport"];
    assert_eq!(pipe["pipeProgram"], "clsan");
    let gdb = format!("{} --interpreter=mi", pipe["debuggerPath"].as_str().unwrap());
    let mut arguments: Vec<_> = pipe["pipeArgs"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    arguments.push(&gdb);
    let workspace = with_debugged();
    let source = workspace.0.join("rounds.cl");
    let commands = [
        "-file-exec-and-symbols ./app",
        "-exec-arguments walk 64 128",
        &format!("-break-insert -f -c \"number == 4\" {}:8", source.display()),
        "-exec-run",
        "-stack-list-frames 0 1",
        "-stack-list-variables 1",
        "-var-create - * \"result + 1\"",
        "-gdb-exit",
    ];
    workspace.write("commands", commands.map(|command| format!("{command}\n")).concat());
    let mut clsan = workspace.clsan(&arguments);
    let outcome = support::run(clsan.stdin(File::open(workspace.0.join("commands")).unwrap()));
    let place = format!("fullname=\"{}\",line=\"8\"", source.display());
    let shown = ["breakpoint-hit", &place, "func=\"walk\"", "{name=\"result\",value=\"8\"}", "value=\"9\""];
    assert_shows_in_order(&outcome, &shown);
}
