//! Runs clang, and tells an error in the source from a failure of clang itself.

use std::io;
use std::process::Command;

use clsan_os::subprocess::{self, Ending, Output};

use crate::BuildStage;

/// What clang's driver says when its compiler has crashed, after which it may exit with 1 as for any error.
const CRASH_MESSAGES: [&str; 3] = ["PLEASE submit a bug report", "fatal error: error in backend", "LLVM ERROR: "];

#[derive(Debug, thiserror::Error)]
pub enum ClangError {
    #[error("cannot start clang: {0}")]
    Resource(#[from] io::Error),
    #[error("cannot run clang: {0}")]
    NotRunnable(String),
    #[error("clang {0} while it compiled this program")]
    Crashed(String),
}

impl ClangError {
    pub fn stage(&self) -> BuildStage {
        match self {
            Self::Resource(_) => BuildStage::Resource,
            Self::NotRunnable(_) => BuildStage::Toolchain,
            Self::Crashed(_) => BuildStage::Internal,
        }
    }
}

/// Gives the whole IR, or none after an error in the source, and the log.
pub fn run(clang: &Command, source: &[u8]) -> Result<(String, String), ClangError> {
    classify(subprocess::run(clang, source)?)
}

fn classify(Output { ending, stdout: llvm, stderr: log }: Output) -> Result<(String, String), ClangError> {
    let has_crashed = log.lines().any(|line| CRASH_MESSAGES.iter().any(|message| line.starts_with(message)));
    match ending {
        Ending::Exited(0) if !llvm.is_empty() => Ok((llvm, log)),
        Ending::Exited(1) if !has_crashed && log.contains("error: ") => Ok((String::new(), log)),
        Ending::Exited(status) => Err(ClangError::Crashed(format!("failed with exit status {status}"))),
        Ending::Signalled(signal) => Err(ClangError::Crashed(format!("died of {signal}"))),
        Ending::Killed => Err(ClangError::Crashed("was killed".into())),
        Ending::NotRunnable => Err(ClangError::NotRunnable(log.trim().into())),
    }
}

#[test]
fn only_a_normal_end_gives_output() {
    let outcome = |ending, llvm: &str, log: &str| {
        let result = classify(Output { ending, stdout: llvm.into(), stderr: log.into() });
        result.map(|(llvm, _)| llvm).map_err(|error| error.stage())
    };
    let error = "a.cl:1:1: error: no";
    assert_eq!(outcome(Ending::Exited(0), "IR", ""), Ok("IR".into()));
    assert_eq!(outcome(Ending::Exited(1), "IR", error), Ok(String::new()));
    assert_eq!(outcome(Ending::NotRunnable, "", ""), Err(BuildStage::Toolchain));
    assert_eq!(outcome(Ending::Signalled("a signal"), "IR", error), Err(BuildStage::Internal));
    assert_eq!(outcome(Ending::Killed, "IR", ""), Err(BuildStage::Internal));
    assert_eq!(outcome(Ending::Exited(1), "", "fatal error: error in backend: no"), Err(BuildStage::Internal));
    assert_eq!(outcome(Ending::Exited(1), "", ""), Err(BuildStage::Internal));
    assert_eq!(outcome(Ending::Exited(0), "", ""), Err(BuildStage::Internal));
}
