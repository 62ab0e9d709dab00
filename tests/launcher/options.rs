use crate::{Workspace, support};

#[test]
fn bad_options_name_the_cause() {
    let workspace = Workspace::new();
    for (arguments, cause) in [
        (&["--checks", "memory,race", "true"][..], "`race` is not a group of checks"),
        (&["--checks", "leak", "true"], "`leak` is a kind of finding, and its group is `host`"),
        (&["--checks=", "true"], "it is empty"),
        (&["--threads", "-1", "true"], "'-1' for --threads: expected a whole number from 1"),
        (&["--local-memory", "48 furlongs", "true"], "such as 48K"),
        (&["--kernel-timeout", "soon", "true"], "such as 500ms"),
        (&["--max-work-group-size", "4097", "true"], "from 1 to 4096"),
        (&["--error-exitcode", "256", "true"], "from 0 to 255"),
        (&["--jsn", "x", "true"], "a similar argument exists: '--json'"),
        (&["--json", "no/directory/x.json", "true"], "cannot write no/directory/x.json"),
        (&["--strict"], "<PROGRAM>"),
    ] {
        workspace.run(arguments).ended(125).said(cause);
    }
    support::run(workspace.clsan(&["true"]).env("CLSAN_THREADS", "many")).ended(125).said("'many' for CLSAN_THREADS");
    support::run(workspace.clsan(&["true"]).env("CLSAN_TIER", "quick"))
        .ended(125)
        .said("expected baseline, optimised or speculative");
}

#[test]
fn what_follows_the_program_is_its_own() {
    let outcome = Workspace::new().run(&["printf", "%s|", "--strict", "--", "doctor", "", "-h"]).ended(0);
    assert_eq!(outcome.stdout, "--strict|--|doctor||-h|");
}

#[test]
fn options_may_come_before_a_command_unless_a_program_has_its_name() {
    let workspace = Workspace::new();
    workspace.run(&["true"]);
    let merged = workspace.command(&["--json", "-", "report", "report.json"]).ended(0);
    assert_eq!(merged.stdout, workspace.read("report.json"));
    assert!(workspace.command(&["help", "replay"]).ended(0).stdout.starts_with("Run one launch alone"));
    workspace.command(&["--strict", "--", "report", "report.json"]).ended(127);
    std::os::unix::fs::symlink("/bin/echo", workspace.0.join("report")).unwrap();
    let path = format!("{}:/usr/bin:/bin", workspace.0.display());
    assert_eq!(support::run(workspace.clsan(&["report", "mine"]).env("PATH", path)).stdout, "mine\n");
}

#[test]
fn a_forgotten_file_name_costs_no_file() {
    let workspace = Workspace::new();
    for (name, contents, words) in [
        ("app", "\x7fELF", &["--json", "./app", "input"][..]),
        ("run", "#!/bin/sh", &["--capture", "./run", "input"]),
        ("a.cpp", "int x;", &["lint", "--sarif", "a.cpp", "b.cpp"]),
        ("a.json", "{}", &["report", "--html", "a.json", "report.json"]),
    ] {
        workspace.run(&["true"]);
        workspace.write("b.cpp", "");
        workspace.write(name, contents);
        workspace.command(words).ended(125).said("would be overwritten");
        assert_eq!(workspace.read(name), contents);
    }
}

#[test]
fn device_limits_reach_the_driver() {
    let workspace = Workspace::with("steps.c", &[]);
    let mut command = workspace.clsan(&["--max-work-group-size", "256", "./app", "describe"]);
    command.env("CLSAN_MAX_WORK_GROUP_SIZE", "64").env("CLSAN_LOCAL_MEMORY", "48K");
    assert_eq!(support::run(&mut command).ended(0).stdout, "1 clsan 256 49152\n");
}

#[test]
fn checks_choose_what_is_reported() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome = workspace.run(&["--checks", "memory", "./app", "warn", "overrun"]).said("`--checks memory`");
    assert_eq!(workspace.kinds(&outcome), [("out-of-bounds".into(), 2)]);
}

#[test]
fn doctor_passes_here_and_names_the_cure_for_a_missing_tool() {
    let workspace = Workspace::new();
    assert!(support::run(support::clsan(&workspace.0).arg("doctor")).ended(0).stdout.contains("Ready"));
    for variable in ["CLSAN_CLANG", "CLSAN_LLVM"] {
        let cure = clsan_toolchain::install_command();
        let doctor = support::run(support::clsan(&workspace.0).arg("doctor").env(variable, "999")).ended(125);
        assert!(doctor.stdout.contains("MISSING") && doctor.stdout.contains(cure), "{}", doctor.stdout);
        support::run(workspace.clsan(&["true"]).env(variable, "999")).ended(125).said(cure);
    }
}

#[test]
fn halting_stops_the_program_at_its_first_error() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome =
        workspace.run(&["--halt-on-error", "sh", "-c", "./app warn overrun describe; exec sleep 600"]).ended(1);
    assert_eq!((outcome.stdout.as_str(), workspace.kinds(&outcome).len()), ("", 2));
    outcome.said("stopped at its first error");
    workspace.write("known.toml", "[[suppress]]\nkernel = 'k'");
    workspace.run(&["--halt-on-error", "--suppressions", "known.toml", "./app", "overrun", "fail"]).ended(7);
}

#[test]
fn kernels_choose_what_is_checked() {
    let workspace = Workspace::with("steps.c", &[]);
    workspace.run(&["--kernels", "a, k*", "./app", "overrun"]).ended(1);
    for list in ["other", "!k"] {
        workspace
            .run(&["--kernels", list, "./app", "overrun", "warn"])
            .ended(0)
            .said("0 kernel launches checked, and 1 left out")
            .said("1 warning");
    }
}

#[test]
fn explain_lists_the_kinds_and_helps_with_a_wrong_name() {
    let workspace = Workspace::new();
    let list = workspace.command(&["explain"]).ended(0).stdout;
    assert_eq!(list.lines().filter(|line| line.ends_with('.')).count(), clsan_diagnostic::Kind::ALL.len());
    assert!(
        workspace.command(&["explain", "error[Data_Race]"]).stdout.starts_with("error[data-race]\n\nTwo work-items")
    );
    workspace.command(&["explain", "uninitialised"]).ended(125).said("did you mean `uninitialized`?");
    workspace.run(&["explain"]).ended(127).said("write `clsan explain` before the options");
}
