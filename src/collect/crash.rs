//! The finding for a death by signal: `host-crash`, or `internal-error` if it was clsan's own doing.

use clsan_diagnostic::internal::InternalError;
use clsan_diagnostic::{Diagnostic, Frame, Kind, Site, Stack};
use clsan_ipc::Crash;

use super::resolve::Resolver;
use crate::launch::signal_name;
use crate::output::place;
use crate::symbolize::Modules;
use crate::symbolize::frame_filter;
use crate::symbolize::stacks::{
    Step, {self},
};

const FRAMES_SHOWN: usize = 16;
/// A stack is cut at 64 frames, so this many of one call mean that there were more.
const ENDLESS_REPEATS: usize = 16;
/// Nothing is mapped below this, so a fault there is a null pointer plus an offset.
const NULL_PAGE: u64 = 4096;

fn meaning(signal: i32) -> Option<&'static str> {
    Some(match signal {
        libc::SIGSEGV => "an invalid memory access",
        libc::SIGBUS => "an access to memory that is misaligned or gone",
        libc::SIGILL => "an illegal instruction",
        libc::SIGFPE => "an arithmetic fault, such as integer division by zero",
        libc::SIGABRT => "a call of `abort`",
        libc::SIGTRAP => "a trap",
        libc::SIGSYS => "a forbidden system call",
        _ => return None,
    })
}

/// Whether a signal is the program's own doing, unlike SIGINT or SIGKILL.
pub fn is_crash(signal: i32) -> bool {
    meaning(signal).is_some()
}

/// Whether `fatal` was raised inside the handler of `handled`, or is the same fault once more.
pub fn led_to(handled: &Crash, fatal: &Crash) -> bool {
    handled.stack.0.first().is_some_and(|fault| fatal.stack.0.contains(fault))
}

fn diagnostic(signal: i32, stack: Stack) -> Diagnostic {
    let meaning = meaning(signal).map(|meaning| format!(", {meaning}")).unwrap_or_default();
    Diagnostic::new(Kind::HostCrash, Site::Host(stack), format!("the program died of {}{meaning}", signal_name(signal)))
}

/// A crash that only the exit status tells of.
pub fn unseen(signal: i32) -> Diagnostic {
    diagnostic(signal, Stack::default())
        .note("there is no stack: the program had not called OpenCL yet, or had replaced clsan's signal handler")
        .note("some SYCL implementations run kernels as host C++, where no driver sees them; `clsan lint` reads those")
        .help("run it under a debugger to see where it was: `clsan gdb --args PROGRAM`")
}

fn describe_internal(crash: Crash, resolver: &mut Resolver) -> Diagnostic {
    let name = |frame: &Frame| {
        let function = resolver.modules.open(&frame.module).and_then(|module| module.function(frame.offset));
        function.unwrap_or_else(|| format!("{}+{:#x}", frame_filter::file_name(&frame.module), frame.offset))
    };
    let frames: Vec<_> = crash.stack.0.iter().take(FRAMES_SHOWN).map(name).collect();
    let error = InternalError(format!("it got {}", signal_name(crash.signal)));
    let mut diagnostic = error
        .diagnostic("running or compiling the program's commands", Site::Host(crash.stack))
        .note("a program that has damaged its heap can cause this too");
    diagnostic.notes.extend(crash.notes);
    if frames.is_empty() {
        diagnostic
    } else {
        diagnostic.note(format!("the stack, innermost first:\n  {}", frames.join("\n  ")))
    }
}

pub fn describe(crash: Crash, resolver: &mut Resolver) -> Diagnostic {
    if crash.internal {
        return describe_internal(crash, resolver);
    }
    let steps = stacks::steps(&crash.stack, &mut resolver.modules);
    let mut in_runtimes = crash.stack.0.iter().take_while(|frame| frame_filter::is_runtime(&frame.module));
    let in_call = in_runtimes.any(|frame| is_opencl_call(frame, &mut resolver.modules));
    let frames = &crash.stack.0;
    let is_python = frames.iter().any(|frame| frame_filter::is_python(&frame.module));
    let repeats = |frame: &Frame| frames.iter().filter(|other| *other == frame).count();
    let recurses =
        frames.iter().any(|frame| repeats(frame) >= ENDLESS_REPEATS) && crash.address.is_some_and(|at| at >= NULL_PAGE);
    let mut diagnostic = diagnostic(crash.signal, crash.stack);
    if is_python {
        diagnostic = diagnostic.help("`python3 -X faulthandler` also prints the lines of Python");
    } else if recurses {
        diagnostic =
            diagnostic.help("the stack is deep in recursion, and may have overflowed; see that the recursion ends");
    }
    match crash.address.filter(|_| matches!(crash.signal, libc::SIGSEGV | libc::SIGBUS)) {
        Some(0) => diagnostic = diagnostic.note("the address was 0: a null pointer"),
        Some(address @ ..NULL_PAGE) => {
            diagnostic = diagnostic.note(format!("the address was {address}: a null pointer plus an offset"))
        }
        Some(address) => diagnostic = diagnostic.note(format!("the address was {address:#x}")),
        None => {}
    }
    if in_call {
        diagnostic = diagnostic.note("it happened inside an OpenCL call; check the pointers that the call was given");
    }
    diagnostic.notes.extend(crash.notes);
    if steps.is_empty() { diagnostic } else { diagnostic.note(listing(steps, resolver)) }
}

/// The driver is also on the stack of every `malloc` and `free`.
fn is_opencl_call(frame: &Frame, modules: &mut Modules) -> bool {
    let is_entry = |name: String| {
        name.contains("clsan_driver::api::")
            || name.contains("clsan_driver::abi::")
            || name.starts_with("cl") && !name.contains("::")
    };
    frame_filter::is_opencl(&frame.module)
        && modules.open(&frame.module).and_then(|m| m.function(frame.offset)).is_some_and(is_entry)
}

fn listing(mut steps: Vec<Step>, resolver: &mut Resolver) -> String {
    // What starts the process or the thread is of no interest.
    let last_own = steps.iter().rposition(|step| !step.is_runtime());
    steps.truncate(last_own.map_or(steps.len(), |last| last + 1));
    steps.retain(|step| !step.is_opencl());
    // Of a run of frames in runtimes, the outermost is the one that the user called. Recursion is told once.
    let runs =
        steps.chunk_by(|a, b| last_own.is_some() && a.is_runtime() && b.is_runtime() || a.location == b.location);
    let line = |run: &[Step]| {
        let step = &run[run.len() - 1];
        let mut location = resolver.sources.complete(step.location.clone());
        let function = location.function.take().map(|function| format!("{function} at ")).unwrap_or_default();
        let repeats = if run.len() > 1 && !step.is_runtime() { ", called by itself" } else { "" };
        function + &place(&location) + repeats
    };
    let mut lines: Vec<String> = runs.map(line).collect();
    if lines.len() > FRAMES_SHOWN {
        let more = lines.drain(FRAMES_SHOWN..).count();
        lines.push(format!("and {more} more"));
    }
    format!("the stack, innermost first:\n  {}", lines.join("\n  "))
}
