//! Oclgrind's flags and variables: what each means here, or what to use in its place.

use std::ffi::OsString;

use clap::{Arg, ArgMatches};

use super::command::option;
use super::table::{Takes, opt};
use super::values::Values;
use crate::error::Error;

enum Meaning {
    /// This option of clsan's.
    Is(&'static str),
    /// clsan does it anyway, or has no need to.
    Nothing,
    Absent(&'static str),
}
use Meaning::*;
use Takes::{Switch, Text};

const FLAGS: [(&str, Takes, Meaning); 21] = [
    ("build-options", Text, Is("build-options")),
    ("compute-units", Text, Is("compute-units")),
    ("constant-mem-size", Text, Is("constant-memory")),
    ("global-mem-size", Text, Is("global-memory")),
    ("local-mem-size", Text, Is("local-memory")),
    ("log", Text, Is("log")),
    ("max-errors", Text, Is("max-findings")),
    ("max-wgsize", Text, Is("max-work-group-size")),
    ("num-threads", Text, Is("threads")),
    ("uniform-writes", Switch, Is("strict")),
    ("check-api", Switch, Nothing),
    ("data-races", Switch, Nothing),
    ("uninitialized", Switch, Nothing),
    ("disable-pch", Switch, Nothing),
    ("pch-dir", Text, Nothing),
    ("quick", Switch, Absent("clsan runs every work-group; to save time use --kernels or --checks")),
    ("interactive", Switch, Absent("use `clsan gdb --args PROGRAM` or `clsan replay --gdb FILE`")),
    ("inst-counts", Switch, Absent("clsan does not count instructions; use Oclgrind for that")),
    ("dump-spir", Switch, Absent("use `clang -x cl --target=spir64 -S -emit-llvm`")),
    ("global-mem", Switch, Absent("write `dump` in the headers of the .sim file")),
    ("plugins", Text, Absent("clsan has no plugins; a script can read the findings from --json")),
];

pub fn arguments() -> impl Iterator<Item = Arg> {
    let foreign = FLAGS.iter().filter(|(name, _, meaning)| !matches!(meaning, Is(ours) if ours == name));
    foreign.map(|(name, takes, _)| {
        let short = ["quick", "interactive", "global-mem"].contains(name).then(|| name.chars().next()).flatten();
        option(opt(name, *takes, "")).short(short).hide(true)
    })
}

pub fn read_flags(matches: &ArgMatches, values: &mut Values) -> Result<(), Error> {
    for (name, _, meaning) in &FLAGS {
        match (matches.try_get_one::<OsString>(name).ok().flatten(), meaning) {
            (Some(value), Is(ours)) if ours != name => values.set(ours, value.clone(), format!("--{name}")),
            (Some(_), Absent(advice)) => return Err(Error::Usage(format!("--{name} is Oclgrind's: {advice}"))),
            _ => {}
        }
    }
    Ok(())
}

/// Returns notices of the variables that have no effect.
pub fn read_variables(values: &mut Values) -> Vec<String> {
    let mut notices = Vec::new();
    for (name, takes, meaning) in &FLAGS {
        let variable = format!("OCLGRIND_{}", name.to_uppercase().replace('-', "_"));
        let value =
            std::env::var_os(&variable).filter(|value| if *takes == Switch { value == "1" } else { !value.is_empty() });
        match (value, meaning) {
            (Some(value), Is(ours)) => values.set(ours, value, variable),
            (Some(_), Absent(advice)) => notices.push(format!("{variable} has no effect: {advice}")),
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
