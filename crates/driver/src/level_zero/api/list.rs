//! Command lists, what all `zeCommandListAppend…` functions share, and the commands that only order others.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{ObjectKind, SyncError};
use clsan_runtime::order::LastUses;
use clsan_runtime::{findings, handles};

use super::{context, event, memory, queue};
use crate::level_zero::abi::{Api, Descriptor, DeviceId, Id, In, Out, check_flags};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{CommandList, Context, Event, ListMode, Recording};
use crate::level_zero::submission::{Command, Entry, Stream, Work, wait_for_stream};
use crate::level_zero::sys::{ListDesc, QueueDesc};

/// Defines `zeCommandListAppend…` functions, adding the parameters that most have: the list first, and [`Events`] last.
///
/// A body validates its own parameters and returns the command's [`Work`].
macro_rules! appends {
    ($($(#[$doc:meta])* fn $function:ident($api:ident, $list:pat $(, $name:tt: $type:ty)* $(,)?) $body:block)*) => {$(
        entry_points! {
            $(#[$doc])*
            fn $function(
                $api, list: Id<CommandList>, $($name: $type,)* signal: Id<Event>, count: u32, waits: In<Id<Event>>,
            ) {
                use $crate::level_zero::api::list::{Events, append};
                append($api, list, Events(signal, count, waits), |$list| $body)
            }
        }
    )*};
}

/// The parameters that end a command: `hSignalEvent`, `numWaitEvents` and `phWaitEvents`.
#[derive(Clone, Copy)]
pub struct Events(pub Id<Event>, pub u32, pub In<Id<Event>>);

impl Events {
    pub fn none() -> Self {
        Self(Id::at(0), 0, In::NULL)
    }

    fn command(self, api: &Api, list: &CommandList, work: Work) -> Result<Command> {
        let Self(signal, count, waits) = self;
        ensure!(count == 0 || !waits.is_null(), INVALID_SIZE, "`phWaitEvents` is null, and `numWaitEvents` is {count}");
        let signal = (!signal.is_null()).then(|| event::of_context(&list.context, signal)).transpose()?;
        let waits = event::list(&list.context, "phWaitEvents", count, waits)?;
        Ok(Command { call: api.call(), work, waits, signal })
    }
}

/// Records a command, or submits it if the list is immediate. `work` checks the command's own parameters.
pub fn append(
    api: &Api,
    list: Id<CommandList>,
    events: Events,
    work: impl FnOnce(&CommandList) -> Result<Work>,
) -> Result {
    let list = list.get()?;
    let command = Arc::new(events.command(api, &list, work(&list)?)?);
    match &list.mode {
        ListMode::Immediate { stream, .. } => queue::submit(api, stream, [Entry::new(command)]),
        ListMode::Recorded { recording, .. } => {
            let mut recording = recording.lock();
            if recording.is_closed {
                let error = error!(INVALID_ARGUMENT, "the command list is closed");
                return Err(error.help("call zeCommandListReset before recording it again"));
            }
            command.signal.iter().for_each(|event| event.current().expect(command.call));
            recording.commands.push(command);
            Ok(())
        }
    }
}

/// Reports the end of an object that a command needs, unless the host has waited for that.
pub fn check_unused(api: &Api, kind: ObjectKind, uses: &LastUses, is_reset: bool) {
    if let Some(task) = uses.pending() {
        findings::report(api.call().stack, SyncError::EndedInUse { kind, is_reset, command: task.info() });
    }
}

fn clear(api: &Api, list: &CommandList, is_reset: bool) {
    match &list.mode {
        ListMode::Immediate { stream, .. } => queue::close(stream),
        ListMode::Recorded { recording, .. } => {
            let Recording { uses, .. } = std::mem::take(&mut *recording.lock());
            check_unused(api, ObjectKind::CommandList, &uses, is_reset);
        }
    }
}

fn immediate(list: &CommandList) -> Result<(u32, &Arc<Stream>)> {
    match &list.mode {
        ListMode::Immediate { index, stream } => Ok((*index, stream)),
        ListMode::Recorded { .. } => Err(error!(INVALID_ARGUMENT, "the command list is not an immediate one")),
    }
}

/// With events to wait for, a barrier does not wait for the earlier commands.
fn barrier(Events(_, count, _): Events) -> Work {
    if count == 0 { Work::BARRIER } else { Work::WAIT }
}

entry_points! {
    fn zeCommandListCreate(
        api, context: Id<Context>, device: DeviceId, descriptor: Descriptor<ListDesc>,
    ) -> Arc<CommandList> {
        const IN_ORDER: u32 = 1 << 3;
        let context = context::with_device(context, device)?;
        let ListDesc { ordinal, flags } = descriptor.get(api)?;
        queue::check_ordinal(ordinal)?;
        check_flags("flags", flags, 0b11_1111)?;
        let mode = ListMode::Recorded { is_in_order: flags & IN_ORDER != 0, recording: Default::default() };
        Ok(handles::create(api.call(), |handle| CommandList { handle, context, ordinal, mode }))
    }

    fn zeCommandListCreateImmediate(
        api, context: Id<Context>, device: DeviceId, descriptor: Descriptor<QueueDesc>,
    ) -> Arc<CommandList> {
        let context = context::with_device(context, device)?;
        let descriptor @ QueueDesc { ordinal, index, .. } = descriptor.get(api)?;
        let mode = ListMode::Immediate { index, stream: queue::new_stream(api, &context, descriptor, true)? };
        Ok(handles::create(api.call(), |handle| CommandList { handle, context, ordinal, mode }))
    }

    fn zeCommandListDestroy(api, list: Id<CommandList>) {
        list.release().map(|list| list.iter().for_each(|list| clear(api, list, false)))
    }

    fn zeCommandListReset(api, list: Id<CommandList>) {
        list.get().map(|list| clear(api, &list, true))
    }

    fn zeCommandListClose(_, list: Id<CommandList>) {
        if let ListMode::Recorded { recording, .. } = &list.get()?.mode {
            recording.lock().is_closed = true;
        }
        Ok(())
    }

    fn zeCommandListHostSynchronize(api, list: Id<CommandList>, timeout: u64) {
        wait_for_stream(api, immediate(&*list.get()?)?.1, timeout)
    }

    fn zeCommandListGetDeviceHandle(_, list: Id<CommandList>, device: Out<DeviceId>) {
        list.get().and_then(|_| device.put("phDevice", DeviceId::ours()))
    }

    fn zeCommandListGetContextHandle(_, list: Id<CommandList>, context: Out<Id<Context>>) {
        context.put("phContext", Id::of(&*list.get()?.context))
    }

    fn zeCommandListGetOrdinal(_, list: Id<CommandList>, ordinal: Out<u32>) {
        ordinal.put("pOrdinal", list.get()?.ordinal)
    }

    fn zeCommandListImmediateGetIndex(_, list: Id<CommandList>, index: Out<u32>) {
        index.put("pIndex", immediate(&*list.get()?)?.0)
    }

    fn zeCommandListIsImmediate(_, list: Id<CommandList>, answer: Out<u8>) {
        answer.put("pIsImmediate", matches!(list.get()?.mode, ListMode::Immediate { .. }).into())
    }

    fn zeCommandListAppendBarrier(api, list: Id<CommandList>, signal: Id<Event>, count: u32, waits: In<Id<Event>>) {
        let events = Events(signal, count, waits);
        append(api, list, events, |_| Ok(barrier(events)))
    }

    /// It orders the execution of commands as a whole barrier does. Only its flush is limited to the ranges.
    fn zeCommandListAppendMemoryRangesBarrier(
        api, list: Id<CommandList>, range_count: u32, sizes: In<usize>, ranges: In<usize>, signal: Id<Event>,
        count: u32, waits: In<Id<Event>>,
    ) {
        let events = Events(signal, count, waits);
        append(api, list, events, |_| {
            let sizes = sizes.list("pRangeSizes", range_count as usize)?;
            for (address, size) in ranges.list("pRanges", sizes.len())?.into_iter().zip(sizes) {
                memory::bytes(api, "pRanges[i]", address, size)?.resolve(api.call());
            }
            Ok(barrier(events))
        })
    }

    fn zeCommandListImmediateAppendCommandListsExp(
        api, list: Id<CommandList>, list_count: u32, lists: In<Id<CommandList>>, signal: Id<Event>, count: u32,
        waits: In<Id<Event>>,
    ) {
        let list = list.get()?;
        let (_, stream) = immediate(&list)?;
        let first = Events(Id::at(0), count, waits).command(api, &list, Work::WAIT)?;
        let last = Events(signal, 0, In::NULL).command(api, &list, Work::BARRIER)?;
        let first = Entry::new(first.into());
        let entries = queue::entries_of(api, &list.context, list_count, lists)?;
        queue::submit(api, stream, [first].into_iter().chain(entries).chain([Entry::new(last.into())]))
    }
}
