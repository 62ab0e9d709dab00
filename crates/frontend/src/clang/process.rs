//! Runs clang from inside the checked program, and learns for certain how it ended.
//!
//! A program that ignores SIGCHLD, or reaps all its children, takes a child's exit status away. So a shell waits for
//! clang, and prints the status after clang's output. Output without that last line was cut short.

use std::fs::File;
use std::io::{
    Read, Seek, Write, {self},
};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::Signal;

use crate::BuildStage;

const SCRIPT: &str = r#""$@"; printf '\nexit status %d.' $?"#;
/// What clang's driver says when its compiler has crashed, after which it may exit with 1 as for any error.
const CRASH_MESSAGES: [&str; 3] = ["PLEASE submit a bug report", "fatal error: error in backend", "LLVM ERROR: "];

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("cannot start clang: {0}")]
    Resource(#[from] io::Error),
    #[error("cannot run clang: {0}")]
    NotRunnable(String),
    #[error("clang {0} while it compiled this program")]
    Crashed(String),
}

impl Failure {
    pub fn stage(&self) -> BuildStage {
        match self {
            Self::Resource(_) => BuildStage::Resource,
            Self::NotRunnable(_) => BuildStage::Toolchain,
            Self::Crashed(_) => BuildStage::Internal,
        }
    }
}

/// Gives the whole IR, or none after an error in the source, and the log.
pub fn run(clang: &Command, source: &[u8]) -> Result<(String, String), Failure> {
    // Files in memory raise no SIGPIPE in the program, and need no temporary directory.
    let in_memory = || memfd_create("clsan-clang", MFdFlags::MFD_CLOEXEC).map(File::from).map_err(io::Error::from);
    let mut input = in_memory()?;
    let mut log = in_memory()?;
    clsan_os::files::output::check_size_limit(source.len())?;
    input.write_all(source)?;
    input.rewind()?;

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "sh"]).arg(clang.get_program()).args(clang.get_args()).env_remove("LD_PRELOAD");
    // In a group of its own, clang is spared a Ctrl-C that the program means to survive.
    let mut child = shell.process_group(0).stdin(input).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn()?;
    let mut output = Vec::new();
    let read = child.stdout.take().map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut output));
    // It fails when the program has reaped the shell.
    let _ = child.wait();
    read?;
    let mut messages = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut messages)?;
    classify(&String::from_utf8_lossy(&output), String::from_utf8_lossy(&messages).into_owned())
}

fn classify(output: &str, log: String) -> Result<(String, String), Failure> {
    let ending = output.strip_suffix('.').and_then(|output| output.rsplit_once("\nexit status "));
    let Some((llvm, Ok(status))) = ending.map(|(llvm, status)| (llvm, status.parse::<i32>())) else {
        return Err(Failure::Crashed("was killed".into()));
    };
    let has_crashed = log.lines().any(|line| CRASH_MESSAGES.iter().any(|message| line.starts_with(message)));
    match status {
        0 if !llvm.is_empty() => Ok((llvm.into(), log)),
        1 if !has_crashed && log.contains("error: ") => Ok((String::new(), log)),
        126 | 127 => Err(Failure::NotRunnable(log.trim().into())),
        _ => Err(Failure::Crashed(match Signal::try_from(status - 128) {
            Ok(signal) => format!("died of {signal}"),
            Err(_) => format!("failed with exit status {status}"),
        })),
    }
}

#[test]
fn only_a_normal_end_gives_output() {
    let outcome = |script: &str| {
        let result = run(Command::new("sh").args(["-c", script]), b"IR");
        result.map(|(llvm, _)| llvm).map_err(|failure| failure.stage())
    };
    assert_eq!(outcome("cat"), Ok("IR".into()));
    assert_eq!(outcome("cat; echo 'a.cl:1:1: error: no' >&2; exit 1"), Ok(String::new()));
    assert_eq!(outcome("exit 127"), Err(BuildStage::Toolchain));
    for script in [
        "cat; echo 'a.cl:1:1: error: no' >&2; kill -KILL $$",
        "cat; kill -KILL $PPID",
        "echo 'fatal error: error in backend: no' >&2; exit 1",
        "exit 1",
        "true",
    ] {
        assert_eq!(outcome(script), Err(BuildStage::Internal), "{script}");
    }
}
