use std::fs::{
    File, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::{Place, support};

#[test]
fn the_exit_status_follows_the_findings() {
    let place = Place::with("steps.c", &[]);
    place.run(&["./app", "fill"]).ended(0).said("no findings; 1 kernel launch checked");
    place.run(&["./app", "warn", "fail"]).ended(7).said("1 warning");
    place.run(&["--strict", "./app", "warn"]).ended(1).said("error[api-error]");
    place.run(&["./app", "overrun", "fail"]).ended(1);
    place.run(&["--error-exitcode", "42", "./app", "overrun"]).ended(42);
    place.run(&["--error-exitcode", "0", "./app", "overrun", "fail"]).ended(7);
}

#[test]
fn a_program_that_cannot_start_ends_as_in_a_shell() {
    let place = Place::new();
    fs::write(place.0.join("text"), "#!/bin/sh\r\n").unwrap();
    place.run(&["./absent"]).ended(127).said("./absent: command not found");
    place.run(&["./text"]).ended(126).said("Permission denied");
    fs::set_permissions(place.0.join("text"), fs::Permissions::from_mode(0o755)).unwrap();
    place.run(&["text"]).ended(127).said("write ./text");
    place.run(&["./text"]).ended(127).said("CRLF");
    place.write("a.sim", "");
    place.run(&["a.sim"]).ended(127).said("did you mean `clsan replay a.sim`?");
    place.run(&["./a.sim"]).ended(126).said("did you mean `clsan replay ./a.sim`?");
    place.run(&["reprot"]).ended(127).said("did you mean `clsan report`?");
}

#[test]
fn standard_input_and_output_pass_through() {
    let place = Place::new();
    let bytes: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    fs::write(place.0.join("input"), &bytes).unwrap();
    let output = place.clsan(&["cat"]).stdin(File::open(place.0.join("input")).unwrap()).output().unwrap();
    assert!(output.stdout == bytes);
    assert!(String::from_utf8_lossy(&output.stderr).contains("launched no kernels"));
}

#[test]
fn many_processes_make_one_report() {
    let place = Place::with("steps.c", &[]);
    let outcome = place.run(&["sh", "-c", "./app warn; ./app fill overrun & ./app overrun warn threads & wait"]);
    assert_eq!(place.kinds(&outcome), [("api-error".into(), 10), ("out-of-bounds".into(), 4)]);
    assert_eq!(place.report(&outcome).summary.launches, 3);
    assert_eq!(outcome.stderr.matches("error[out-of-bounds]").count(), 1);
    outcome.ended(1).said("4  out-of-bounds at");
}

#[test]
fn nothing_is_lost_to_closed_descriptors_a_new_folder_or_a_kill() {
    let place = Place::with("steps.c", &[]);
    let outcome = place.run(&["./app", "warn", "close", "leave", "warn", "overrun", "kill"]).said("ended by SIGKILL");
    assert_eq!(place.kinds(&outcome), [("api-error".into(), 2), ("out-of-bounds".into(), 2)]);
}

#[test]
fn a_launch_that_is_killed_keeps_its_findings_and_one_that_ends_counts_them_once() {
    let place = Place::with("steps.c", &[]);
    let outcome = place.run(&["./app", "kill-when-busy", "overrun-and-spin"]).said("the launch never ended");
    assert_eq!(place.kinds(&outcome), [("out-of-bounds".into(), 1)]);
    let outcome = place.run(&["./app", "overrun-slowly"]);
    assert_eq!(place.kinds(&outcome), [("out-of-bounds".into(), 2)]);
}

#[test]
fn a_process_without_a_launcher_prints_for_itself() {
    let place = Place::with("steps.c", &[]);
    let vendors = place.run(&["printenv", "OCL_ICD_VENDORS"]).stdout;
    let run = |step| {
        support::run(
            Command::new(place.0.join("app"))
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
    let place = Place::with("steps.c", &[]);
    let outcome = support::run(&mut place.clsan(&[env!("CARGO_BIN_EXE_clsan"), "./app", "overrun"]));
    assert_eq!(place.kinds(&outcome.ended(1).said("error[out-of-bounds]")), []);
}

#[test]
fn a_finding_is_printed_before_the_program_goes_on() {
    let place = Place::with("steps.c", &[]);
    let outcome = place.run(&["--log", "log", "sh", "-c", "./app overrun; grep -c out-of-bounds log"]);
    assert_eq!(outcome.stdout, "1\n");
}
