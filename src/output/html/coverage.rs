//! The kernels' files, with what ran marked on each line.

use clsan_diagnostic::coverage::{Coverage, FileCoverage, tally};

use super::{details, escaped};

/// How many lines without code are shown around those that have some. A host's source is mostly not kernels.
const CONTEXT: u32 = 3;

pub fn article(coverage: &Coverage) -> String {
    if coverage.is_empty() {
        return String::new();
    }
    let files: String = coverage.iter().map(|(name, file)| details(&title(name, file), listing(file))).collect();
    let key = "+ ran, − did not run, ± ran but left out a branch";
    format!(r#"<article id="coverage" class="other"><h2>Coverage <small>{key}</small></h2>{files}</article>"#)
}

fn title(name: &str, file: &FileCoverage) -> String {
    let branches = file.branches.values().flat_map(|edges| edges.values());
    let tallies = [
        (tally(file.lines.values()), "lines"),
        (tally(branches), "branches"),
        (tally(file.functions.values()), "functions"),
    ];
    let parts = tallies.map(|([hit, found], what)| format!("{hit} of {found} {what}"));
    format!("<code>{}</code>: {}", escaped(name), parts.join(", "))
}

fn listing(file: &FileCoverage) -> String {
    let is_shown = |number: u32| file.lines.range(number.saturating_sub(CONTEXT)..=number + CONTEXT).next().is_some();
    let row = |(number, text): (u32, &String)| {
        let branches = file.branches.range((number, 0)..=(number, u32::MAX));
        let is_partial = branches.flat_map(|(_, edges)| edges.values()).any(|is_taken| !is_taken);
        let (class, sign) = match file.lines.get(&number) {
            None => ("", " "),
            Some(false) => ("error", "−"),
            Some(true) if is_partial => ("warning", "±"),
            Some(true) => ("clean", "+"),
        };
        format!(r#"<span class="{class}"><i>{number}</i><i>{sign}</i>{}</span>"#, escaped(text))
    };
    let rows: String = (1..).zip(&file.text).filter(|&(number, _)| is_shown(number)).map(row).collect();
    format!(r#"<pre class="listing">{rows}</pre>"#)
}
