//! Parses the command line, the environment variables and `clsan.toml` into an [`Invocation`].

mod command;
mod completions;
mod config;
mod man;
mod oclgrind;
mod options;
mod table;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgMatches;
pub use command::command;
pub use completions::completions;
pub use man::manual_page;
pub use options::Options;

use crate::error::{Error, FAILURE_STATUS};

/// Starts the process in which `clsan replay` runs the launch. Clap does not know it, so completions do not offer it.
pub const REPLAY_IN_DRIVER_FLAG: &str = "--replay-in-driver";

pub enum Invocation {
    Run { options: Options, command: Vec<OsString> },
    Lint { options: Options, files: Vec<PathBuf>, flags: Vec<String> },
    Report { options: Options, files: Vec<PathBuf> },
    Replay { options: Options, file: PathBuf, under_gdb: bool },
    ReplayInDriver(PathBuf),
    Explain(Option<String>),
    Doctor,
    Completions(clap_complete::Shell),
    Man,
}

pub fn parse() -> Result<Invocation, Error> {
    let words: Vec<_> = std::env::args_os().collect();
    if let [_, flag, file] = &words[..]
        && flag == REPLAY_IN_DRIVER_FLAG
    {
        return Ok(Invocation::ReplayInDriver(file.into()));
    }
    let mut matches = match_or_exit(&words);
    if let Some(words) = with_command_first(&words, &all(&matches, "PROGRAM")) {
        matches = match_or_exit(&words);
    }
    let Some((name, given)) = matches.subcommand() else {
        return Ok(Invocation::Run { options: Options::read(&matches)?, command: all(&matches, "PROGRAM") });
    };
    let mut files = all(given, "FILE");
    Ok(match name {
        "lint" => Invocation::Lint { options: Options::read(given)?, files, flags: all(given, "FLAGS") },
        "report" => Invocation::Report { options: Options::read(given)?, files },
        "replay" => Invocation::Replay {
            options: Options::read(given)?,
            file: files.remove(0),
            under_gdb: given.get_flag("gdb"),
        },
        "explain" => Invocation::Explain(all(given, "KIND").pop()),
        "completions" => Invocation::Completions(all(given, "SHELL").remove(0)),
        "man" => Invocation::Man,
        _ => Invocation::Doctor,
    })
}

fn match_or_exit(words: &[OsString]) -> ArgMatches {
    command::with_oclgrind_flags().try_get_matches_from(words).unwrap_or_else(|error| {
        // A failure to print the error could not be printed either.
        let _ = error.print();
        std::process::exit(if error.use_stderr() { FAILURE_STATUS.into() } else { 0 })
    })
}

/// Rewrites `clsan --strict replay FILE` and `clsan help replay`, unless a program of that name could be meant.
fn with_command_first(words: &[OsString], program: &[OsString]) -> Option<Vec<OsString>> {
    let ([clsan, options @ ..], [name, arguments @ ..]) = words.split_at(words.len() - program.len()) else {
        return None;
    };
    let rewritten = match name.to_str()? {
        "lint" | "replay" | "report" => [&[clsan.clone(), name.clone()], options, arguments].concat(),
        "help" => {
            let topic = arguments.first().filter(|topic| command().find_subcommand(topic).is_some());
            [clsan].into_iter().chain(topic).cloned().chain(["--help".into()]).collect()
        }
        _ => return None,
    };
    let is_a_program = options.last().is_some_and(|word| word == "--") || which::which(name).is_ok();
    (!is_a_program).then_some(rewritten)
}

/// The values of an argument. Empty if the subcommand has no such argument.
fn all<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> Vec<T> {
    matches.try_get_many(name).ok().flatten().into_iter().flatten().cloned().collect()
}
