//! Completions for shells.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;
use clsan_diagnostic::{Checks, Kind};

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_choices(super::command()), "clsan", &mut script);
    script
}

/// Adds the values to complete. The real parser takes any text here, since more spellings are accepted than offered.
fn with_choices(command: Command) -> Command {
    let offer = |argument: Arg| {
        let choices: Vec<String> = match argument.get_id().as_str() {
            "KIND" => Kind::ALL.iter().map(Kind::to_string).collect(),
            "checks" => Checks::ALL.to_string().split(',').chain(["floats", "all", "none"]).map(String::from).collect(),
            "color" => crate::output::COLOURS.map(|(name, _)| name.into()).into(),
            "format" => crate::output::FORMATS.map(|(name, _)| name.into()).into(),
            _ => return argument,
        };
        argument.value_parser(PossibleValuesParser::new(choices))
    };
    command.mut_args(offer).mut_subcommands(with_choices)
}
