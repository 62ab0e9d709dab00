//! The text of each [`ObjectError`].

use crate::Interface;
use crate::problem::host::ObjectError::*;
use crate::problem::host::*;
use crate::wording::{Dialect, Text};

pub(super) fn text(error: &ObjectError, dialect: &Dialect) -> Text {
    match error {
        ReleasedArgument { argument: ArgumentInfo { kernel, index, name, .. }, memory, created, released } => {
            let noun = memory.map_or("a sampler", AllocationKind::a_noun);
            let note = format!("`{name}` is argument {index}, {noun} created");
            Text::new(format!("kernel `{kernel}` is launched with `{name}` set to {noun} that was released"))
                .with(released.as_ref(), |text, released| text.related("released here", released))
                .with(created.as_ref(), |text, created| text.note_at(note, created, ""))
                .help(
                    "a kernel does not keep its arguments alive, but a command does: \
                     release the object after the launch",
                )
        }
        HandleAsPointer { call, kind, created } => {
            let call = dialect.call(call);
            Text::new(format!(
                "`{call}` is given the handle of {} where it needs a pointer to host memory",
                kind.a_noun()
            ))
            .related("created here", created)
        }
        NotABlock { call, family, pointer } => {
            let pointer = pointer.map_or("a pointer to nothing", PointerClass::a_noun);
            Text::new(format!("`{}` is given {pointer}, which is no {} block", dialect.call(call), family.noun()))
        }
        Leak { leaked, bytes, piles_up } => leak(leaked, dialect)
            .with((**bytes > 0).then(|| format!("{} in all", super::bytes(**bytes))), Text::note)
            .with(
                piles_up.then_some(
                    "the program keeps making these as it launches kernels, so their number grows with the run",
                ),
                Text::note,
            ),
        NonPortableLaunch { kernel, excesses } => {
            let (needs, queries): (Vec<_>, Vec<_>) = excesses.iter().map(excess).unzip();
            Text::new(format!("kernel `{kernel}` needs {}", needs.join(", and ")))
                .help(format!("use less, or choose by {}", queries.join(" and ")))
        }
        NonPortableOrigin { origin, alignment } => {
            Text::new(format!("a sub-buffer starts at byte {origin}, where some GPUs need a multiple of {alignment}"))
                .help("align it to CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is in bits")
        }
        Deadlock { created, other_threads } => {
            let message = match other_threads {
                0 => "the program's only thread waits for a user event that has not been set",
                _ => "a thread waits for a user event that has not been set, and every other thread is blocked",
            };
            Text::new(message)
                .label("this call would never return")
                .related("the event was created here", created)
                .note("clsan set the event, so that the run goes on")
                .help("call clSetUserEventStatus before waiting, or make the call one that does not block")
        }
        WaitUnderAccessor { accessors } => accessors
            .iter()
            .fold(Text::new("the program waits for a command that a live host accessor holds back"), |text, created| {
                text.related("this host accessor is still alive", created)
            })
            .label("this call would never return")
            .note("no other thread can run to destroy the accessor, so clsan ended the program")
            .help("let the accessor go out of scope before waiting, by putting it in a block of its own"),
        ArgumentRace { argument: ArgumentInfo { kernel, name, .. }, launched } => {
            Text::new(format!("a thread sets `{name}` of kernel `{kernel}` between another's setting it and launching"))
                .related("the other thread launches here, with this thread's value", launched)
                .help("give each thread its own kernel object, or hold one lock from the first argument to the launch")
        }
        Unflushed { call, other } => {
            let call = dialect.call(call);
            Text::new(format!("`{call}` waits for {} on another queue, which was not flushed", other.noun(dialect)))
                .related("enqueued here", &other.call.stack)
                .note("a driver may hold commands back until their queue is flushed, and the wait then never ends")
                .help("call clFlush on that queue first")
        }
        BuildFailed { message, call, options, errors, .. } => {
            let called = |text: Text, call: &CallInfo| {
                text.related(format!("`{}` was called here", dialect.call(&call.name)), &call.stack)
            };
            let more = format!("this is the first of {errors} errors; CL_PROGRAM_BUILD_LOG has them all");
            Text::new(message)
                .with(call.as_ref(), called)
                .with((!options.is_empty()).then(|| format!("the options were `{options}`")), Text::note)
                .with((*errors > 1).then_some(more), Text::note)
        }
        DeviceLost(error) => Text::new(format!("a buffer's contents were lost, since the device failed: {error}")),
    }
}

fn leak(leaked: &Leaked, dialect: &Dialect) -> Text {
    match leaked {
        Leaked::Block(kind) => {
            Text::new(format!("{} is never freed", kind.a_noun())).help(format!("call {}", kind.free_call(dialect)))
        }
        Leaked::Object { kind, call, references } => {
            let release =
                |object: &str| format!("call clRelease{object} once for its creation and once for each retain");
            let help = match kind {
                _ if Interface::of_call(call) == Interface::LevelZero => format!("call {}", destroy_call(*kind)),
                ObjectKind::Event => {
                    "waiting for an event does not release it: call clReleaseEvent, or ask for no event".into()
                }
                ObjectKind::Queue => release("CommandQueue"),
                ObjectKind::Memory => release("MemObject"),
                _ => release(&format!("{kind:?}")),
            };
            let verb = if Interface::of_call(call) == Interface::LevelZero { "destroyed" } else { "released" };
            Text::new(format!("{} made by `{}` is never {verb}", kind.a_noun(), dialect.call(call)))
                .with((*references > 1).then(|| format!("{references} references are left")), Text::note)
                .help(help)
        }
    }
}

/// Level Zero's function that destroys an object.
fn destroy_call(kind: ObjectKind) -> String {
    match kind {
        ObjectKind::Queue => "zeCommandQueueDestroy".into(),
        ObjectKind::Memory => "zeImageDestroy".into(),
        ObjectKind::BuildLog => "zeModuleBuildLogDestroy".into(),
        _ => format!("ze{kind:?}Destroy"),
    }
}

/// What a launch needs, and the query that gives the device's limit.
fn excess((resource, used, limit): &(Resource, u64, u64)) -> (String, &'static str) {
    let (unit, query) = match resource {
        Resource::GroupSize => ("work-items in a group", "CL_KERNEL_WORK_GROUP_SIZE"),
        Resource::GroupDepth => ("work-items along a group's third dimension", "CL_DEVICE_MAX_WORK_ITEM_SIZES"),
        Resource::LocalBytes => ("bytes of local memory", "CL_DEVICE_LOCAL_MEM_SIZE"),
        Resource::ConstantBytes => ("bytes of constant memory", "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE"),
        Resource::ConstantArguments => ("constant arguments", "CL_DEVICE_MAX_CONSTANT_ARGS"),
    };
    (format!("{used} {unit}, where some GPUs offer only {limit}"), query)
}
