//! Starts the program.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use super::signals::Signals;
use crate::error::Error;

pub fn start(mut command: Command, signals: &Signals) -> Result<Child, Error> {
    let original = signals.original();
    let prepare = move || {
        original.restore();
        // SAFETY: takes no pointers. Whoever kills clsan outright means to kill the program.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls, which is all that is allowed between fork and exec.
    unsafe { command.pre_exec(prepare) };
    command.spawn().map_err(|error| explain(command.get_program().into(), error))
}

fn explain(program: PathBuf, error: io::Error) -> Error {
    if error.kind() != io::ErrorKind::NotFound {
        return Error::Start(program, error);
    }
    let hint = if crate::cli::command().find_subcommand(&program).is_some() {
        format!("; for clsan's own command, write `clsan {}` before the options", program.display())
    } else if !program.is_file() {
        String::new()
    } else if program.components().count() == 1 {
        format!("; write ./{} for the one in this folder", program.display())
    } else {
        "; the file exists, so its interpreter is what is missing (a #! line that ends in CRLF does this)".into()
    };
    Error::NotFound(program, hint)
}
