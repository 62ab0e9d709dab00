//! Events.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_runtime::checks::flush;
use clsan_runtime::objects::{Context, Event};
use clsan_runtime::order::{Status, scheduler};
use opencl_sys::*;

use super::{context, enqueue};
use crate::opencl::abi::{Id, In, Info, Out, Reply, UserData, unknown_query};
use crate::opencl::error::Result;

fn status_code(status: Status) -> cl_int {
    match status {
        Status::Queued => CL_QUEUED,
        Status::Submitted => CL_SUBMITTED,
        Status::Running => CL_RUNNING,
        Status::Complete => CL_COMPLETE,
        Status::Failed(code) => code,
        Status::InternalError => CL_OUT_OF_RESOURCES,
        Status::Abandoned => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    }
}

/// A list that must not be empty, of events from one context.
pub fn list(count: cl_uint, events: In<Id<Event>>) -> Result<Vec<Arc<Event>>> {
    ensure!(count > 0, CL_INVALID_VALUE, "the list of events is empty");
    let events = events.list("event_list", count as usize)?.into_iter().map(Id::get).collect::<Result<Vec<_>>>()?;
    events.iter().try_for_each(|event| context::check_same(&events[0].context, &event.context, "event"))?;
    Ok(events)
}

query!(clGetEventInfo(event: Id<Event>) = event_info);

fn event_info(event: Id<Event>, name: cl_uint) -> Result<Info> {
    let event = event.get()?;
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => Info::of(Id::exposed(event.queue.as_ref())),
        CL_EVENT_CONTEXT => Info::of(Id::of(&*event.context)),
        CL_EVENT_COMMAND_TYPE => Info::uint(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Info::of(status_code(event.task.poll())),
        CL_EVENT_REFERENCE_COUNT => Info::uint(event.handle.references()),
        _ => return Err(unknown_query(name)),
    })
}

query!(clGetEventProfilingInfo(event: Id<Event>) = event_profiling_info);

fn event_profiling_info(event: Id<Event>, name: cl_uint) -> Result<Info> {
    let event = event.get()?;
    let queue =
        event.queue.as_ref().ok_or_else(|| error!(CL_PROFILING_INFO_NOT_AVAILABLE, "a user event has no times"))?;
    ensure!(
        queue.profiling.load(Relaxed),
        CL_PROFILING_INFO_NOT_AVAILABLE,
        "the queue was created without CL_QUEUE_PROFILING_ENABLE"
    );
    if event.task.poll() != Status::Complete {
        let error = error!(CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not finished");
        return Err(error.help("wait for the event first"));
    }
    let timestamps = event.task.timestamps();
    Ok(Info::ulong(match name {
        CL_PROFILING_COMMAND_QUEUED => timestamps.queued,
        CL_PROFILING_COMMAND_SUBMIT | CL_PROFILING_COMMAND_START => timestamps.started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => timestamps.ended,
        _ => return Err(unknown_query(name)),
    }))
}

entry_points! {
    fn clCreateUserEvent(api, context: Id<Context>) -> Arc<Event> {
        Ok(Event::of_user(api.call(), context.get()?, CL_COMMAND_USER))
    }

    fn clSetUserEventStatus(_, event: Id<Event>, code: cl_int) {
        let event = event.get()?;
        ensure!(event.queue.is_none(), CL_INVALID_EVENT, "the event is a command's, not a user event");
        ensure!(code <= CL_COMPLETE, CL_INVALID_VALUE, "the status is {code}, but must be CL_COMPLETE or negative");
        let status = if code == CL_COMPLETE { Status::Complete } else { Status::Failed(code) };
        ensure!(
            scheduler::set_user_event(&event.task, status),
            CL_INVALID_OPERATION,
            "the event's status was set before"
        );
        Ok(())
    }

    fn clWaitForEvents(_, count: cl_uint, events: In<Id<Event>>) {
        let events = list(count, events)?;
        flush::check_wait(events.iter().filter_map(|event| event.queue.as_deref()));
        let tasks: Vec<_> = events.iter().map(|event| event.task.clone()).collect();
        enqueue::check_outcome(scheduler::wait_all(&tasks))
    }

    fn clRetainEvent(_, event: Id<Event>) {
        event.retain()
    }

    fn clReleaseEvent(_, event: Id<Event>) {
        event.release().map(drop)
    }

    fn clSetEventCallback(
        _, event: Id<Event>, when: cl_int, notify: Option<extern "C" fn(Id<Event>, cl_int, UserData)>, data: UserData,
    ) {
        let event = event.get()?;
        let notify = notify.ok_or_else(|| error!(CL_INVALID_VALUE, "`pfn_notify` is null"))?;
        let when = match when {
            CL_SUBMITTED => Status::Submitted,
            CL_RUNNING => Status::Running,
            CL_COMPLETE => Status::Complete,
            _ => return Err(error!(CL_INVALID_VALUE, "{when} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE")),
        };
        // The callback may use the event even if the program has released it.
        event.task.clone().on(when, move |status| notify(Id::exposed(Some(&event)), status_code(status), data));
        Ok(())
    }
}
