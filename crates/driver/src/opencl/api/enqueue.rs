//! What all `clEnqueue…` functions share.

use std::sync::Arc;

use clsan_runtime::checks::flush;
use clsan_runtime::commands::{Enqueue, TransferEnd};
use clsan_runtime::memory::Span;
use clsan_runtime::objects::{Event, Memory, Queue};
use clsan_runtime::order::{Status, Task, scheduler};
use opencl_sys::*;

use super::device::nullness;
use super::memory::host_span;
use super::{context, flags};
use crate::opencl::abi::{Api, Id, In, Out};
use crate::opencl::error::{Error, Result};

/// Defines `clEnqueue…` functions, adding the parameters that they all have: the queue first, and [`Events`] last.
///
/// A body gets those as an [`Enqueue`], validates its own parameters and returns the command's task. The attribute
/// gives the command's type and, if there is one, the parameter that makes the call blocking.
macro_rules! commands {
    ($(
        #[command($command_type:ident $(, $blocking:ident)?)]
        fn $function:ident($enqueue:ident $(, $parameter:ident: $type:ty)* $(,)?) $body:block
    )*) => {$(
        entry_points! {
            fn $function(
                api, queue: Id<Queue>, $($parameter: $type,)* count: cl_uint, waits: In<Id<Event>>,
                event: Out<Id<Event>>,
            ) {
                use $crate::opencl::api::enqueue::{Events, run};
                run(api, $command_type, CL_FALSE $(| $blocking)?, queue, Events(count, waits, event), |$enqueue| $body)
            }
        }
    )*};
}

/// The parameters that end every command: `num_events_in_wait_list`, `event_wait_list` and `event`.
#[derive(Clone, Copy)]
pub struct Events(pub cl_uint, pub In<Id<Event>>, pub Out<Id<Event>>);

/// Validates the parameters that every command has. `body` then checks the command's own and enqueues it.
pub fn run(
    api: &Api,
    command_type: cl_command_type,
    blocking: cl_bool,
    queue: Id<Queue>,
    Events(count, list, event): Events,
    body: impl FnOnce(&Enqueue) -> Result<Arc<Task>>,
) -> Result {
    let queue = queue.get()?;
    ensure!(
        list.is_null() == (count == 0),
        CL_INVALID_EVENT_WAIT_LIST,
        "the wait list is {}, and its length is {count}",
        nullness(list.is_null())
    );
    let bad_list = |error: Error| error.recode(code!(CL_INVALID_EVENT_WAIT_LIST));
    let waits = list.list("event_wait_list", count as usize).map_err(bad_list)?.into_iter().map(|event| {
        let event = event.get().map_err(bad_list)?;
        context::check_same(&queue.context, &event.context, "event in the wait list")?;
        flush::note_wait(|| api.call(), &queue, &event);
        Ok(event.task.clone())
    });
    let waits = waits.collect::<Result<_>>()?;
    event.check("event")?;

    let enqueue = Enqueue { call: api.call(), queue, waits, blocking: blocking != CL_FALSE };
    let task = body(&enqueue)?;
    if enqueue.blocking {
        flush::check_wait(std::iter::once(&*enqueue.queue));
        check_outcome(scheduler::wait(&task))?;
    }
    if !event.is_null() {
        event.set("event", Id::of(&Event::of_command(enqueue.queue, command_type, task)))?;
    }
    Ok(())
}

/// Like [`run`], for a map command. `body` also returns the address, or `None` if memory has run out.
pub fn run_map(
    api: &Api,
    command_type: cl_command_type,
    blocking: cl_bool,
    queue: Id<Queue>,
    events: Events,
    body: impl FnOnce(&Enqueue) -> Result<Option<(Arc<Task>, usize)>>,
) -> Result<usize> {
    let mut mapped = 0;
    run(api, command_type, blocking, queue, events, |enqueue| {
        let out_of_memory = || error!(CL_MAP_FAILURE, "the system has no room for the mapped region");
        let (task, address) = body(enqueue)?.ok_or_else(out_of_memory)?;
        mapped = address;
        Ok(task)
    })?;
    Ok(mapped)
}

pub fn check_outcome(status: Status) -> Result {
    match status {
        Status::Complete => Ok(()),
        // No finding: either the program made the event fail, or clsan has already reported why.
        _ => {
            Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event that was waited for has failed").quiet())
        }
    }
}

/// A memory object of the queue's context.
pub fn memory(enqueue: &Enqueue, id: Id<Memory>) -> Result<Arc<Memory>> {
    let memory = id.get()?;
    context::check_same(&enqueue.queue.context, &memory.context, "memory object")?;
    Ok(memory)
}

pub fn buffer(enqueue: &Enqueue, id: Id<Memory>) -> Result<Arc<Memory>> {
    let memory = memory(enqueue, id)?;
    ensure!(memory.view.image.is_none(), CL_INVALID_MEM_OBJECT, "an image is given where a buffer is needed");
    Ok(memory)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToHost,
    FromHost,
}

/// Copies between bytes of a memory object and the `host` bytes, which count from `pointer`.
pub fn transfer(
    enqueue: &Enqueue,
    direction: Direction,
    memory: Arc<Memory>,
    span: Span,
    pointer: usize,
    host: Span,
) -> Result<Arc<Task>> {
    let host = host_span("ptr", pointer, host)?;
    match direction {
        Direction::ToHost => flags::check_host_reads(&memory)?,
        Direction::FromHost => flags::check_host_writes(&memory)?,
    }
    let on_host = TransferEnd::host_from(enqueue.call, pointer, host, memory.view.image.as_ref());
    let on_device = TransferEnd::object(memory, span);
    Ok(match direction {
        Direction::ToHost => enqueue.copy(on_device, on_host),
        Direction::FromHost => enqueue.copy(on_host, on_device),
    })
}

/// The `region` of a command on a rectangle or an image.
pub fn read_region(region: In<[usize; 3]>) -> Result<[usize; 3]> {
    let region = region.get("region")?;
    if region.contains(&0) {
        let error = error!(CL_INVALID_VALUE, "the region {region:?} is empty");
        return Err(error.help("give 1 for a dimension that is not used"));
    }
    Ok(region)
}
