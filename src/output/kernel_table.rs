//! The table of kernels, which `--stats` prints and the HTML report holds.

use std::collections::HashMap;

use clsan_diagnostic::{KernelStatistics, Report};

/// All columns but the last two hold numbers.
pub const HEADINGS: [&str; 6] =
    ["launches", "work-items", "seconds", "findings", "kernel", "why it ran in slower code"];

/// The slowest kernel comes first.
pub fn rows(report: &Report) -> Vec<[String; 6]> {
    let mut findings = HashMap::<&str, usize>::new();
    for kernel in report.findings.iter().filter_map(|finding| finding.kernel.as_deref()) {
        *findings.entry(kernel).or_default() += 1;
    }
    let mut kernels: Vec<_> = report.summary.kernels.iter().collect();
    kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let row = |KernelStatistics { name, launches, seconds, work_items, slowdowns }: &KernelStatistics| {
        let reasons: Vec<_> = slowdowns.iter().map(|slowdown| slowdown.reason()).collect();
        let found = findings.get(name.as_str()).unwrap_or(&0);
        [
            launches.to_string(),
            work_items.to_string(),
            format!("{seconds:.3}"),
            found.to_string(),
            name.clone(),
            reasons.join("; "),
        ]
    };
    kernels.into_iter().map(row).collect()
}
