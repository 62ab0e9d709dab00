//! The `clsan` command: it starts a program with the driver in place, and turns what the driver finds into a report.

mod cli;
mod collect;
mod doctor;
mod driver;
mod error;
mod explain;
mod input;
mod layout;
mod lint;
mod merge;
mod output;
mod render;
mod replay;
mod run;
mod suppress;
mod vendor;

use std::process::ExitCode;

use cli::Request;
use error::Error;

fn main() -> ExitCode {
    ExitCode::from(cli::parse().and_then(serve).unwrap_or_else(|error| {
        render::Printer::new(render::Colour::Auto, None).failure(&error);
        error.exit_status()
    }))
}

/// Returns the exit status.
fn serve(request: Request) -> Result<u8, Error> {
    let mut text = Vec::new();
    match request {
        Request::Run { options, command } => return run::run(&options, &command),
        Request::Lint { options, files, flags } => return lint::lint(&options, &files, &flags),
        Request::Report { options, files } => return merge::merge(&options, &files),
        Request::Replay { options, file } => return replay::replay(options, &file),
        Request::ReplayInDriver(file) => return replay::in_driver(&file),
        Request::Doctor => return Ok(doctor::examine()),
        Request::Explain(kind) => text = explain::explain(kind.as_deref())?.into(),
        Request::Completions(shell) => clap_complete::generate(shell, &mut cli::command(), "clsan", &mut text),
        Request::Man => text = cli::manual_page()?,
    }
    output::answer(text);
    Ok(0)
}
