//! The text of each [`LintProblem`].

use super::Text;
use crate::Location;
use crate::problem::lint::HostFacility::{self, *};
use crate::problem::lint::LintProblem::{self, *};

const DANGLES: &str = "the kernel runs later, on a device; by then the reference dangles or points into host memory";
const COPIED_HERE: &str = "it goes to the device here";
const USE_RANDOM_ENGINE: &str = "give each work-item its own `std::minstd_rand random(id + 1)`, and pass it here";
const USE_STREAM: &str = "declare `sycl::stream out(4096, 256, handler)` in the command group, and print to that";
const USE_PRINTF: &str = "print with a `sycl::stream`, or with DPC++'s device `printf`";
/// How many calls of a call chain are quoted with their source. The others become notes.
const MAX_QUOTED_CALLS: usize = 3;

pub(super) fn text(problem: &LintProblem) -> Text {
    match problem {
        ReferenceCapture { names, is_kernel, first_use, launch, fix } => {
            let subject = if *is_kernel { "the kernel" } else { "a lambda that a kernel holds" };
            let advice = match names.iter().any(|name| name == "this") {
                true => "copy the members into local variables, or capture the object by value",
                false => "capture by value",
            };
            Text::new(format!("{subject} captures `{}` by reference", names.join("`, `")))
                .label("captured here")
                .note(DANGLES)
                .with(first_use.as_ref(), |text, at| text.related(format!("`{}` is used here", names[0]), at))
                .with((!is_kernel).then_some(&**launch), |text, at| text.related(COPIED_HERE, at))
                .help(with_fix(advice, fix))
        }
        ReferenceMember { class, field, launch, fix } => {
            let text = Text::new(format!("`{class}` takes the reference `{field}` into a kernel"));
            text.label("a reference").note(DANGLES).related(COPIED_HERE, &**launch).help(with_fix("keep a copy", fix))
        }
        CommaVector { vector, last_operand, is_class, fix } => {
            let last = last_operand.as_ref().map_or("the last value".into(), |text| format!("`{text}`"));
            Text::new(format!("every lane of this `{vector}` gets {last}"))
                .label("a cast of a comma expression")
                .note("this is a vector literal only in OpenCL C; C++ drops all the values but the last")
                .help(with_fix(if **is_class { "call the constructor" } else { "use braces" }, fix))
        }
        HostCall { name, facility, calls, launch, context } => {
            let text = Text::new(format!("a kernel uses `{name}`, which {}", need(*facility)));
            with_calls(text.label("not available on a device"), calls)
                .note_at("the kernel is launched", &**launch, "")
                .help(replacement(name, context).unwrap_or_else(|| advice(*facility).into()))
        }
        NotParsed { file, command } => Text::new(format!("clang gave up on `{file}`, so it was not checked"))
            .note(format!("the command was `{}`", **command)),
        CompileErrors { file, first, count, lacks_sycl_headers } => {
            Text::new(format!("clang cannot compile `{file}`, so it was checked only in part: {first}"))
                .with((**count > 1).then(|| format!("this is the first of {} errors", **count)), Text::note)
                .help(if **lacks_sycl_headers {
                    "name the directory of the SYCL headers, as in `-- -I /opt/intel/oneapi/compiler/latest/include`"
                } else {
                    "give the flags that the file is built with after `--`, or give a compile_commands.json"
                })
        }
    }
}

fn with_fix(advice: &str, fix: &Option<String>) -> String {
    fix.as_ref().map_or(advice.into(), |line| format!("{advice}:\n{line}"))
}

/// Lists the calls from the innermost to the kernel's own.
fn with_calls(text: Text, calls: &[(String, Location)]) -> Text {
    calls.iter().enumerate().rfold(text, |text, (depth, (name, at))| match depth {
        0 => text.related(format!("the kernel calls `{name}` here"), at),
        _ if calls.len() - depth < MAX_QUOTED_CALLS => text.related(format!("through a call of `{name}` here"), at),
        _ => text.note_at(format!("through a call of `{name}`"), at, ""),
    })
}

/// Advice for the calls that have a direct replacement on the device, with the line as it would then read.
fn replacement(name: &str, context: &Option<(String, String)>) -> Option<String> {
    let fix = |new: &str| context.as_ref().map(|(before, after)| format!("{before}{new}{after}"));
    Some(match name.trim_start_matches("std::") {
        "rand" => with_fix(USE_RANDOM_ENGINE, &fix("random")),
        "cout" | "cerr" | "clog" => {
            with_fix(USE_STREAM, &fix("out").map(|line| line.replace("std::endl", "sycl::endl")))
        }
        "printf" => with_fix(USE_PRINTF, &fix("sycl::ext::oneapi::experimental::printf")),
        _ => return None,
    })
}

fn need(facility: HostFacility) -> &'static str {
    match facility {
        Random => "keeps its state on the host",
        Heap => "needs the host's heap",
        InputOutput => "needs the host's input and output",
        Clock => "needs the host's clock",
        Process => "acts on the host's process",
        Threads => "needs the host's threads",
        Exceptions => "needs the host's exceptions",
    }
}

fn advice(facility: HostFacility) -> &'static str {
    match facility {
        Random => "give each work-item a generator of its own, seeded from its id, or draw the numbers on the host",
        Heap => {
            "use an array of fixed size, or allocate on the host with `sycl::malloc_device` and pass the pointer in"
        }
        InputOutput => "print with a `sycl::stream`, or write to a buffer that the host reads",
        Clock => "take the time on the host, or from the event's profiling information",
        Process => "do this on the host; to stop early, set a flag in a buffer and return",
        Threads => "use `sycl::atomic_ref` and barriers",
        Exceptions => "set a flag in a buffer, and throw on the host",
    }
}
