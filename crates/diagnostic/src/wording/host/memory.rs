//! The text of each [`MemoryError`].

use super::{pointer, rules};
use crate::problem::host::MemoryError::*;
use crate::problem::host::*;
use crate::wording::{Dialect, Text};

const NOT_WAITED_FOR: &str = "enqueued here, and not waited for since";
pub(super) const FOUND_AT_RELEASE: &str = "the write came before this call";

pub(super) fn text(error: &MemoryError, memory: &MemoryInfo, dialect: &Dialect) -> Text {
    let allocation = memory.class.allocation();
    let family = memory.family().unwrap_or("a mapped region");
    let first_byte = memory.bytes.start;
    let byte_range = format!("bytes {first_byte} to {}", memory.bytes.end.saturating_sub(1));
    let host_verb = |access: &Option<Access>| access.map_or("uses", Access::verb);
    let freed_verb = |is_realloc: &bool| if *is_realloc { "reallocated" } else { "freed" };
    let wait_first = |text: Text| text.help(format!("wait for the command first, {}", dialect.how_to_wait));
    let early_use = |verb: &str, command: &CommandInfo, access: &Access| {
        let command = command.noun(dialect);
        wait_first(Text::new(format!("the host {verb} memory that {command} {}, before waiting for it", access.verb())))
    };
    match error {
        EarlyUse { host, command, access } => {
            let text = early_use(host_verb(host), command, access).related(NOT_WAITED_FOR, &command.call.stack);
            match allocation {
                Some(_) => text.note_host_address(memory),
                None => text.note_host_memory(
                    &format!("the address is byte {first_byte} of the transfer's memory, in"),
                    memory,
                ),
            }
        }
        EarlyUseOfMapping { host, command } => {
            let message = format!("the host {} a region before waiting for the command that maps it", host_verb(host));
            wait_first(Text::new(message)).related(NOT_WAITED_FOR, &command.call.stack)
        }
        ChangedAfterEnqueue { command, access } => {
            let changed =
                if memory.bytes.len() == 1 { format!("byte {first_byte}") } else { format!("one of {byte_range}") };
            early_use("writes", command, access)
                .label(format!("{changed} of the host memory changed after this call"))
                .note_host_memory("the memory is in", memory)
        }
        Unordered(accesses) => {
            let [first, second] =
                accesses.each_ref().map(|(command, access)| format!("{} {}", command.noun(dialect), access.verb()));
            let noun = allocation.map_or("host memory", AllocationKind::a_noun);
            let subject = allocation.map_or("the memory is in".into(), |_| format!("both touch {byte_range} of"));
            Text::new(format!("{second} {noun} that {first}, and nothing orders the two"))
                .label("may run before, during or after the other command")
                .related(format!("{} was enqueued here", accesses[0].0.noun(dialect)), &accesses[0].0.call.stack)
                .note(dialect.unordered_commands)
                .note_host_memory(&subject, memory)
                .help(dialect.order_commands)
        }
        Overrun { access, detection } => overrun(*access, *detection, memory),
        Denied { access, denial, since } => denied(*access, *denial, since, family, dialect).note_host_address(memory),
        WriteToReadMapping { mapped, detection } => {
            Text::new("the host writes to memory that is mapped only for reading")
                .label(match detection {
                    Detection::Fault => format!("byte {first_byte} of the mapped region"),
                    _ => FOUND_AT_RELEASE.into(),
                })
                .related("mapped here with CL_MAP_READ", mapped)
                .note("a device with memory of its own never sees the write")
                .help("map with CL_MAP_READ | CL_MAP_WRITE")
        }
        AccessWhileMapped { command, access, mapped, is_writable } => {
            let mode = if *is_writable { "writing" } else { "reading" };
            Text::new(format!("{} {} memory that is mapped for {mode}", command.noun(dialect), access.verb()))
                .related("mapped here", mapped)
                .note(format!("{byte_range} are mapped, and belong to the host until they are unmapped"))
                .note_host_memory("it is", memory)
                .help(
                    "unmap the region before this command; across queues, also make the command wait for the unmapping",
                )
        }
        MappedTwice { call, first } => {
            Text::new(format!("`{}` maps for writing a region that is already mapped for writing", dialect.call(call)))
                .related("first mapped here", first)
                .note("each mapping may be a separate copy, so writes through one can be lost")
                .note_host_memory("the memory is", memory)
                .help("unmap the first region, or keep using its pointer")
        }
        ShortPointer { call, shortfall } => pointer::short(dialect.call(call), shortfall, memory),
        ShortParameter { name, needed, available } => pointer::short_parameter(name, *needed, *available, memory),
        UnterminatedString { name, available } => pointer::unterminated(name, *available, memory),
        DanglingPointer { call, freed } => {
            pointer::dangling(&format!("`{}` is given", dialect.call(call)), freed, memory)
        }
        DanglingParameter { name, freed } => pointer::dangling(&format!("`{name}` points to"), freed, memory),
        FreedBacking { command, freed, is_realloc, created } => {
            let verb = freed_verb(is_realloc);
            Text::new(format!(
                "{} uses a CL_MEM_USE_HOST_PTR object whose host memory was {verb}",
                command.noun(dialect)
            ))
            .related(format!("{verb} here"), freed)
            .related("the object was created here", created)
            .note_host_memory("the memory is", memory)
            .help("keep the memory until the object is destroyed, or create it with CL_MEM_COPY_HOST_PTR")
        }
        FreedInUse { command, is_realloc, object } => {
            let verb = freed_verb(is_realloc);
            Text::new(format!("host memory is {verb} while {} may still use it", command.noun(dialect)))
                .related(NOT_WAITED_FOR, &command.call.stack)
                .note_host_memory("the memory is", memory)
                .help(format!("{} for its event or its queue before freeing the memory", dialect.wait_for_transfer))
                .with(object.as_ref(), |text, object| {
                    text.related("given to a CL_MEM_USE_HOST_PTR object here", object).help(
                        "wait for the command before freeing the memory, \
                             or free it in the object's destructor callback",
                    )
                })
        }
        Expired { command, is_other_call } => expired(command.as_ref(), *is_other_call, memory, dialect),
        BlockFreedInUse { command, is_enqueued } => {
            Text::new(format!("{family} is freed while {} may still use it", command.noun(dialect)))
                .related(NOT_WAITED_FOR, &command.call.stack)
                .note_host_memory("it is", memory)
                .help(match allocation {
                    _ if *is_enqueued => "put the command's event in the wait list of clEnqueueSVMFree",
                    Some(AllocationKind::Usm(_)) => dialect.usm_free_does_not_wait,
                    _ => "clSVMFree does not wait for commands: call clFinish first, or use clEnqueueSVMFree",
                })
        }
        FreeInOtherContext { call } => {
            Text::new(format!("`{}` frees {family} that belongs to another context", dialect.call(call)))
                .note_host_memory("it is", memory)
        }
        DoubleFree { first } => Text::new(format!("{family} is freed twice"))
            .related("first freed here", first)
            .note_host_memory("it is", memory),
        InteriorFree { call } => {
            Text::new(format!("`{}` is given a pointer that is not the start of its block", dialect.call(call)))
                .note_host_address(memory)
                .help("pass the pointer that the allocation returned")
        }
        Rule(rule) => rules::text(rule, memory, dialect),
        LibcFree => Text::new(format!("{family} is passed to `free` or `delete`"))
            .note_host_memory("it is", memory)
            .help(match allocation.filter(|kind| kind.is_block()) {
                Some(kind) => format!("free it with {}", kind.free_call(dialect)),
                None => "give it back with clEnqueueUnmapMemObject".into(),
            }),
    }
}

