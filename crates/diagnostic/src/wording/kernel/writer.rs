//! The command that left part of a buffer unwritten, which is usually the faulty line.

use std::ops::Range;

use super::{Text, join};
use crate::problem::kernel::{LastWrite, MemoryObject, WritingCommand};
use crate::wording::Dialect;

/// `run` holds the offsets of the unwritten bytes.
pub fn add(text: Text, write: &LastWrite, object: &MemoryObject, run: &Range<u64>, dialect: &Dialect) -> Text {
    let LastWrite { writer, bytes } = write;
    let name = &object.name;
    match &writer.command {
        WritingCommand::Discard(call) => text
            .related(format!("`{}` discarded the contents here", dialect.call(call)), &writer.stack)
            .help(format!("keep the contents, or write {name} again before this launch")),
        WritingCommand::Transfer(call) => {
            // An unmap, or a copy of unwritten bytes, covers more than it writes.
            let is_exact = !bytes.contains(&run.start);
            let covered = if is_exact { format!("bytes {} to {}", bytes.start, bytes.end - 1) } else { "to it".into() };
            text.related(format!("`{}` last wrote {covered} here", dialect.call(call)), &writer.stack)
        }
        WritingCommand::Launch { kernel, dimensions, global } => {
            let global = &global[..*dimensions];
            let label = format!("kernel `{kernel}` last wrote to it here, with global size {}", join(global, " x "));
            text.related(label, &writer.stack).with(swapped_axes(kernel, global, object, run), Text::help)
        }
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
