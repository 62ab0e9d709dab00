//! `clsan explain`. Its text comes from `docs/kinds.md`.

use clsan_diagnostic::Kind;

use crate::error::Error;

const PAGE: &str = include_str!("../../docs/kinds.md");
const EXAMPLE_CAPTION: &str = "An example, in which - is the mistake and + its repair:";

/// What the page says under the kind's heading.
pub fn section(kind: Kind) -> &'static str {
    let from_heading = PAGE.split_once(&format!("\n## {kind}\n")).map_or("", |(_, rest)| rest);
    from_heading.split("\n## ").next().unwrap_or_default().trim()
}

/// The section without its example, on one line.
pub fn description(kind: Kind) -> String {
    section(kind).split("```").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first sentence.
pub fn summary(kind: Kind) -> String {
    description(kind).split_inclusive(". ").next().unwrap_or_default().trim_end().into()
}

pub fn explain(name: Option<&str>) -> Result<String, Error> {
    let Some(name) = name else {
        return Ok(Kind::ALL.map(|kind| format!("{:21} {}\n", kind.to_string(), summary(kind))).concat());
    };
    // People paste the whole of `error[out-of-bounds]`.
    let name = name.split(['[', ']']).nth(1).unwrap_or(name);
    let kind = name.parse::<Kind>().map_err(|error| Error::Usage(error.to_string()))?;
    let text = match section(kind).split_once("```diff\n") {
        Some((description, diff)) => format!("{description}{EXAMPLE_CAPTION}\n\n{}", diff.trim_end_matches('`')),
        None => format!("{}\n", section(kind)),
    };
    Ok(format!("{}[{kind}]\n\n{text}", kind.severity()))
}
