//! Turns the facts of a [`Diagnostic`] into English, in the names of the API that the program uses.
#![allow(dead_code)]

mod dialect;
pub mod host;
mod internal;
mod kernel;
mod lint;
mod text;

pub use dialect::{Dialect, OPENCL, SYCL};
pub use text::{Note, Related, Text};

use crate::{Diagnostic, Problem};

pub fn text(diagnostic: &Diagnostic, dialect: &Dialect) -> Text {
    let text = match &diagnostic.problem {
        Problem::Kernel(_, problem, execution) => kernel::text(problem, execution, dialect),
        Problem::Launch(problem) => kernel::launch_text(problem),
        Problem::Host(problem) => host::text(problem, dialect),
        Problem::Lint(problem) => lint::text(problem, dialect),
        Problem::Internal(problem) => internal::text(problem, dialect),
        Problem::Worded(_) => {
            let Diagnostic { message, label, related, notes, help, memory, .. } = diagnostic.clone();
            let memory_note = notes.iter().position(|note| Some(note) == memory.as_ref());
            Text { message, label, related, notes, help, memory_note }
        }
    };
    text.with(diagnostic.memory_limits.as_ref(), Text::note)
        .with(diagnostic.is_unfinished.then_some("the launch never ended, so more work-items may do this"), Text::note)
}

/// `1 byte`, `2 bytes`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn bytes(count: u64) -> String {
    counted(count, "byte")
}
