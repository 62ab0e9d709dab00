//! Command queues, and the execution of recorded lists.

use std::sync::{Arc, Weak};

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_runtime::handles;
use parking_lot::Mutex;

use super::{context, device, fence};
use crate::level_zero::abi::{Api, Descriptor, DeviceId, Id, In, Out, check_enum, check_flags};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{CommandList, Context, Fence, ListMode, Queue};
use crate::level_zero::submission::{Entry, Stream, check_drained, wait_for_stream};
use crate::level_zero::sys::QueueDesc;

/// Every stream of the device, and some that have been dropped.
static STREAMS: Mutex<Vec<Weak<Stream>>> = Mutex::new(Vec::new());

pub fn check_ordinal(ordinal: u32) -> Result {
    if ordinal != 0 {
        let error = error!(INVALID_ARGUMENT, "the ordinal is {ordinal}, but the device has one queue group");
        return Err(error.help("choose it by the flags that zeDeviceGetCommandQueueGroupProperties gives"));
    }
    Ok(())
}

/// For a queue or an immediate list. Only the list can be in order.
pub fn new_stream(api: &Api, context: &Context, descriptor: QueueDesc, is_list: bool) -> Result<Arc<Stream>> {
    const SYNCHRONOUS: u32 = 1;
    const IN_ORDER: u32 = 1 << 1;
    let QueueDesc { ordinal, index, flags, mode, priority } = descriptor;
    check_ordinal(ordinal)?;
    ensure!(
        index < device::QUEUES,
        INVALID_ARGUMENT,
        "`index` is {index}, but the group has {} queues",
        device::QUEUES
    );
    check_flags("flags", flags, 0b111)?;
    check_enum("mode", mode, 2)?;
    check_enum("priority", priority, 2)?;
    let stream = Stream::new(api.call(), &context.inner, is_list && flags & IN_ORDER != 0, mode == SYNCHRONOUS);
    let mut streams = STREAMS.lock();
    if streams.len() == streams.capacity() {
        streams.retain(|stream| stream.strong_count() > 0);
    }
    streams.push(Arc::downgrade(&stream));
    Ok(stream)
}

pub fn submit(api: &Api, stream: &Arc<Stream>, entries: impl IntoIterator<Item = Entry>) -> Result {
    stream.submit(entries);
    if stream.is_synchronous { wait_for_stream(api, stream, u64::MAX).map(drop) } else { Ok(()) }
}

pub fn close(stream: &Arc<Stream>) {
    check_drained(stream);
    stream.close();
}

/// Checks lists that are to be executed, and gives their commands.
pub fn entries_of(api: &Api, context: &Context, count: u32, lists: In<Id<CommandList>>) -> Result<Vec<Entry>> {
    ensure!(count > 0, INVALID_SIZE, "`numCommandLists` is 0");
    let mut recorded = Vec::new();
    for list in lists.list("phCommandLists", count as usize)? {
        let list = list.get()?;
        context.check_same(&list.context.inner, ObjectKind::CommandList)?;
        let ListMode::Recorded { is_in_order, recording } = &list.mode else {
            let error = error!(INVALID_COMMAND_LIST_TYPE, "an immediate command list cannot be executed");
            return Err(error.help("its commands were submitted as they were appended"));
        };
        let recording = recording.lock();
        if !recording.is_closed {
            return Err(error!(INVALID_ARGUMENT, "a command list is still open").help("call zeCommandListClose first"));
        }
        recorded.push((recording.commands.clone(), *is_in_order, recording.uses.clone()));
    }
    // Making an entry renews its counter-based event, so none is made until all lists have passed.
    let mut entries = Vec::new();
    for (commands, is_in_order, uses) in recorded {
        for (index, command) in commands.into_iter().enumerate() {
            command.check_objects(api.call());
            entries.push(Entry::of_list(command, is_in_order && index > 0, &uses));
        }
    }
    Ok(entries)
}

entry_points! {
    fn zeCommandQueueCreate(
        api, context: Id<Context>, device: DeviceId, descriptor: Descriptor<QueueDesc>,
    ) -> Arc<Queue> {
        let context = context::with_device(context, device)?;
        let descriptor = descriptor.get(api)?;
        let stream = new_stream(api, &context, descriptor, false)?;
        Ok(handles::create(api.call(), |handle| Queue { handle, context, descriptor, stream }))
    }

    fn zeCommandQueueDestroy(_, queue: Id<Queue>) {
        queue.release().map(|queue| queue.iter().for_each(|queue| close(&queue.stream)))
    }

    fn zeCommandQueueExecuteCommandLists(
        api, queue: Id<Queue>, count: u32, lists: In<Id<CommandList>>, fence: Id<Fence>,
    ) {
        let queue = queue.get()?;
        let fence = (!fence.is_null()).then(|| fence::get(fence)).transpose()?;
        ensure!(
            fence.as_ref().is_none_or(|fence| Arc::ptr_eq(&fence.queue, &queue)),
            INVALID_SYNCHRONIZATION_OBJECT,
            "the fence was created for another command queue"
        );
        let entries = entries_of(api, &queue.context, count, lists)?;
        let end = Entry::end(api.call(), fence.map(|fence| fence.signal.clone()));
        submit(api, &queue.stream, entries.into_iter().chain([end]))
    }

    fn zeCommandQueueSynchronize(api, queue: Id<Queue>, timeout: u64) {
        wait_for_stream(api, &queue.get()?.stream, timeout)
    }

    fn zeDeviceSynchronize(api, device: DeviceId) {
        device.check()?;
        let streams: Vec<_> = STREAMS.lock().iter().filter_map(Weak::upgrade).collect();
        streams.iter().try_for_each(|stream| wait_for_stream(api, stream, u64::MAX).map(drop))
    }

    fn zeCommandQueueGetOrdinal(_, queue: Id<Queue>, ordinal: Out<u32>) {
        ordinal.put("pOrdinal", queue.get()?.descriptor.ordinal)
    }

    fn zeCommandQueueGetIndex(_, queue: Id<Queue>, index: Out<u32>) {
        index.put("pIndex", queue.get()?.descriptor.index)
    }
}
