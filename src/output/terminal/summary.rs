//! The summary that ends a run.

use anstyle::{AnsiColor, Style};
use clsan_diagnostic::{Finding, Report, Summary};

use super::{counted, place, printable};
use crate::output::kernel_table::{self, HEADINGS};

pub fn render(report: &Report, counts_grew: bool, style: impl Fn(AnsiColor) -> Style) -> String {
    let Summary { errors, warnings, launches, files, notices, .. } = &report.summary;
    let mut text = String::new();
    // In `clsan lint`, a count says only how often a line was parsed.
    if counts_grew && (files.is_none() || *launches > 0) {
        text += "clsan: how often each happened:\n";
        let width = report.findings.iter().map(|finding| finding.count.to_string().len()).max().unwrap_or(0);
        for finding in &report.findings {
            text += &printable(&format!("  {:width$}  {}\n", finding.count, kind_and_place(finding)));
        }
    }
    match report.summary.dropped {
        Some(1) => text += "clsan: 1 access outside its allocation was dropped or gave zero\n",
        Some(count) => text += &format!("clsan: {count} accesses outside their allocation were dropped or gave zero\n"),
        None => {}
    }
    for notice in notices {
        text += &format!("clsan: {}\n", printable(notice));
    }

    let style = style(match (errors, warnings, *launches > 0 || files.is_some()) {
        (1.., ..) => AnsiColor::BrightRed,
        (0, 0, true) => AnsiColor::Green,
        _ => AnsiColor::Yellow,
    });
    text + &format!("{style}clsan: {}{style:#}; {}\n", found_text(&report.summary), checked_text(&report.summary))
}

/// The table of kernels. A reason has a line of its own, since a SYCL kernel's name may fill one.
pub fn kernels(report: &Report) -> String {
    let rows = kernel_table::rows(report);
    if rows.is_empty() {
        return String::new();
    }
    let [headings @ .., name_heading, _] = HEADINGS.map(String::from);
    let widths: Vec<_> = (headings.iter().enumerate())
        .map(|(column, heading)| rows.iter().map(|row| row[column].len()).fold(heading.len(), usize::max))
        .collect();
    let line = |numbers: &[String], name: &str| {
        let numbers: String =
            numbers.iter().zip(&widths).map(|(number, width)| format!("  {number:>width$}")).collect();
        format!("{numbers}  {}\n", printable(name).replace('\n', " "))
    };
    let mut text = format!("clsan: the kernels that ran:\n{}", line(&headings, &name_heading));
    for [numbers @ .., name, reasons] in &rows {
        text += &line(numbers, name);
        if !reasons.is_empty() {
            text += &format!("      ran in slower code, because {reasons}\n");
        }
    }
    text
}

fn kind_and_place(finding: &Finding) -> String {
    let at = finding.location.as_ref().map(|at| format!(" at {}", place(at))).unwrap_or_default();
    format!("{}{at}", finding.kind)
}

/// Each of `variations` continues "also happens".
pub fn repeats(finding: &Finding, variations: &[String]) -> String {
    let lines: String = variations.iter().map(|variation| format!("  {variation}\n")).collect();
    printable(&format!("clsan: the {} also happens\n{lines}", kind_and_place(finding)))
}

/// `2 errors and 1 warning, 3 suppressed`.
pub fn found_text(summary: &Summary) -> String {
    let parts = [(summary.errors, "error", "errors"), (summary.warnings, "warning", "warnings")];
    let parts: Vec<_> =
        parts.iter().filter(|part| part.0 > 0).map(|(n, one, many)| counted(*n as u64, one, many)).collect();
    let found_text = if parts.is_empty() { "no findings".into() } else { parts.join(" and ") };
    if summary.suppressed == 0 { found_text } else { format!("{found_text}, {} suppressed", summary.suppressed) }
}

pub fn checked_text(summary: &Summary) -> String {
    let launches = counted(summary.launches, "kernel launch", "kernel launches");
    if let Some(unchecked) = summary.unchecked {
        return format!("{launches} checked, and {unchecked} left out by --kernels");
    }
    let launches = (summary.launches > 0).then_some(launches);
    let parts: Vec<_> =
        launches.into_iter().chain(summary.files.map(|files| counted(files, "file", "files"))).collect();
    if parts.is_empty() {
        "the program launched no kernels, so none were checked".into()
    } else {
        parts.join(" and ") + " checked"
    }
}
