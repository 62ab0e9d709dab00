//! The `clsan` command: it starts a program with the driver in place, and turns what the driver finds into a report.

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
mod symbolize;

use std::process::ExitCode;

use cli::Request;
use clsan_diagnostic::internal::catch_internal;
use error::Error;

fn main() -> ExitCode {
    launch::survive_file_size_limit();
    let result = catch_internal(|| cli::parse().and_then(serve)).unwrap_or_else(|bug| Err(bug.into()));
    ExitCode::from(result.unwrap_or_else(|error| {
        output::Printer::new(output::Colour::Auto, None).failure(&error);
        error.exit_status()
    }))
}

/// Returns the exit status.
fn serve(request: Request) -> Result<u8, Error> {
    match request {
        Request::Run { options, command } => launch::run(&options, &command),
        Request::Lint { options, files, flags } => lint::lint(&options, &files, &flags),
        Request::Report { options, files } => merge::merge(&options, &files),
        Request::Replay { options, file, under_gdb } => launch::replay::replay(options, &file, under_gdb),
        Request::ReplayInDriver(file) => launch::replay::in_driver(&file),
        Request::Doctor => Ok(doctor::examine()),
        Request::Explain(kind) => answer(output::explain::explain(kind.as_deref())?),
        Request::Completions(shell) => answer(cli::completions(shell)),
        Request::Man => answer(cli::manual_page()?),
    }
}

fn answer(text: impl AsRef<[u8]>) -> Result<u8, Error> {
    output::print_stdout(text);
    Ok(0)
}
