//! Coverage as an LCOV tracefile, in the format that `geninfo(1)` describes.

use std::collections::HashSet;

use clsan_diagnostic::coverage::{Coverage, FileCoverage, tally};

use super::printable;
use crate::symbolize::sources::working_directory;

/// The test's name, by which clsan also knows its own files.
pub const FIRST_LINE: &str = "TN:clsan\n";

pub fn tracefile(coverage: &Coverage) -> String {
    let directory = working_directory();
    // The format has no way to write such a name.
    let files = coverage.iter().filter(|(name, _)| !name.contains(['\n', '\r']));
    files.fold(FIRST_LINE.into(), |text, (name, file)| {
        text + &format!("SF:{}\n", directory.join(name).display()) + &record(file)
    })
}

fn record(file: &FileCoverage) -> String {
    let mut lines = Vec::new();
    let mut names = HashSet::new();
    for ((line, name), &is_reached) in &file.functions {
        // Functions are known by their names alone, and a comma ends one.
        let name = printable(name).replace([',', '\n'], ";");
        let name = if names.insert(name.clone()) { name } else { format!("{name}@{line}") };
        lines.push(format!("FN:{line},{name}\nFNDA:{},{name}", u8::from(is_reached)));
    }
    let [hit, found] = tally(file.functions.values());
    lines.push(format!("FNF:{found}\nFNH:{hit}"));
    for (&(line, column), edges) in &file.branches {
        let block = file.branches.range((line, 0)..(line, column)).count();
        let has_run = edges.values().any(|&is_taken| is_taken);
        for (edge, &is_taken) in edges {
            let taken = if has_run { u8::from(is_taken).to_string() } else { "-".into() };
            lines.push(format!("BRDA:{line},{block},{edge},{taken}"));
        }
    }
    let [hit, found] = tally(file.branches.values().flat_map(|edges| edges.values()));
    lines.push(format!("BRF:{found}\nBRH:{hit}"));
    lines.extend(file.lines.iter().map(|(line, &is_reached)| format!("DA:{line},{}", u8::from(is_reached))));
    let [hit, found] = tally(file.lines.values());
    lines.push(format!("LF:{found}\nLH:{hit}\nend_of_record\n"));
    lines.join("\n")
}
