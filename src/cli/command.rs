//! The clap definition of the command line, which also generates the help, the completions and the manual page.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, ValueHint, value_parser};
use clap_complete::Shell;

use super::oclgrind;
use super::table::ValueKind::*;
use super::table::{self, OptionSpec};

const USAGE: &str = "clsan [OPTIONS] [--] PROGRAM [ARGS]...\n       clsan COMMAND [ARGS]...";
const AFTER_HELP: &str = "Each option is also a key of clsan.toml, and a variable such as CLSAN_HALT_ON_ERROR=1.";

pub fn command() -> Command {
    let program = Arg::new("PROGRAM")
        .help("The program to check, and its arguments")
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true)
        .value_hint(ValueHint::CommandWithArguments)
        .value_parser(value_parser!(OsString));
    let version = Arg::new("version").long("version").short('V').short_alias('v').action(ArgAction::Version);
    let command = Command::new("clsan")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_version_flag(true)
        .arg(version.help("Print version"))
        .about("Runs an OpenCL or SYCL program, and every process it starts, and reports its mistakes")
        .override_usage(USAGE)
        .after_help(AFTER_HELP)
        .subcommands(subcommands())
        .disable_help_subcommand(true)
        .args_conflicts_with_subcommands(true)
        .subcommand_negates_reqs(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .arg(program);
    with_run_options(command)
}

fn subcommands() -> Vec<Command> {
    let file = |help| Arg::new("FILE").help(help).required(true).value_parser(value_parser!(PathBuf));
    let lint = Command::new("lint")
        .about("Find the mistakes that show in source, without running anything")
        .arg(file("C, C++ and OpenCL C files, or a compile_commands.json").num_args(1..))
        .arg(Arg::new("FLAGS").help("Flags for the compiler, such as -I and -D").num_args(0..).last(true));
    let report = Command::new("report")
        .about("Merge saved reports and render them again")
        .arg(file("Reports written by --json").num_args(1..));
    let gdb = Arg::new("gdb").long("gdb").action(ArgAction::SetTrue);
    let replay = Command::new("replay")
        .about("Run one launch alone")
        .arg(file("A capture, or one of Oclgrind's .sim files"))
        .arg(gdb.help("Run it under gdb, which stops at each error"));
    vec![
        with_report_options(lint).arg(option(table::STRICT)),
        with_run_options(replay),
        with_report_options(report).arg(option(table::STRICT)),
        Command::new("explain")
            .about("Tell what a kind of finding means, its usual causes, and how to repair it")
            .arg(Arg::new("KIND").help("Such as out-of-bounds; without one, all are listed")),
        Command::new("doctor").about("Show what is installed, what is missing, and how to install it"),
        Command::new("completions")
            .about("Print the completions for a shell")
            .arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell))),
        Command::new("man").about("Print the manual page, in roff"),
    ]
}

fn with_run_options(command: Command) -> Command {
    let command = with_report_options(command.next_help_heading("Checking").args(table::CHECKING.map(option)));
    command.next_help_heading("Device limits").args(table::DEVICE.map(option))
}

fn with_report_options(command: Command) -> Command {
    command.next_help_heading("Reporting").args(table::REPORTING.map(option)).arg(option(table::CONFIG))
}

/// Adds Oclgrind's flags, which are accepted but hidden from the help and the completions.
pub fn with_oclgrind_flags() -> Command {
    command().args(oclgrind::arguments()).mut_subcommand("replay", |replay| replay.args(oclgrind::arguments()))
}

pub fn option(OptionSpec { name, kind, help }: OptionSpec) -> Arg {
    let option = Arg::new(name).long(name).help(help).value_parser(value_parser!(OsString));
    match kind {
        Switch => option.value_name("0|1").num_args(0..=1).require_equals(true).default_missing_value("1"),
        Value(placeholder) => option.value_name(placeholder).allow_negative_numbers(true).value_hint(ValueHint::Other),
        Text => option.value_name("TEXT").allow_hyphen_values(true).value_hint(ValueHint::Other),
        List => option.value_name("LIST").value_hint(ValueHint::Other),
        File => option.value_name("FILE").value_hint(ValueHint::FilePath),
        Directory => option.value_name("DIR").value_hint(ValueHint::DirPath),
        Files => option.value_name("FILE").value_hint(ValueHint::FilePath).action(ArgAction::Append),
    }
}

#[test]
fn the_definition_is_consistent() {
    with_oclgrind_flags().debug_assert();
}