fn overrun(access: Access, detection: Detection, memory: &MemoryInfo) -> Text {
    let noun = memory.class.allocation().map_or("host memory", AllocationKind::a_noun);
    // At exit the finding itself is at the allocation.
    let origin = memory.origin.as_ref().filter(|_| detection != Detection::AtExit);
    let text = Text::new(format!("the host {} past the end of {noun}", access.verb()))
        .with(origin, |text, origin| text.related("its size was given here", origin))
        .note_host_address(memory)
        .help("check the index, and that the size was given in bytes and not in elements");
    match detection {
        Detection::Fault => text,
        Detection::AtRelease => text.label(FOUND_AT_RELEASE),
        Detection::AtExit => text.label("the write was found as the program ended"),
    }
}

fn denied(access: Access, denial: Denial, since: &Option<CallStack>, family: &str, dialect: &Dialect) -> Text {
    let ended = match denial {
        Denial::ObjectReleased => "released with its memory object",
        Denial::Freed => "freed",
        _ => "unmapped",
    };
    let uses = |what: &str| Text::new(format!("the host {} {what}", access.verb()));
    let text = match denial {
        Denial::Unmapped | Denial::ObjectReleased => uses(&format!("a mapped region after it was {ended}"))
            .help("finish with the pointer first, or map the region again and use the new pointer"),
        Denial::NotMapped => uses("coarse-grained SVM that is not mapped").help(
            "put the access between clEnqueueSVMMap and clEnqueueSVMUnmap, \
                 or allocate with CL_MEM_SVM_FINE_GRAIN_BUFFER",
        ),
        Denial::DeviceOnly => uses("USM that only the device can reach")
            .help(format!("copy the data with {}, or allocate it with {}", dialect.usm_copy, dialect.usm_shared_alloc)),
        Denial::Freed => uses(&format!("{family} that was freed")),
    };
    text.with(since.as_ref(), |text, since| text.related(format!("{ended} here"), since))
}

fn expired(command: Option<&CommandInfo>, is_other_call: bool, memory: &MemoryInfo, dialect: &Dialect) -> Text {
    let user = command.map_or("a command".into(), |command| command.noun(dialect));
    let fate = match memory.class {
        MemoryClass::Stack(_) => "on the stack of a function that has returned",
        MemoryClass::Heap => "that was freed",
        _ => "that was given back to the system",
    };
    let enqueued = command.filter(|_| is_other_call).map(|command| &command.call.stack);
    Text::new(format!("{user} uses host memory {fate}"))
        .label(format!("the memory was handed to {} here", dialect.api))
        .with(enqueued, |text, enqueued| text.related(format!("{user} was enqueued here"), enqueued))
        .with(memory.is_exact().then_some("the memory was"), |text, subject| text.note_host_memory(subject, memory))
        .help("wait for the command before the memory goes, or give it memory that lives longer")
}
