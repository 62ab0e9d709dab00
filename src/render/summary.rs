//! The lines that end a run.

use anstyle::{AnsiColor, Style};
use clsan_report::{Report, Summary};

use super::{counted, place, printable};

pub fn render(report: &Report, counts_grew: bool, style: impl Fn(AnsiColor) -> Style) -> String {
    let Summary { errors, warnings, launches, notices, .. } = &report.summary;
    let mut text = String::new();
    if counts_grew {
        text += "clsan: how often each happened:\n";
        let width = report.findings.iter().map(|finding| finding.count.to_string().len()).max().unwrap_or(0);
        for finding in &report.findings {
            let at = finding.location.as_ref().map(|at| format!(" at {}", place(at))).unwrap_or_default();
            text += &printable(&format!("  {:width$}  {}{at}\n", finding.count, finding.kind));
        }
    }
    for notice in notices {
        text += &format!("clsan: {}\n", printable(notice));
    }

    let found = [(*errors, "error", "errors"), (*warnings, "warning", "warnings")];
    let found: Vec<_> =
        found.iter().filter(|part| part.0 > 0).map(|(n, one, many)| counted(*n as u64, one, many)).collect();
    let found = if found.is_empty() { "no findings".into() } else { found.join(" and ") };
    let checked = match launches {
        0 => "the program launched no kernels, so none were checked".into(),
        _ => format!("{} checked", counted(*launches, "kernel launch", "kernel launches")),
    };
    let style = style(match (errors, warnings, launches) {
        (1.., ..) => AnsiColor::BrightRed,
        (0, 0, 1..) => AnsiColor::Green,
        _ => AnsiColor::Yellow,
    });
    text + &format!("{style}clsan: {found}{style:#}; {checked}\n")
}
