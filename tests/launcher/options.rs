//! The command line.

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
        workspace.run(arguments).failed_with(cause);
    }
    workspace.run_with("CLSAN_THREADS", "many", &["true"]).failed_with("'many' for CLSAN_THREADS");
    workspace.run_with("CLSAN_TIER", "quick", &["true"]).failed_with("expected baseline, optimised or speculative");
}

#[test]
fn what_follows_the_program_is_its_own() {
    let outcome = Workspace::new().run(&["printf", "%s|", "--strict", "--", "doctor", "", "-h"]).exited(0);
    assert_eq!(outcome.stdout, "--strict|--|doctor||-h|");
}

#[test]
fn options_may_come_before_a_command_unless_a_program_has_its_name() {
    let workspace = Workspace::new();
    workspace.run(&["true"]);
    let merged = workspace.run_bare(&["--json", "-", "report", "report.json"]).exited(0);
    assert_eq!(merged.stdout, workspace.read("report.json"));
    assert!(workspace.run_bare(&["help", "replay"]).exited(0).stdout.starts_with("Run one launch alone"));
    workspace.run_bare(&["--strict", "--", "report", "report.json"]).exited(127);
    std::os::unix::fs::symlink("/bin/echo", workspace.0.join("report")).unwrap();
    let path = format!("{}:/usr/bin:/bin", workspace.0.display());
    assert_eq!(workspace.run_with("PATH", path, &["report", "mine"]).stdout, "mine\n");
}

#[test]
fn a_forgotten_output_name_overwrites_no_file() {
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
        workspace.run_bare(words).failed_with("would be overwritten");
        assert_eq!(workspace.read(name), contents);
    }
}

#[test]
fn device_limits_reach_the_driver() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let mut command = workspace.clsan(&["--max-work-group-size", "256", "./app", "describe"]);
    command.env("CLSAN_MAX_WORK_GROUP_SIZE", "64").env("CLSAN_LOCAL_MEMORY", "48K");
    assert_eq!(support::run(&mut command).exited(0).stdout, "1 clsan 256 49152\n");
}

#[test]
fn checks_choose_what_is_reported() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace
        .run(&["--checks", "memory", "./app", "warn", "overrun"])
        .stderr_has("`--checks memory`")
        .found(&[("out-of-bounds", 2)]);
}

#[test]
fn doctor_passes_here_and_names_the_install_command_for_a_missing_tool() {
    let workspace = Workspace::new();
    workspace.run_bare(&["doctor"]).exited(0).stdout_has("Ready");
    for variable in ["CLSAN_CLANG", "CLSAN_LLVM"] {
        let install = clsan_toolchain::install_command();
        workspace.shell(&format!("{variable}=999 clsan doctor")).exited(125).stdout_has("MISSING").stdout_has(install);
        workspace.run_with(variable, "999", &["true"]).failed_with(install);
    }
}

#[test]
fn halting_stops_the_program_at_its_first_error() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome =
        workspace.run(&["--halt-on-error", "sh", "-c", "./app warn overrun describe; exec sleep 600"]).exited(1);
    assert_eq!((outcome.stdout.as_str(), outcome.kinds().len()), ("", 2));
    outcome.stderr_has("stopped at its first error");
    workspace.write("known.toml", "[[suppress]]\nkernel = 'k'");
    workspace.run(&["--halt-on-error", "--suppressions", "known.toml", "./app", "overrun", "fail"]).exited(7);
}

#[test]
fn kernels_choose_what_is_checked() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.run(&["--kernels", "a, k*", "./app", "overrun"]).exited(1);
    for list in ["other", "!k"] {
        let outcome = workspace.run(&["--kernels", list, "./app", "overrun", "warn"]).exited(0);
        outcome.stderr_has("0 kernel launches checked, and 1 left out").stderr_has("1 warning");
    }
}

#[test]
fn explain_lists_the_kinds_and_helps_with_a_wrong_name() {
    let workspace = Workspace::new();
    let list = workspace.run_bare(&["explain"]).exited(0).stdout;
    assert_eq!(list.lines().filter(|line| line.ends_with('.')).count(), clsan_diagnostic::Kind::ALL.len());
    let page = workspace.run_bare(&["explain", "error[Data_Race]"]).stdout;
    assert!(page.starts_with("error[data-race]\n\nTwo work-items"));
    workspace.run_bare(&["explain", "uninitialised"]).failed_with("did you mean `uninitialized`?");
    workspace.run(&["explain"]).exited(127).stderr_has("write `clsan explain` before the options");
}
