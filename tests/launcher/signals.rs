//! Signals that are sent to clsan or to the program.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

use crate::{Workspace, support};

/// Starts a shell script under clsan, sends clsan a signal once the script has printed a line, and waits for both.
fn signalled(script: &str, signal: Signal) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clsan"));
    command.envs(support::clsan(&Workspace::new().0).get_envs().map(|(name, value)| (name, value.unwrap())));
    command.args(["sh", "-c", script]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut clsan: Child = command.spawn().unwrap();
    let mut stdout = BufReader::new(clsan.stdout.take().unwrap());
    let mut rest = String::new();
    stdout.read_line(&mut String::new()).unwrap();
    signal::kill(Pid::from_raw(clsan.id() as i32), signal).unwrap();
    stdout.read_to_string(&mut rest).unwrap();
    (clsan.wait().unwrap().code(), rest)
}

#[test]
fn a_signal_to_clsan_ends_the_program() {
    assert_eq!(signalled("echo ready; exec sleep 60", Signal::SIGTERM), (Some(143), String::new()));
}

#[test]
fn the_program_may_handle_a_signal() {
    let script = "trap 'echo handled; exit 3' USR1; echo ready; for i in $(seq 600); do sleep 0.1; done";
    assert_eq!(signalled(script, Signal::SIGUSR1), (Some(3), "handled\n".into()));
}

#[test]
fn the_program_does_not_outlive_a_killed_clsan() {
    let script = "echo ready; for i in $(seq 600); do sleep 0.1; done; echo survived";
    assert_eq!(signalled(script, Signal::SIGKILL), (None, String::new()));
}

#[test]
fn the_program_starts_with_no_signal_blocked() {
    let outcome = Workspace::new().run(&["grep", "SigBlk", "/proc/self/status"]);
    assert_eq!(outcome.stdout, "SigBlk:\t0000000000000000\n");
}

#[test]
fn a_crash_that_the_driver_never_saw_is_still_a_finding() {
    let workspace = Workspace::new();
    workspace.run(&["sh", "-c", "kill -SEGV $$"]).exited(1).stderr_has("died of SIGSEGV").found(&[("host-crash", 1)]);
    workspace.run(&["--error-exitcode", "0", "sh", "-c", "kill -SEGV $$"]).exited(139);
}
