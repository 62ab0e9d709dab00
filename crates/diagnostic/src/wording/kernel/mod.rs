//! The text of each [`KernelProblem`]: what happened, to which memory, in which work-items, and what usually repairs it.

mod access;
mod image;
mod memory;
mod overrun;
mod printf;
mod problems;
mod race;
mod values;

use super::{Dialect, Note, Text};
use crate::Kind;
use crate::problem::kernel::{Execution, KernelProblem, LaunchProblem, LaunchRange, WorkItemId};

/// What every sentence about a kernel may draw on.
#[derive(Clone, Copy)]
struct Context<'a> {
    execution: &'a Execution,
    dialect: &'a Dialect,
}

pub(super) fn text(problem: &KernelProblem, execution: &Execution, dialect: &Dialect) -> Text {
    let context = Context { execution, dialect };
    let Execution { kernel, launch, range, first, last, count, .. } = execution;
    let mut text = context.problem(problem).with(problem.object(), |text, object| context.describe(text, object));
    let also = if matches!(problem, KernelProblem::Race { .. }) { "this races too" } else { "also used here" };
    text = execution.other_places.iter().fold(text, |text, place| text.related(also, place));
    text = execution.callers.iter().fold(text, Text::caller);
    if *count > 1 {
        let [first, last] = [first, last].map(|item| id(range, item.global));
        let note = format!("{count} work-items did this, from {first} to {last}");
        text.notes.insert(0, Note { text: note, ..Note::default() });
        text.memory_note = text.memory_note.map(|index| index + 1);
    }
    if execution.is_endless {
        text = text.note("the launch was stopped here, since there was no end to these accesses");
    }
    let lead = text.label.take().map(|label| label + ", ").unwrap_or_default();
    let [global, local] = [range.global, range.local].map(|size| join(&range.in_source_order(&size), " x "));
    let offset =
        if range.offset == [0; 3] { String::new() } else { format!(", from offset {}", id(range, range.offset)) };
    let sizes = format!(" with global size {global} and local size {local}{offset}");
    text.label(format!("{lead}in {} of kernel `{kernel}`", who(range, first))).note_at("launched", launch, &sizes)
}

pub(super) fn launch_text(problem: &LaunchProblem) -> Text {
    let cannot_run = |kernel, reason| Text::new(format!("clsan cannot run kernel `{kernel}`: {reason}"));
    match problem {
        LaunchProblem::Unsupported { kernel, reason } => cannot_run(kernel, reason),
        LaunchProblem::OutOfResources { kernel, reason } => {
            cannot_run(kernel, reason).help("free some memory, or raise the limits that the process runs under")
        }
        LaunchProblem::OnDevice { kind, group } => {
            let what = match kind {
                Kind::ImageBounds => "an access outside an image",
                Kind::DivisionByZero => "an integer division by zero",
                Kind::BarrierDivergence => "a barrier that only part of a group reached",
                Kind::Assertion => "a trap",
                _ => "an access that its memory does not allow",
            };
            Text::new(format!("{what} on the device"))
                .note(format!("it first happened in the group with linear id {}", group.0))
                .note("that did not happen on the CPU, so it depends on rounding, on the order of work-items or on unwritten memory")
                .help("run once without --device, where races and unwritten values are checked in full")
        }
    }
}

fn who(range: &LaunchRange, item: &WorkItemId) -> String {
    match item.local {
        Some(_) => format!("work-item {}", id(range, item.global)),
        None => format!("an asynchronous copy of group {}", id(range, item.group)),
    }
}

fn id(range: &LaunchRange, id: [u64; 3]) -> String {
    tuple(&range.in_source_order(&id))
}

fn join(numbers: &[u64], separator: &str) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator)
}

fn tuple(numbers: &[u64]) -> String {
    if numbers.len() == 1 { join(numbers, "") } else { format!("({})", join(numbers, ", ")) }
}
