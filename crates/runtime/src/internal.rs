//! clsan's own failures inside a call or a command.

use clsan_diagnostic::internal::{InternalError, catch_internal};
use clsan_diagnostic::problem::internal::Activity;
use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::process;

use crate::{StackId, findings};

/// Runs `work`. If it panics, that is reported with the stack and activity from `context`, and the result is `None`.
#[inline]
pub fn catch<T>(work: impl FnOnce() -> T, context: impl FnOnce() -> (StackId, Activity)) -> Option<T> {
    catch_internal(work).map_err(|error| report(&error, context())).ok()
}

#[cold]
pub(crate) fn report(error: &InternalError, (stack, activity): (StackId, Activity)) {
    send(Diagnostic::at(stack.site(), error.during(activity)));
}

/// Sends a finding as an `internal-error`, with the process's memory limits, which may be its cause.
pub(crate) fn send(diagnostic: Diagnostic) {
    findings::send(Diagnostic { kind: Kind::InternalError, memory_limits: process::memory_limits(), ..diagnostic });
}

/// Ends the process when the system refuses something that clsan cannot work without.
pub(crate) fn fail_process(activity: Activity, error: &std::io::Error) -> ! {
    /// The status of the launcher's own failures.
    const STATUS: i32 = 125;
    report(&InternalError(error.to_string()), (StackId::default(), activity));
    process::exit_now(STATUS)
}
