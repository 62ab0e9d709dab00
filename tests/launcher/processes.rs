use std::fs::{
    File, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::{Workspace, support};

#[test]
fn the_exit_status_follows_the_findings() {
    let workspace = Workspace::with("steps.c", &[]);
    workspace.run(&["./app", "fill"]).ended(0).said("no findings; 1 kernel launch checked");
    workspace.run(&["./app", "warn", "fail"]).ended(7).said("1 warning");
    workspace.run(&["--strict", "./app", "warn"]).ended(1).said("error[api-error]");
    workspace.run(&["./app", "overrun", "fail"]).ended(1);
    workspace.run(&["--error-exitcode", "42", "./app", "overrun"]).ended(42);
    workspace.run(&["--error-exitcode", "0", "./app", "overrun", "fail"]).ended(7);
}

#[test]
fn a_program_that_cannot_start_ends_as_in_a_shell() {
    let workspace = Workspace::new();
    fs::write(workspace.0.join("text"), "#!/bin/sh\r\n").unwrap();
    workspace.run(&["./absent"]).ended(127).said("./absent: command not found");
    workspace.run(&["./text"]).ended(126).said("Permission denied");
    fs::set_permissions(workspace.0.join("text"), fs::Permissions::from_mode(0o755)).unwrap();
    workspace.run(&["text"]).ended(127).said("write ./text");
    workspace.run(&["./text"]).ended(127).said("CRLF");
    workspace.write("a.sim", "");
    workspace.run(&["a.sim"]).ended(127).said("did you mean `clsan replay a.sim`?");
    workspace.run(&["./a.sim"]).ended(126).said("did you mean `clsan replay ./a.sim`?");
    workspace.run(&["reprot"]).ended(127).said("did you mean `clsan report`?");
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
    let workspace = Workspace::with("steps.c", &[]);
    let outcome = workspace.run(&["sh", "-c", "./app warn; ./app fill overrun & ./app overrun warn threads & wait"]);
    assert_eq!(workspace.kinds(&outcome), [("api-error".into(), 10), ("out-of-bounds".into(), 4)]);
    assert_eq!(workspace.report(&outcome).summary.launches, 3);
    assert_eq!(outcome.stderr.matches("error[out-of-bounds]").count(), 1);
    outcome.ended(1).said("4  out-of-bounds at");
}

#[test]
fn nothing_is_lost_to_closed_descriptors_a_new_directory_or_a_kill() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome =
        workspace.run(&["./app", "warn", "close", "leave", "warn", "overrun", "kill"]).said("ended by SIGKILL");
    assert_eq!(workspace.kinds(&outcome), [("api-error".into(), 2), ("out-of-bounds".into(), 2)]);
}

#[test]
fn a_launch_that_is_killed_keeps_its_findings_and_one_that_ends_counts_them_once() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome = workspace.run(&["./app", "kill-when-busy", "overrun-and-spin"]).said("the launch never ended");
    assert_eq!(workspace.kinds(&outcome), [("out-of-bounds".into(), 1)]);
    let outcome = workspace.run(&["./app", "overrun-slowly"]);
    assert_eq!(workspace.kinds(&outcome), [("out-of-bounds".into(), 2)]);
}

#[test]
fn a_process_without_a_launcher_prints_for_itself() {
    let workspace = Workspace::with("steps.c", &[]);
    let vendors = workspace.run(&["printenv", "OCL_ICD_VENDORS"]).stdout;
    let run = |step| {
        support::run(
            Command::new(workspace.0.join("app"))
                .arg(step)
                .env("OCL_ICD_VENDORS", vendors.trim())
                .env("CLSAN_CACHE", "off"),
        )
    };
    run("warn").ended(0).said("clsan: warning[api-error]");
    run("overrun").ended(1).said("clsan: error[out-of-bounds]");
}

#[test]
fn clsan_runs_inside_clsan() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome = support::run(&mut workspace.clsan(&[env!("CARGO_BIN_EXE_clsan"), "./app", "overrun"]));
    assert_eq!(workspace.kinds(&outcome.ended(1).said("error[out-of-bounds]")), []);
}

#[test]
fn a_finding_is_printed_before_the_program_goes_on() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome = workspace.run(&["--log", "log", "sh", "-c", "./app overrun; grep -c out-of-bounds log"]);
    assert_eq!(outcome.stdout, "1\n");
}
