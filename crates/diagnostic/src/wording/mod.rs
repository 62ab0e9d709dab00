//! Turns the facts of a [`Diagnostic`] into English, in the names of the API that the program uses.

mod crash;
mod dialect;
mod difference;
pub mod host;
mod internal;
mod kernel;
mod layout;
mod lint;
mod openmp;
mod text;
mod types;

pub use dialect::{Dialect, LEVEL_ZERO, OPENCL, OPENMP, SYCL};
pub use text::{Note, Related, Text};

use crate::{Diagnostic, Problem};

pub fn text(diagnostic: &Diagnostic, dialect: &Dialect) -> Text {
    let text = match &diagnostic.problem {
        Problem::Kernel(_, problem, execution) => kernel::text(problem, execution, dialect),
        Problem::Launch(problem) => kernel::launch_text(problem, dialect),
        Problem::Host(problem) => host::text(problem, dialect),
        Problem::OpenMp(error) => openmp::text(error),
        Problem::Crash(problem) => crash::text(problem, dialect),
        Problem::Layout(mismatch) => layout::text(mismatch),
        Problem::Type(problem) => types::text(problem, diagnostic.launch.as_ref()),
        Problem::Difference(difference) => difference::text(difference),
        Problem::Lint(problem) => lint::text(problem),
        Problem::Internal(problem) => internal::text(problem, dialect),
    };
    let unfinished = diagnostic.is_unfinished.then_some("the launch never ended, so more work-items may do this");
    text.with(diagnostic.memory_limits.as_ref(), Text::note)
        .with(unfinished, Text::note)
        .with(diagnostic.library_place.as_ref(), |text, place| {
            text.note_at("it happened in a library's code", place, "")
        })
        .with(diagnostic.layout_cause.as_ref(), layout::add_cause)
}

/// `1 byte`, `2 bytes`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn bytes(count: u64) -> String {
    counted(count, "byte")
}

fn integer_name(bits: u64) -> &'static str {
    match bits {
        ..=8 => "char",
        16 => "short",
        32 => "int",
        _ => "long",
    }
}
