//! The `clsan` command: it starts a program with the driver in place, and turns what the driver finds into a report.

mod cli;
mod collect;
mod doctor;
mod driver;
mod error;
mod layout;
mod render;
mod run;

use std::process::ExitCode;

use cli::Request;

fn main() -> ExitCode {
    let status = cli::parse().and_then(|request| match request {
        Request::Run(options) => run::run(&options),
        Request::Doctor => Ok(doctor::examine()),
    });
    ExitCode::from(status.unwrap_or_else(|error| {
        render::Printer::new(render::Colour::Auto).failure(&error);
        error.exit_status()
    }))
}
