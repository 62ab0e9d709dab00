//! What the user asked for: the command line, over the variables, over `clsan.toml`.

mod command;
mod config;
mod man;
mod oclgrind;
mod table;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgMatches;
use clsan_report::Settings;
use clsan_report::settings::variable;

use crate::error::{Error, FAILED};
use crate::input::{self, TextFile};
use crate::output::Form;
use crate::render::Colour;
use crate::suppress::Suppressions;
pub use command::command;
pub use man::manual_page;
use values::Values;

pub enum Request {
    Run { options: Options, command: Vec<OsString> },
    Lint { options: Options, files: Vec<PathBuf>, flags: Vec<String> },
    Report { options: Options, files: Vec<PathBuf> },
    Replay { options: Options, file: PathBuf },
    ReplayInDriver(PathBuf),
    Explain(Option<String>),
    Doctor,
    Completions(clap_complete::Shell),
    Man,
}

pub struct Options {
    pub settings: Settings,
    /// The settings, as the variables that carry them to the driver.
    pub variables: Vec<(String, String)>,
    /// The names may hold `%p` and its like.
    pub reports: Vec<(Form, PathBuf)>,
    pub log: Option<PathBuf>,
    pub suppressions: Suppressions,
    pub max_findings: usize,
    pub error_status: u8,
    pub colour: Colour,
    pub notices: Vec<String>,
}

pub fn parse() -> Result<Request, Error> {
    if let [_, flag, file] = &std::env::args_os().collect::<Vec<_>>()[..]
        && flag == crate::replay::INNER_FLAG
    {
        return Ok(Request::ReplayInDriver(file.into()));
    }
    let matches = command().try_get_matches().unwrap_or_else(|error| {
        // A closed pipe leaves nobody to tell.
        let _ = error.print();
        std::process::exit(if error.use_stderr() { FAILED.into() } else { 0 })
    });
    Ok(match matches.subcommand() {
        None => Request::Run { options: options(&matches)?, command: all(&matches, "PROGRAM") },
        Some(("lint", given)) => {
            Request::Lint { options: options(given)?, files: all(given, "FILE"), flags: all(given, "FLAGS") }
        }
        Some(("report", given)) => Request::Report { options: options(given)?, files: all(given, "FILE") },
        Some(("replay", given)) => Request::Replay { options: options(given)?, file: all(given, "FILE").remove(0) },
        Some(("explain", given)) => Request::Explain(all(given, "KIND").pop()),
        Some(("completions", given)) => Request::Completions(all(given, "SHELL").remove(0)),
        Some(("man", _)) => Request::Man,
        Some(_) => Request::Doctor,
    })
}

/// The values of an argument, which a command need not have.
fn all<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> Vec<T> {
    matches.try_get_many(name).ok().flatten().into_iter().flatten().cloned().collect()
}

/// Returns the values, and notices about them.
fn gather(matches: &ArgMatches) -> Result<(Values, Vec<String>), Error> {
    let set_variable = |name: &str| std::env::var_os(variable(name)).filter(|value| !value.is_empty());
    let mut values = Values::default();
    let named = all::<OsString>(matches, "config").pop().or_else(|| set_variable("config"));
    if let Some(path) = named.map(PathBuf::from).or_else(config::find) {
        config::read(&TextFile::read(&path, input::SETTINGS_LIMIT)?, &mut values)?;
    }
    let notices = oclgrind::read_variables(&mut values);
    for (name, value) in table::all().filter_map(|(name, ..)| Some((name, set_variable(name)?))) {
        let parts =
            if name == "suppressions" { std::env::split_paths(&value).map(Into::into).collect() } else { vec![value] };
        parts.into_iter().filter(|part| !part.is_empty()).for_each(|part| values.set(name, part, variable(name)));
    }
    oclgrind::read_flags(matches, &mut values)?;
    for (name, ..) in table::all() {
        all(matches, name).into_iter().for_each(|value| values.set(name, value, format!("--{name}")));
    }
    Ok((values, notices))
}

fn options(matches: &ArgMatches) -> Result<Options, Error> {
    let (values, notices) = gather(matches)?;
    let is_empty = |name: &str| name != "build-options" && values.text(name).is_some_and(|text| text.trim().is_empty());
    if let Some((name, ..)) = table::all().find(|(name, ..)| is_empty(name)) {
        return Err(values.blame(name, "it is empty".into()));
    }
    let colour = |text: &str| match text {
        "auto" => Some(Colour::Auto),
        "always" => Some(Colour::Always),
        "never" => Some(Colour::Never),
        _ => None,
    };
    let forms = [
        ("json", Form::Json),
        ("sarif", Form::Sarif),
        ("html", Form::Html),
        ("generate-suppressions", Form::Suppressions),
    ];
    Ok(Options {
        settings: Settings::read(|name| values.text(name)).map_err(|bad| values.blame(bad.option, bad.reason))?,
        variables: table::settings().filter_map(|(name, ..)| Some((variable(name), values.text(name)?))).collect(),
        reports: forms.into_iter().filter_map(|(name, form)| Some((form, values.path(name)?))).collect(),
        log: values.path("log"),
        suppressions: Suppressions::read(&values.paths("suppressions"))?,
        max_findings: values.parse("max-findings", "a whole number", |text| text.parse().ok())?.unwrap_or(usize::MAX),
        error_status: values.parse("error-exitcode", "a number from 0 to 255", |text| text.parse().ok())?.unwrap_or(1),
        colour: values.parse("color", "auto, always or never", colour)?.unwrap_or(Colour::Auto),
        notices,
    })
}
