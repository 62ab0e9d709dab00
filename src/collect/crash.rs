//! The diagnostic for a death by signal: `host-crash`, or `internal-error` if it happened in clsan's own code.

use clsan_diagnostic::problem::crash::{CrashDetails, CrashProblem, NULL_PAGE};
use clsan_diagnostic::{Detail, Diagnostic, Frame, Problem, Site, Stack};
use clsan_ipc::Crash;
use clsan_os::{library, signal};

use super::resolve::Resolver;
use crate::output::place;
use crate::symbolize::stacks::{self, ResolvedFrame};
use crate::symbolize::{Modules, frame_filter};

/// A stack is cut at 64 frames, so a call that occurs this often in one is taken for runaway recursion.
const RECURSION_THRESHOLD: usize = 16;

/// Whether the program raised a signal itself, unlike an interrupt or a kill.
pub fn is_crash(signal: i32) -> bool {
    signal::crash_cause(signal).is_some()
}

/// Whether `fatal` was raised inside the handler of `handled`, or is the same fault once more.
pub fn led_to(handled: &Crash, fatal: &Crash) -> bool {
    handled.stack.0.first().is_some_and(|fault| fatal.stack.0.contains(fault))
}

/// Without `details`, only the exit status tells of the crash.
pub fn of_program(signal: i32, stack: Stack, details: Option<CrashDetails>) -> Diagnostic {
    let cause = signal::crash_cause(signal).map(Into::into);
    let problem = CrashProblem::Program { signal: signal::name(signal), cause, details: Detail(details) };
    Diagnostic::at(Site::Host(stack), Problem::Crash(problem))
}

fn of_clsan(crash: Crash, modules: &mut Modules) -> Diagnostic {
    let name = |frame: &Frame| {
        function(frame, modules).unwrap_or_else(|| format!("{}+{:#x}", library::file_name(&frame.module), frame.offset))
    };
    let frames = Detail(crash.stack.0.iter().map(name).collect());
    let problem = CrashProblem::InClsan { signal: signal::name(crash.signal), clues: Detail(crash.clues), frames };
    Diagnostic::at(Site::Host(crash.stack), Problem::Crash(problem))
}

pub fn diagnostic(crash: Crash, resolver: &mut Resolver) -> Diagnostic {
    if crash.internal {
        return of_clsan(crash, &mut resolver.modules);
    }
    let frames = &crash.stack.0;
    let mut in_runtimes = frames.iter().take_while(|frame| frame_filter::is_runtime(&frame.module));
    let repeats = |frame: &Frame| frames.iter().filter(|other| *other == frame).count();
    let details = CrashDetails {
        address: crash.address.filter(|_| signal::is_memory_fault(crash.signal)),
        is_in_api_call: in_runtimes.any(|frame| is_api_call(frame, &mut resolver.modules)),
        is_python: frames.iter().any(|frame| frame_filter::is_python(&frame.module)),
        is_deep_in_recursion: frames.iter().any(|frame| repeats(frame) >= RECURSION_THRESHOLD)
            && crash.address.is_some_and(|address| address >= NULL_PAGE),
        clues: crash.clues,
        frames: listed_frames(&crash.stack, resolver),
    };
    of_program(crash.signal, crash.stack, Some(details))
}

fn function(frame: &Frame, modules: &mut Modules) -> Option<String> {
    modules.open(&frame.module)?.function(frame.offset)
}

/// The driver's module alone does not tell, because it is also on the stack of every `malloc` and `free`.
fn is_api_call(frame: &Frame, modules: &mut Modules) -> bool {
    let is_entry =
        |name: String| name.contains("clsan_driver::opencl::") || name.starts_with("cl") && !name.contains("::");
    frame_filter::is_opencl(&frame.module) && function(frame, modules).is_some_and(is_entry)
}

fn listed_frames(stack: &Stack, resolver: &mut Resolver) -> Vec<(Option<String>, String, bool)> {
    let mut frames = stacks::resolve(stack, &mut resolver.modules);
    // The frames that start the process or the thread are of no interest.
    let last_own = frames.iter().rposition(|frame| !frame.is_runtime());
    frames.truncate(last_own.map_or(frames.len(), |last| last + 1));
    frames.retain(|frame| !frame.is_opencl());
    // Of a run of frames in runtimes, the outermost is the one that the user called. Recursion is listed once.
    let runs =
        frames.chunk_by(|a, b| last_own.is_some() && a.is_runtime() && b.is_runtime() || a.location == b.location);
    let list = |run: &[ResolvedFrame]| {
        let frame = &run[run.len() - 1];
        let mut location = resolver.sources.complete(frame.location.clone());
        (location.function.take(), place(&location), run.len() > 1 && !frame.is_runtime())
    };
    runs.map(list).collect()
}
