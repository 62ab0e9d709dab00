//! The text of each [`MemoryRule`].

use super::bytes;
use super::memory::FOUND_AT_RELEASE;
use crate::problem::host::{Detection, MemoryInfo, MemoryRule};
use crate::wording::{Dialect, Text};

const MAY_BE_CACHED: &str = "a device with memory of its own works on a copy, which only mapping keeps in step";
const GIVEN: &str = "the memory was given to the object";

pub(super) fn text(rule: &MemoryRule, memory: &MemoryInfo, dialect: &Dialect) -> Text {
    match rule {
        MemoryRule::ReadWithoutMap { writer, created } => {
            let name = writer.noun(dialect);
            Text::new(format!("the host reads what {name} wrote to a CL_MEM_USE_HOST_PTR object, without mapping it"))
                .related("enqueued here", &writer.call.stack)
                .note(MAY_BE_CACHED)
                .note_host_address(memory)
                .note_at(GIVEN, created, "")
                .help("map the object with CL_MAP_READ first, or read it into its own array with clEnqueueReadBuffer")
        }
        MemoryRule::ChangedWithoutMap { command, created } => {
            let name = command.noun(dialect);
            Text::new(format!("{name} reads a CL_MEM_USE_HOST_PTR object that the host changed without mapping it"))
                .note(MAY_BE_CACHED)
                .note_host_memory("the memory is in", memory)
                .note_at(GIVEN, created, "")
                .help("change it while it is mapped with CL_MAP_WRITE, or call clEnqueueWriteBuffer afterwards")
        }
        MemoryRule::Misaligned { argument, type_name, needed, actual, created } => {
            let name = &argument.name;
            Text::new(format!(
                "`{name}` points to `{type_name}`, but its CL_MEM_USE_HOST_PTR array is not aligned for that"
            ))
            .label(format!("needs an address aligned to {}", bytes(*needed as usize)))
            .note(format!("the array is aligned to {}, and some drivers use it in place", bytes(**actual as usize)))
            .note_host_memory("it is in", memory)
            .note_at(GIVEN, created, "")
            .help(format!("allocate it with `aligned_alloc({needed}, size)`, or use CL_MEM_COPY_HOST_PTR"))
        }
        MemoryRule::Overlapping { arguments: [first, second], created } => Text::new(format!(
            "kernel `{}` has `{}` and `{}` on the same host memory, and writes it",
            first.kernel, first.name, second.name
        ))
        .related(format!("`{}` was created here", first.name), &created[0])
        .related(format!("`{}` was created here", second.name), &created[1])
        .note("a device with memory of its own has a separate copy for each CL_MEM_USE_HOST_PTR object")
        .note_host_memory("the memory is in", memory)
        .help("pass one buffer for both, or give each its own memory"),
        MemoryRule::OutsideMapping { access, mapped, size, detection } => {
            Text::new(format!("the host {} coarse-grained SVM outside the part that is mapped", access.verb()))
                .with((*detection != Detection::Fault).then_some(FOUND_AT_RELEASE), Text::label)
                .related(format!("{} are mapped here", bytes(**size)), mapped)
                .note_host_address(memory)
                .help("map all that the host uses; the size is in bytes")
        }
        MemoryRule::OtherContext { command } => {
            let family = memory.family().unwrap_or("memory");
            Text::new(format!("{} uses {family} that belongs to another context", command.noun(dialect)))
                .note_host_memory("it is", memory)
                .help("allocate it in the queue's context, or create both queues in one context")
        }
    }
}
