//! clsan's own failures inside a call or a command.

use clsan_diagnostic::internal::{InternalError, catch_internal};
use clsan_diagnostic::{Diagnostic, Site, Stack};
use clsan_os::process;

use crate::{Call, findings};

/// Runs `work`. If it panics, that is reported and the result is `None`. `activity` follows "while".
#[inline]
pub fn catch<T>(call: impl FnOnce() -> Call, activity: impl FnOnce() -> String, work: impl FnOnce() -> T) -> Option<T> {
    catch_internal(work).map_err(|error| report(error.diagnostic(&activity(), call().site()))).ok()
}

/// Reports a failure that lack of memory may have caused, with the limits that the process runs under.
#[cold]
pub(crate) fn report(diagnostic: Diagnostic) {
    findings::report(process::memory_limits().into_iter().fold(diagnostic, Diagnostic::note));
}

/// Ends the process when the system refuses something that clsan cannot work without.
pub(crate) fn give_up(activity: &str, error: &std::io::Error) -> ! {
    /// As for the launcher's own failures.
    const STATUS: i32 = 125;
    report(InternalError(error.to_string()).diagnostic(activity, Site::Host(Stack::default())));
    process::exit_now(STATUS)
}
