//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use clsan_report::Settings;
use clsan_report::settings::variable;

use crate::error::{Error, FAILED};
use crate::render::Colour;

pub enum Request {
    Run(Options),
    Doctor,
}

pub struct Options {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub settings: Settings,
    /// The settings given on the command line, as the variables that carry them to the driver.
    pub variables: Vec<(String, String)>,
    pub json: Option<PathBuf>,
    pub error_status: u8,
    pub colour: Colour,
}

/// An option that reaches the driver: its name, what its value is called (nothing for a switch), and its help.
type Setting = (&'static str, Option<&'static str>, &'static str);

const CHECKING: [Setting; 5] = [
    ("checks", Some("LIST"), "Groups to run: memory, races, uninit, arithmetic, host; or all (the default), or none"),
    ("strict", None, "Count warnings as errors, and report racing writes of one value"),
    ("portability", None, "Warn of what exceeds the least that mainstream GPUs offer"),
    ("kernel-timeout", Some("TIME"), "Stop a launch that runs longer than this, and show where it was (30, 500ms, 2m)"),
    ("threads", Some("N"), "Threads that run kernels [default: one per core]"),
];

const DEVICE: [Setting; 7] = [
    ("max-work-group-size", Some("N"), "Work-items in a group, up to 4096 [default: 1024]"),
    ("local-memory", Some("SIZE"), "Local memory of a group [default: 64K]"),
    ("constant-memory", Some("SIZE"), "Largest constant buffer [default: 64K]"),
    ("global-memory", Some("SIZE"), "Global memory [default: 8G]"),
    ("max-allocation", Some("SIZE"), "Largest buffer or image [default: 2G]"),
    ("compute-units", Some("N"), "Compute units reported [default: 8]"),
    ("sub-buffer-alignment", Some("SIZE"), "Alignment of a sub-buffer's origin [default: 128]"),
];

fn command() -> Command {
    let setting = |(name, value, help): Setting| match value {
        Some(value) => Arg::new(name).long(name).help(help).value_name(value).allow_negative_numbers(true),
        None => Arg::new(name).long(name).help(help).action(ArgAction::Set).num_args(0).default_missing_value("1"),
    };
    let option = |name, value, help| setting((name, Some(value), help));
    Command::new("clsan")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Runs an OpenCL program, and every process it starts, and reports its mistakes")
        .override_usage("clsan [OPTIONS] [--] PROGRAM [ARGS]...\n       clsan doctor")
        .subcommand(Command::new("doctor").about("Show what is installed, what is missing, and how to install it"))
        .disable_help_subcommand(true)
        .args_conflicts_with_subcommands(true)
        .subcommand_negates_reqs(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .arg(
            Arg::new("PROGRAM")
                .help("The program to check, and its arguments")
                .required(true)
                .action(ArgAction::Append)
                .trailing_var_arg(true)
                .value_parser(value_parser!(OsString)),
        )
        .next_help_heading("Checking")
        .args(CHECKING.map(setting))
        .next_help_heading("Reporting")
        .arg(option("json", "FILE", "Also write the report as JSON").value_parser(value_parser!(PathBuf)))
        .arg(
            option("error-exitcode", "N", "Exit status after an error finding; 0 keeps the program's own")
                .value_parser(value_parser!(u8))
                .default_value("1"),
        )
        .arg(option("color", "WHEN", "Colour the report").value_parser(["auto", "always", "never"]))
        .next_help_heading("Device limits")
        .args(DEVICE.map(setting))
}

pub fn parse() -> Result<Request, Error> {
    let matches = command().try_get_matches().unwrap_or_else(|error| {
        // A closed pipe leaves nobody to tell.
        let _ = error.print();
        std::process::exit(if error.use_stderr() { FAILED.into() } else { 0 })
    });
    match matches.subcommand() {
        Some(_) => Ok(Request::Doctor),
        None => options(&matches).map(Request::Run),
    }
}

fn options(matches: &ArgMatches) -> Result<Options, Error> {
    let given = |name: &str| matches.get_one::<String>(name).cloned();
    let names = || CHECKING.iter().chain(&DEVICE).map(|(name, ..)| *name);
    if let Some(name) = names().find(|name| given(name).is_some_and(|value| value.trim().is_empty())) {
        return Err(Error::Setting { name: format!("--{name}"), value: String::new(), reason: "it is empty".into() });
    }
    let settings =
        Settings::read(|name| given(name).or_else(|| std::env::var(variable(name)).ok())).map_err(|bad| {
            let name = if given(bad.option).is_some() { format!("--{}", bad.option) } else { variable(bad.option) };
            Error::Setting { name, value: bad.value, reason: bad.reason }
        })?;
    let mut words = matches.get_many::<OsString>("PROGRAM").into_iter().flatten().cloned();
    Ok(Options {
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
        settings,
        variables: names().filter_map(|name| Some((variable(name), given(name)?))).collect(),
        json: matches.get_one("json").cloned(),
        error_status: matches.get_one("error-exitcode").copied().unwrap_or(1),
        colour: match given("color").as_deref() {
            Some("always") => Colour::Always,
            Some("never") => Colour::Never,
            _ => Colour::Auto,
        },
    })
}

#[test]
fn the_defaults_in_the_help_are_the_real_ones() {
    let stated = |option: &str| {
        let (.., help) = DEVICE.iter().find(|(name, ..)| *name == option)?;
        Some(help.split_once("[default: ").unwrap().1.trim_end_matches(']').to_owned())
    };
    assert_eq!(Settings::read(stated), Ok(Settings::default()));
}
