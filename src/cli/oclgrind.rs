//! Oclgrind's flags and variables: what each means here, or what to use in its place.

use std::ffi::OsString;

use clap::{Arg, ArgMatches};

use super::command::option;
use super::table::{ValueKind, opt};
use super::values::Values;
use crate::error::Error;

enum Equivalent {
    /// Another name for this option of clsan's.
    Alias(&'static str),
    /// clsan always does it, or has no need to.
    Ignored,
    /// With advice on what to use in its place.
    Unsupported(&'static str),
}
use Equivalent::*;
use ValueKind::{Switch, Text};

const FLAGS: [(&str, ValueKind, Equivalent); 21] = [
    ("build-options", Text, Alias("build-options")),
    ("compute-units", Text, Alias("compute-units")),
    ("constant-mem-size", Text, Alias("constant-memory")),
    ("global-mem-size", Text, Alias("global-memory")),
    ("inst-counts", Switch, Alias("stats")),
    ("local-mem-size", Text, Alias("local-memory")),
    ("log", Text, Alias("log")),
    ("max-errors", Text, Alias("max-findings")),
    ("max-wgsize", Text, Alias("max-work-group-size")),
    ("num-threads", Text, Alias("threads")),
    ("uniform-writes", Switch, Alias("strict")),
    ("check-api", Switch, Ignored),
    ("data-races", Switch, Ignored),
    ("uninitialized", Switch, Ignored),
    ("disable-pch", Switch, Ignored),
    ("pch-dir", Text, Ignored),
    ("quick", Switch, Unsupported("clsan runs every work-group; to save time use --kernels or --checks")),
    ("interactive", Switch, Unsupported(clsan_os::shell::DEBUG_HINT)),
    ("dump-spir", Switch, Unsupported("use `clang -x cl --target=spir64 -S -emit-llvm`")),
    ("global-mem", Switch, Unsupported("write `dump` in the headers of the .sim file")),
    ("plugins", Text, Unsupported("clsan has no plugins; a script can read the findings from --json")),
];

pub fn arguments() -> impl Iterator<Item = Arg> {
    let foreign = FLAGS.iter().filter(|(name, _, equivalent)| !matches!(equivalent, Alias(ours) if ours == name));
    foreign.map(|(name, kind, _)| {
        let short = ["quick", "interactive", "global-mem"].contains(name).then(|| name.chars().next()).flatten();
        option(opt(name, *kind, "")).short(short).hide(true)
    })
}

pub fn read_flags(matches: &ArgMatches, values: &mut Values) -> Result<(), Error> {
    for (name, _, equivalent) in &FLAGS {
        match (matches.try_get_one::<OsString>(name).ok().flatten(), equivalent) {
            (Some(value), Alias(ours)) if ours != name => values.set(ours, value.clone(), format!("--{name}")),
            (Some(_), Unsupported(advice)) => return Err(Error::Usage(format!("--{name} is Oclgrind's: {advice}"))),
            _ => {}
        }
    }
    Ok(())
}

/// Returns notices of the variables that have no effect.
pub fn read_variables(values: &mut Values) -> Vec<String> {
    let mut notices = Vec::new();
    for (name, kind, equivalent) in &FLAGS {
        let variable = format!("OCLGRIND_{}", name.to_uppercase().replace('-', "_"));
        let value =
            std::env::var_os(&variable).filter(|value| if *kind == Switch { value == "1" } else { !value.is_empty() });
        match (value, equivalent) {
            (Some(value), Alias(ours)) => values.set(ours, value, variable),
            (Some(_), Unsupported(advice)) => notices.push(format!("{variable} has no effect: {advice}")),
            _ => {}
        }
    }
    notices
}

#[test]
fn the_manual_maps_every_flag() {
    let page = include_str!("../../docs/oclgrind.md");
    FLAGS.iter().for_each(|(name, ..)| assert!(page.contains(&format!("`--{name}")), "{name}"));
}
