//! Starting the program, its exit status, and the processes that it starts.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::{Workspace, support};

#[test]
fn the_exit_status_follows_the_findings() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.run(&["./app", "fill"]).exited(0).stderr_has("no findings; 1 kernel launch checked");
    workspace.run(&["./app", "warn", "fail"]).exited(7).stderr_has("1 warning");
    workspace.run(&["--strict", "./app", "warn"]).exited(1).stderr_has("error[api-error]");
    workspace.run(&["./app", "overrun", "fail"]).exited(1);
    workspace.run(&["--error-exitcode", "42", "./app", "overrun"]).exited(42);
    workspace.run(&["--error-exitcode", "0", "./app", "overrun", "fail"]).exited(7);
}

#[test]
fn a_program_that_cannot_start_ends_as_in_a_shell() {
    let workspace = Workspace::new();
    fs::write(workspace.0.join("text"), "#!/bin/sh\r\n").unwrap();
    workspace.run(&["./absent"]).exited(127).stderr_has("./absent: command not found");
    workspace.run(&["./text"]).exited(126).stderr_has("Permission denied");
    fs::set_permissions(workspace.0.join("text"), fs::Permissions::from_mode(0o755)).unwrap();
    workspace.run(&["text"]).exited(127).stderr_has("write ./text");
    workspace.run(&["./text"]).exited(127).stderr_has("CRLF");
    workspace.write("a.sim", "");
    workspace.run(&["a.sim"]).exited(127).stderr_has("did you mean `clsan replay a.sim`?");
    workspace.run(&["./a.sim"]).exited(126).stderr_has("did you mean `clsan replay ./a.sim`?");
    workspace.run(&["reprot"]).exited(127).stderr_has("did you mean `clsan report`?");
}

#[test]
fn standard_input_and_output_pass_through() {
    let workspace = Workspace::new();
    let bytes: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    fs::write(workspace.0.join("input"), &bytes).unwrap();
    let output = workspace.clsan(&["cat"]).stdin(File::open(workspace.0.join("input")).unwrap()).output().unwrap();
    assert!(output.stdout == bytes);
    assert!(String::from_utf8_lossy(&output.stderr).contains("launched no kernels"));
}

#[test]
fn many_processes_make_one_report() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome = workspace.run(&["sh", "-c", "./app warn; ./app fill overrun & ./app overrun warn threads & wait"]);
    let outcome = outcome.found(&[("api-error", 10), ("out-of-bounds", 4)]);
    assert_eq!(outcome.report().summary.launches, 3);
    assert_eq!(outcome.stderr.matches("error[out-of-bounds]").count(), 1);
    outcome.exited(1).stderr_has("4  out-of-bounds at");
}

#[test]
fn nothing_is_lost_to_closed_descriptors_a_new_directory_or_a_kill() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome =
        workspace.run(&["./app", "warn", "close", "leave", "warn", "overrun", "kill"]).stderr_has("ended by SIGKILL");
    outcome.found(&[("api-error", 2), ("out-of-bounds", 2)]);
}

#[test]
fn a_launch_that_is_killed_keeps_its_findings_and_one_that_ends_counts_them_once() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome = workspace.run(&["./app", "kill-when-busy", "overrun-and-spin"]).stderr_has("the launch never ended");
    outcome.found(&[("out-of-bounds", 1)]);
    workspace.run(&["./app", "overrun-slowly"]).found(&[("out-of-bounds", 2)]);
}

#[test]
fn a_process_without_a_launcher_prints_for_itself() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let vendors = workspace.run(&["printenv", "OCL_ICD_VENDORS"]).stdout;
    let run = |step| {
        let mut app = Command::new(workspace.0.join("app"));
        support::run(app.arg(step).env("OCL_ICD_VENDORS", vendors.trim()).env("CLSAN_CACHE", "off"))
    };
    run("warn").exited(0).stderr_has("clsan: warning[api-error]");
    run("overrun").exited(1).stderr_has("clsan: error[out-of-bounds]");
}

#[test]
fn clsan_runs_inside_clsan() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome = workspace.run(&[env!("CARGO_BIN_EXE_clsan"), "./app", "overrun"]);
    outcome.exited(1).stderr_has("error[out-of-bounds]").found(&[]);
}

#[test]
fn a_finding_is_printed_before_the_program_goes_on() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome = workspace.run(&["--log", "log", "sh", "-c", "./app overrun; grep -c out-of-bounds log"]);
    assert_eq!(outcome.stdout, "1\n");
}
