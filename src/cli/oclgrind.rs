//! Oclgrind's flags and variables: what each means here, or what to use in its place.

use std::ffi::OsString;

use clap::{Arg, ArgMatches};

use super::command::option;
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

/// Each with whether it takes a value.
const FLAGS: [(&str, bool, Meaning); 21] = [
    ("build-options", true, Is("build-options")),
    ("compute-units", true, Is("compute-units")),
    ("constant-mem-size", true, Is("constant-memory")),
    ("global-mem-size", true, Is("global-memory")),
    ("local-mem-size", true, Is("local-memory")),
    ("log", true, Is("log")),
    ("max-errors", true, Is("max-findings")),
    ("max-wgsize", true, Is("max-work-group-size")),
    ("num-threads", true, Is("threads")),
    ("uniform-writes", false, Is("strict")),
    ("check-api", false, Nothing),
    ("data-races", false, Nothing),
    ("uninitialized", false, Nothing),
    ("disable-pch", false, Nothing),
    ("pch-dir", true, Nothing),
    ("quick", false, Absent("clsan runs every work-group; to save time use --kernels or --checks")),
    ("interactive", false, Absent("clsan has no prompt; use --halt-on-error, or run `clsan gdb --args PROGRAM`")),
    ("inst-counts", false, Absent("clsan does not count instructions; use Oclgrind for that")),
    ("dump-spir", false, Absent("use `clang -x cl --target=spir64 -S -emit-llvm`")),
    ("global-mem", false, Absent("write `dump` in the headers of the .sim file")),
    ("plugins", true, Absent("clsan has no plugins; a script can read the findings from --json")),
];

pub fn arguments() -> impl Iterator<Item = Arg> {
    let foreign = FLAGS.iter().filter(|(name, _, meaning)| !matches!(meaning, Is(ours) if ours == name));
    foreign.map(|(name, takes_value, _)| {
        let short = ["quick", "interactive", "global-mem"].contains(name).then(|| name.chars().next()).flatten();
        option((name, takes_value.then_some("VALUE"), "")).short(short).hide(true)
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
    for (name, takes_value, meaning) in &FLAGS {
        let variable = format!("OCLGRIND_{}", name.to_uppercase().replace('-', "_"));
        let value =
            std::env::var_os(&variable).filter(|value| if *takes_value { !value.is_empty() } else { value == "1" });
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
