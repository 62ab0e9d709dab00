//! The commands behind an uninitialised value in global memory.

use std::ops::Range;

use super::{Context, Text, join};
use crate::problem::kernel::{EarlierWrite, KernelProblem, MemoryObject, UninitOrigin, WriteEffect};

impl Context<'_> {
    /// Points at the commands that have written around the bytes, or at the one that took their values away.
    pub fn add_writers(self, mut text: Text, problem: &KernelProblem) -> Text {
        let KernelProblem::Uninit(UninitOrigin::Memory(name, object, read), _) = problem else { return text };
        for EarlierWrite { call, effect, bytes, is_whole } in &read.writers {
            let some = if *is_whole { "" } else { "some of " };
            let lead = format!("{some}bytes {} to {} were", bytes.start, bytes.end - 1);
            let command = self.dialect.call(&call.name);
            let site = &call.stack.0;
            let filled = |text: Text, by: &str, tail: &str| {
                text.related("this fills only a part", site).note_at(format!("{lead} written {by}"), site, tail)
            };
            let discarded = |mut text: Text, flag: &str, repair: &str| {
                // The notes so far say that the bytes were never written.
                text.notes.clear();
                let first = read.run.start.max(bytes.start);
                let last = read.run.end.min(bytes.end) - 1;
                let tail = format!(", and bytes {first} to {last} were not written again");
                text.label(format!("{} was discarded", read.part))
                    .related("discarded here", site)
                    .note_at(format!("{lead} discarded by `{command}`"), site, &tail)
                    .help(format!("{flag} gives up the old contents; {repair}"))
            };
            text = match effect {
                WriteEffect::Launch { kernel, global } => {
                    let size = format!(" with global size {}", join(global, " x "));
                    filled(text, &format!("by the launch of `{kernel}`"), &size)
                        .with(swapped_axes(kernel, global, object, &read.run), Text::help)
                }
                WriteEffect::Transfer => filled(text, &format!("by `{command}`"), ""),
                WriteEffect::Mapping => filled(text, &format!("by the host after `{command}`"), ""),
                WriteEffect::CopyOfUnwritten => text
                    .related("this copies unwritten bytes", site)
                    .note_at(format!("{lead} copied by `{command}`"), site, ", from memory that was not all written")
                    .help("write all of that copy's source first, or copy only the part that was written"),
                WriteEffect::Migration => {
                    let repair = format!("leave that flag out, or write {name} again");
                    discarded(text, "CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED", &repair)
                }
                WriteEffect::Invalidation => {
                    let repair = "map with CL_MAP_WRITE, map only the part that changes, or write all of the region";
                    discarded(text, "CL_MAP_WRITE_INVALIDATE_REGION", repair)
                }
            };
        }
        text
    }
}

/// A guarded kernel whose range is transposed writes only a square: the first elements of each row, or the first rows.
fn swapped_axes(kernel: &str, global: &[u64], object: &MemoryObject, run: &Range<u64>) -> Option<String> {
    let (&[first, second] | &[first, second, 1]) = global else { return None };
    let element = object.element()?.size;
    let short = first.min(second);
    let long = first.max(second);
    let start = run.start / element;
    let is_end_of_row = start % long == short && (run.end / element).is_multiple_of(long);
    let is_last_rows = start == short * short && run.end == object.size;
    let has_one_item_each = first.checked_mul(second) == Some(object.size / element);
    (short < long && has_one_item_each && (is_end_of_row || is_last_rows)).then(|| {
        format!(
            "`{kernel}` wrote only a square of {short} x {short} elements, as if the axes of its range were swapped; \
             launch it with {second} x {first}"
        )
    })
}
