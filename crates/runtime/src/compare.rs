//! Applies `--compare` to a launch.

use std::collections::HashSet;
use std::sync::LazyLock;

use clsan_engine::{Comparison, Launch, LinkedKernel, Outcome};
use parking_lot::Mutex;

use crate::{settings, sources, vendor};

/// Runs the launch on the CPU and on the compared device. `None` if there is no such device.
pub fn run(kernel: &LinkedKernel, launch: &Launch) -> Option<Outcome> {
    static NOTIFIED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
    let device = settings().compare.as_ref().and_then(|_| vendor::chosen())?;
    let comparison = Comparison { device, tolerance: settings().compare_tolerance, source_of: &sources::compiled_from };
    let mut outcome = kernel.run_and_compare(&comparison, launch);
    outcome.notices.retain(|notice| NOTIFIED.lock().insert(notice.clone()));
    Some(outcome)
}
