//! `clsan report`: saved reports as one.

use std::path::{Path, PathBuf};

use clsan_report::Report;

use crate::cli::Options;
use crate::collect::Ledger;
use crate::error::Error;
use crate::input::{self, TextFile};
use crate::output::Outputs;

/// Returns the exit status.
pub fn merge(options: &Options, files: &[PathBuf]) -> Result<u8, Error> {
    // All are read first, since an output may take the place of one.
    let reports: Vec<_> = files.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
    let outputs = Outputs::open(options)?;
    let mut ledger = Ledger::new(options, &outputs.printer);
    for Report { findings, summary, .. } in reports {
        findings.into_iter().for_each(|finding| _ = ledger.add(finding));
        summary.notices.into_iter().for_each(|text| ledger.notice(text));
        let total = &mut ledger.summary;
        total.launches = total.launches.saturating_add(summary.launches);
        total.suppressed = total.suppressed.saturating_add(summary.suppressed);
        let sum = |counts: [Option<u64>; 2]| counts.into_iter().flatten().reduce(u64::saturating_add);
        (total.files, total.unchecked) = (sum([total.files, summary.files]), sum([total.unchecked, summary.unchecked]));
    }
    outputs.finish(&ledger.finish(), 0)
}

fn read(path: &Path) -> Result<Report, Error> {
    #[derive(serde::Deserialize)]
    #[serde(expecting = "an object")]
    struct Header {
        version: u32,
    }
    const WHAT: &str = "a report written by `clsan --json`";
    let file = TextFile::read(path, input::DATA_LIMIT)?;
    let refuse = |reason| Err(Error::Read(path.into(), reason));
    if file.text.is_empty() {
        return refuse("it is empty; the clsan that writes it is still running, or was killed".into());
    }
    match file.json::<Header>(WHAT)?.version {
        Report::VERSION => file.json(WHAT),
        other => refuse(format!("it has version {other}, and this clsan reads version {}", Report::VERSION)),
    }
}
