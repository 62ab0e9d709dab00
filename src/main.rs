//! The `clsan` command, or launcher: it runs a program with the driver preloaded, and turns the driver's diagnostics
//! into a report.
//!
//! The modules form layers, and each imports only those listed before it:
//!
//! - `error` and `input`: the launcher's errors, and TOML and JSON files
//! - `symbolize`: host addresses to source lines, variables and types
//! - `programs`: the texts of programs, and the files that they came from
//! - `policy`: which findings are shown
//! - `output`: the report, on a terminal and in files
//! - `layout`: compares structs between host and kernel
//! - `cli`: the command line and the options
//! - `collect`: the messages of all processes, as one report
//! - `launch`: starts and supervises the program
//! - `lint`, `merge` and `doctor`: the other commands

#![deny(unsafe_code)]
#![cfg_attr(not(driver), allow(dead_code, unused_imports, reason = "much of the launcher serves only runs"))]

mod cli;
mod collect;
mod doctor;
mod error;
mod input;
#[cfg_attr(not(driver), path = "launch/no_driver.rs")]
mod launch;
mod layout;
mod lint;
mod merge;
mod output;
mod policy;
mod programs;
#[cfg(test)]
mod samples;
#[allow(unsafe_code, reason = "it maps object files into memory")]
mod symbolize;

use cli::{Options, all};
use clsan_diagnostic::internal::catch_internal;
use error::Error;

fn main() {
    clsan_os::signal::survive_file_size_limit();
    let result = catch_internal(execute).unwrap_or_else(|bug| Err(bug.into()));
    clsan_os::process::exit(result.unwrap_or_else(|error| {
        output::Printer::new(anstream::ColorChoice::Auto, None).failure(&error);
        error.exit_status()
    }))
}

/// Returns the exit status.
fn execute() -> Result<i32, Error> {
    let words: Vec<_> = std::env::args_os().collect();
    if let [_, flag, file] = &words[..]
        && flag == cli::REPLAY_IN_DRIVER_FLAG
    {
        return launch::replay::in_driver(file.as_ref());
    }
    let matches = cli::parse(&words);
    let Some((command, given)) = matches.subcommand() else {
        return launch::run(&Options::read(&matches)?, &all(&matches, "PROGRAM"));
    };
    let files = cli::files(given);
    let text = match command {
        "lint" => return lint::lint(&Options::read(given)?, &files, &all(given, "FLAGS")),
        "report" => return merge::merge(&Options::read(given)?, &files),
        "replay" => return launch::replay::replay(Options::read(given)?, &files[0], given.get_flag("gdb")),
        "doctor" => return Ok(doctor::examine()),
        "explain" => output::explain::explain(given.get_one("KIND").map(String::as_str))?.into(),
        "completions" => cli::completions(all(given, "SHELL")[0]),
        "man" => cli::manual_page()?,
        _ => unreachable!("`{command}` is defined but not dispatched"),
    };
    output::print_stdout(text);
    Ok(0)
}
