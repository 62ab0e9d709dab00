//! No finding is lost between a process and the launcher, and no process runs unchecked without a notice.

use crate::{Workspace, support};

fn assert_overrun(workspace: &Workspace, words: &[&str]) {
    workspace.run(words).exited(1).found(&[("out-of-bounds", 1)]);
}

#[test]
fn a_process_that_cuts_itself_off_still_reports() {
    let workspace = Workspace::with_app("cut_off.c", &[]);
    for step in ["descriptors", "environment", "directory", "jail"] {
        assert_overrun(&workspace, &["./app", step]);
    }
}

#[test]
fn a_process_that_starts_without_the_directory_still_reports() {
    let workspace = Workspace::with_app("cut_off.c", &[]);
    assert_overrun(&workspace, &["sh", "-c", "rm -r \"$CLSAN_CHANNEL\"; ./app; true"]);
    assert_overrun(&workspace, &["sh", "-c", "env -u CLSAN_CHANNEL ./app; true"]);
}

#[test]
fn a_process_that_outlives_the_program_still_reports() {
    let workspace = Workspace::with_app("cut_off.c", &[]);
    assert_overrun(&workspace, &["sh", "-c", "(while kill -0 $$ 2>/dev/null; do :; done; ./app) &"]);
}

#[test]
fn a_daemon_is_named_and_left_running() {
    let workspace = Workspace::new();
    let outcome = workspace.run(&["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"]);
    let daemon = nix::unistd::Pid::from_raw(outcome.stdout.trim().parse().unwrap());
    nix::sys::signal::kill(daemon, nix::sys::signal::SIGKILL).unwrap();
    outcome.exited(0).stderr_has("`sleep` was still running");
}

#[test]
fn a_process_on_another_driver_is_named() {
    let workspace = Workspace::with_app("steps.c", &[]);
    for escape in [&["env", "OCL_ICD_VENDORS=pocl.icd"][..], &["env", "-i", "PATH=/usr/bin"]] {
        let cache = format!("POCL_CACHE_DIR={}", workspace.0.join(escape[1].replace('=', "-")).display());
        let outcome = workspace.run(&[escape, &[&cache, "./app", "fill"]].concat());
        outcome.exited(0).stderr_has("`app` loaded another OpenCL driver (libpocl");
    }
    for words in [&["./app", "fill"][..], &["--device", "portable", "./app", "fill"]] {
        workspace.run(words).exited(0).stderr_lacks("another OpenCL driver");
    }
}

#[test]
fn the_program_inherits_ignored_and_blocked_signals() {
    let workspace = Workspace::new();
    let show = ["grep", "-E", "Sig(Ign|Blk)", "/proc/self/status"];
    for flags in [&[][..], &["--ignore-signal=PIPE,CHLD,HUP,XFSZ", "--block-signal=USR1,TERM"]] {
        let run = |launcher: &[&str]| {
            let mut command = std::process::Command::new("env");
            command.args(flags).args(launcher).args(show).current_dir(&workspace.0);
            let masks = support::run(command.env("XDG_CACHE_HOME", support::cache())).exited(0).stdout;
            // glibc keeps signals 32 and 33 to itself.
            masks.lines().map(|line| u64::from_str_radix(&line[8..], 16).unwrap() & !(3 << 31)).collect::<Vec<_>>()
        };
        assert_eq!(run(&[env!("CARGO_BIN_EXE_clsan")]), run(&[]));
    }
}
