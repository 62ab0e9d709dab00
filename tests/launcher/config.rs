//! `clsan.toml`, environment variables, and Oclgrind's flags.

use crate::{Workspace, support};

#[test]
fn flags_override_variables_which_override_the_file() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.write("clsan.toml", "\u{feff} max_work_group_size =\u{a0}128 \r\n\u{feff}local-memory = ' 16K'\r\n");
    let describe = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = workspace.clsan(&[flags, &["./app", "describe"]].concat());
        support::run(command.envs(variables.iter().copied())).exited(0).stdout
    };
    assert_eq!(describe(&[], &[]), "1 clsan 128 16384\n");
    assert_eq!(describe(&[], &[("OCLGRIND_MAX_WGSIZE", "32")]), "1 clsan 32 16384\n");
    let both = [("OCLGRIND_MAX_WGSIZE", "32"), ("CLSAN_MAX_WORK_GROUP_SIZE", "64")];
    assert_eq!(describe(&[], &both), "1 clsan 64 16384\n");
    assert_eq!(describe(&["--max-wgsize", "16"], &[("CLSAN_MAX_WORK_GROUP_SIZE", "64")]), "1 clsan 16 16384\n");
    assert_eq!(describe(&["--config", "/dev/null"], &[]), "1 clsan 1024 65536\n");
}

#[test]
fn the_file_is_found_above_and_its_paths_start_there() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let config = "strict = true\nchecks = ['memory', 'host']\nsuppressions = ['ci/known.toml']\nlog = 'é.log'\n";
    workspace.write("clsan.toml", config);
    workspace.write("ci/known.toml", "[[suppress]]\nkernel = 'k'\n");
    let run = |flags: &[&str]| {
        support::run(support::clsan(&workspace.0.join("ci")).args(flags).args(["../app", "warn", "overrun"]))
    };
    assert_eq!(run(&[]).exited(1).stderr, "");
    let log = workspace.read("é.log");
    assert!(log.contains("1 error, 1 suppressed") && log.contains("--checks memory,host"));
    run(&["--strict=0"]).exited(0);
}

#[test]
fn a_wrong_file_gets_its_line_and_the_cause() {
    let workspace = Workspace::new();
    for (text, cause) in [
        ("strict = true\nthreds = 2", "clsan.toml:2: `threds` is not an option; did you mean `threads`?"),
        ("[clsan]\nstrict = true", "clsan.toml:1: `clsan` is not an option; the file has no sections"),
        ("log = ''", "it is empty"),
        ("\n\nthreads = 0", "'0' for `threads` at clsan.toml:3: expected a whole number from 1"),
        ("strict = [true]", "clsan.toml:1: `strict` cannot take this array"),
        ("strict = true\r\nstrict = false", "clsan.toml:2: duplicate key"),
        ("color = 'red'", "expected auto, always or never"),
    ] {
        workspace.write("clsan.toml", text);
        workspace.run(&["true"]).failed_with(cause);
    }
}

#[test]
fn a_misspelt_variable_is_pointed_out() {
    let mut command = Workspace::new().clsan(&["true"]);
    command.env("CLSAN_SUPRESSIONS", "known.toml").env("CLSAN_CACHE", "off").env("CLSAN_STRICT", "1");
    let outcome = support::run(&mut command).exited(0);
    assert_eq!(outcome.stderr.matches("no effect").count(), 1);
    outcome.stderr_has("CLSAN_SUPRESSIONS has no effect; did you mean CLSAN_SUPPRESSIONS?");
}

#[test]
fn oclgrinds_flags_work_or_say_what_to_use() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let flags = ["--check-api", "--data-races", "--uninitialized", "--num-threads", "1", "--local-mem-size", "32768"];
    assert_eq!(workspace.run(&[&flags[..], &["./app", "describe"]].concat()).exited(0).stdout, "1 clsan 1024 32768\n");
    let capped = workspace.run(&["--max-errors", "1", "./app", "warn", "overrun"]).exited(1);
    assert_eq!(capped.kinds().len(), 2);
    capped.stderr_has("left 1 finding unprinted").stderr_lacks("error[out-of-bounds]");
    workspace.run(&["--build-options", "-Dget_global_id(n)=0", "./app", "overrun"]).exited(0);
    workspace.run(&["-q", "./app"]).failed_with("--quick is Oclgrind's: clsan runs every work-group");
    let outcome = workspace.run_with("OCLGRIND_INTERACTIVE", "1", &["true"]);
    outcome.exited(0).stderr_has("OCLGRIND_INTERACTIVE has no effect");
}
