//! The `clsan` command, or launcher: it runs a program with the driver preloaded, and turns the driver's diagnostics
//! into a report.
//!
//! The modules form layers, and each imports only those listed before it:
//!
//! - `error` and `input`: the launcher's errors, and TOML and JSON files
//! - `symbolize`: host addresses to source lines, variables and types
//! - `policy`: which findings are shown
//! - `output`: the report, on a terminal and in files
//! - `layout`: compares structs between host and kernel
//! - `cli`: the command line and the options
//! - `collect`: the messages of all processes, as one report
//! - `launch`: starts and supervises the program
//! - `lint`, `merge` and `doctor`: the other commands

#![deny(unsafe_code)]

mod cli;
mod collect;
mod doctor;
mod error;
mod input;
mod launch;
mod layout;
mod lint;
mod merge;
mod output;
mod policy;
#[cfg(test)]
mod samples;
#[allow(unsafe_code, reason = "it maps object files into memory")]
mod symbolize;

use std::process::ExitCode;

use cli::Invocation;
use clsan_diagnostic::internal::catch_internal;
use error::Error;

fn main() -> ExitCode {
    clsan_os::signal::survive_file_size_limit();
    let result = catch_internal(|| cli::parse().and_then(execute)).unwrap_or_else(|bug| Err(bug.into()));
    ExitCode::from(result.unwrap_or_else(|error| {
        output::Printer::new(anstream::ColorChoice::Auto, None).failure(&error);
        error.exit_status()
    }))
}

/// Returns the exit status.
fn execute(invocation: Invocation) -> Result<u8, Error> {
    let text = match invocation {
        Invocation::Run { options, command } => return launch::run(&options, &command),
        Invocation::Lint { options, files, flags } => return lint::lint(&options, &files, &flags),
        Invocation::Report { options, files } => return merge::merge(&options, &files),
        Invocation::Replay { options, file, under_gdb } => return launch::replay::replay(options, &file, under_gdb),
        Invocation::ReplayInDriver(file) => return launch::replay::in_driver(&file),
        Invocation::Doctor => return Ok(doctor::examine()),
        Invocation::Explain(kind) => output::explain::explain(kind.as_deref())?.into(),
        Invocation::Completions(shell) => cli::completions(shell),
        Invocation::Man => cli::manual_page()?,
    };
    output::print_stdout(text);
    Ok(0)
}
