//! Waits for a debugger to attach to a checked process, and tells a running kernel when to stop in it.
//!
//! Only the launcher knows source lines, suppressions and what it has shown before, so it decides on each stop.

use std::time::Duration;

use clsan_diagnostic::{Diagnostic, Severity};
use clsan_os::{debugger, shell};

use crate::{Answer, Message, Settings, client};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Returns at once without `--wait-for-debugger`.
pub fn wait_for_debugger() {
    if !Settings::from_env().wait_for_debugger || debugger::is_attached() {
        return;
    }
    let process = std::process::id();
    let program = std::env::current_exe().unwrap_or_default();
    let program = program.file_name().unwrap_or_default().display();
    let remark =
        format!("process {process} ({program}) waits for a debugger; attach with {}", shell::attach_hint(process));
    debugger::while_attachable(|| {
        client::send(&Message::Remark(remark));
        while !debugger::is_attached() {
            std::thread::sleep(POLL_INTERVAL);
        }
    });
}

/// Whether a running kernel should stop for a finding. If so, the finding causes no second stop when it is reported.
pub fn should_stop_for(diagnostic: Diagnostic) -> bool {
    // The debugger may have detached, and a trap would then end the process.
    if !debugger::is_attached() {
        return false;
    }
    let is_error = diagnostic.severity() == Severity::Error;
    client::ask(&Message::ShouldStop(diagnostic.into())).map_or(is_error, |answer| answer == Answer::AnyError(true))
}
