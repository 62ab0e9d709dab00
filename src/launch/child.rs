//! Starts the program.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clsan_ipc::pattern::misspelt;
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::signals;
use crate::error::Error;

pub fn start(mut command: Command) -> Result<Pid, Error> {
    let prepare = || {
        signals::restore_inherited();
        // Whoever kills clsan outright means to kill the program.
        let _ = prctl::set_pdeathsig(Signal::SIGKILL);
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls, which is all that is allowed between fork and exec.
    unsafe { command.pre_exec(prepare) };
    let child = command.spawn().map_err(|error| explain(command.get_program().into(), error))?;
    Ok(Pid::from_raw(child.id() as i32))
}

fn explain(program: PathBuf, error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::NotFound {
        let hint = why_not_found(&program).map(|hint| format!("; {hint}"));
        return Error::NotFound(program, hint.unwrap_or_default());
    }
    match how_to_run(&program) {
        Some(hint) => Error::Start(program, io::Error::other(format!("{error}; {hint}"))),
        None => Error::Start(program, error),
    }
}

fn why_not_found(program: &Path) -> Option<String> {
    let name = program.to_string_lossy();
    let grammar = crate::cli::command();
    if grammar.find_subcommand(program).is_some() {
        Some(format!("for clsan's own command, write `clsan {name}` before the options"))
    } else if !program.is_file() {
        let commands = grammar.get_subcommands().map(|command| command.get_name());
        misspelt(&name, commands).map(|command| format!("did you mean `clsan {command}`?"))
    } else if program.components().count() == 1 {
        how_to_run(program).or_else(|| Some(format!("write ./{name} for the one in this directory")))
    } else {
        Some("the file exists, so its interpreter is what is missing (a #! line that ends in CRLF does this)".into())
    }
}

/// For a file that is no program.
fn how_to_run(file: &Path) -> Option<String> {
    let command = match file.extension()?.to_str()? {
        "sim" | "capture" => "replay",
        "json" => "report",
        "py" => "python3",
        "c" | "cc" | "cpp" | "cxx" | "cl" => "lint",
        _ => return None,
    };
    Some(format!("did you mean `clsan {command} {}`?", file.display()))
}
