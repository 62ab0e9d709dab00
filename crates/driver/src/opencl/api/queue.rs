//! Command queues, markers and barriers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_runtime::checks::flush;
use clsan_runtime::objects::{Context, Event, Queue, QueueOrder};
use clsan_runtime::order::scheduler;
use opencl_sys::*;

use super::device_info::{QUEUE_PROPERTIES, queue_properties};
use super::enqueue::{self, Events};
use super::event;
use crate::opencl::abi::{Api, DeviceId, Id, In, Info, Out, Reply, unknown_query};
use crate::opencl::error::Result;

const MARKER: QueueOrder = QueueOrder { follows_earlier: true, precedes_later: false };
const BARRIER: QueueOrder = QueueOrder { follows_earlier: true, precedes_later: true };

fn check_bits(bits: u64) -> Result {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    ensure!(
        bits & !(QUEUE_PROPERTIES | on_device) == 0,
        CL_INVALID_VALUE,
        "{bits:#x} has bits that are no queue properties"
    );
    ensure!(bits & on_device == 0, CL_INVALID_QUEUE_PROPERTIES, "the device has no queues of its own");
    ensure!(
        bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE & !queue_properties() == 0,
        CL_INVALID_QUEUE_PROPERTIES,
        "the device has no out-of-order queues"
    );
    Ok(())
}

fn bits_of(queue: &Queue) -> u64 {
    let bit = |is_set, bit| if is_set { bit } else { 0 };
    bit(queue.out_of_order.load(Relaxed), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        | bit(queue.profiling.load(Relaxed), CL_QUEUE_PROFILING_ENABLE)
}

fn set_bits(queue: &Queue, bits: u64) {
    queue.out_of_order.store(bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0, Relaxed);
    queue.profiling.store(bits & CL_QUEUE_PROFILING_ENABLE != 0, Relaxed);
}

fn new_queue(api: &Api, context: Id<Context>, device: DeviceId, bits: u64, properties: Vec<u64>) -> Result<Arc<Queue>> {
    let context = context.get()?;
    let device = device.among(&context.devices, "context")?;
    check_bits(bits)?;
    let queue = Queue::new(api.call(), context, device, properties);
    set_bits(&queue, bits);
    Ok(queue)
}

query!(clGetCommandQueueInfo(queue: Id<Queue>) = command_queue_info);

fn command_queue_info(queue: Id<Queue>, name: cl_uint) -> Result<Info> {
    let queue = queue.get()?;
    Ok(match name {
        CL_QUEUE_CONTEXT => Info::of(Id::of(&*queue.context)),
        CL_QUEUE_DEVICE => Info::of(DeviceId::of(queue.device)),
        CL_QUEUE_REFERENCE_COUNT => Info::uint(queue.handle.references()),
        CL_QUEUE_PROPERTIES => Info::ulong(bits_of(&queue)),
        CL_QUEUE_PROPERTIES_ARRAY => Info::list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => Info::size(0),
        CL_QUEUE_SIZE => return Err(error!(CL_INVALID_COMMAND_QUEUE, "only a device queue has a size").quiet()),
        _ => return Err(unknown_query(name)),
    })
}

entry_points! {
    fn clCreateCommandQueue(api, context: Id<Context>, device: DeviceId, bits: u64) -> Arc<Queue> {
        new_queue(api, context, device, bits, Vec::new())
    }

    fn clCreateCommandQueueWithProperties(
        api, context: Id<Context>, device: DeviceId, properties: In<u64>,
    ) -> Arc<Queue> {
        let properties = properties.properties().map_err(|error| error.recode(code!(CL_INVALID_VALUE)))?;
        let mut bits = 0;
        for pair in properties.chunks_exact(2) {
            if pair[0] != u64::from(CL_QUEUE_PROPERTIES) {
                check_bits(bits)?;
                let error = error!(CL_INVALID_VALUE, "a host queue has no property {:#x}", pair[0]);
                return Err(error.help("write the list as {CL_QUEUE_PROPERTIES, bits, 0}"));
            }
            bits = pair[1];
        }
        new_queue(api, context, device, bits, properties)
    }

    fn clRetainCommandQueue(_, queue: Id<Queue>) {
        queue.retain()
    }

    fn clReleaseCommandQueue(_, queue: Id<Queue>) {
        queue.get().iter().for_each(|queue| flush::note_flush(queue));
        if let Some(queue) = queue.release()? {
            queue.close();
        }
        Ok(())
    }

    fn clSetCommandQueueProperty(_, queue: Id<Queue>, bits: u64, enable: cl_bool, before: Out<u64>) {
        let queue = queue.get()?;
        check_bits(bits)?;
        before.set("old_properties", bits_of(&queue))?;
        if bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            queue.finish();
        }
        set_bits(&queue, if enable == CL_FALSE { bits_of(&queue) & !bits } else { bits_of(&queue) | bits });
        Ok(())
    }

    fn clFlush(_, queue: Id<Queue>) {
        flush::note_flush(&*queue.get()?);
        scheduler::flush();
        Ok(())
    }

    fn clFinish(_, queue: Id<Queue>) {
        let queue = queue.get()?;
        flush::check_wait(std::iter::once(&*queue));
        queue.finish();
        Ok(())
    }

    fn clEnqueueMarker(api, queue: Id<Queue>, event: Out<Id<Event>>) {
        enqueue::run(api, CL_COMMAND_MARKER, CL_FALSE, queue, Events(0, In::NULL, event), |enqueue| {
            ensure!(!event.is_null(), CL_INVALID_VALUE, "`event` is null");
            Ok(enqueue.mark(MARKER))
        })
    }

    fn clEnqueueBarrier(api, queue: Id<Queue>) {
        let events = Events(0, In::NULL, Out::NULL);
        enqueue::run(api, CL_COMMAND_BARRIER, CL_FALSE, queue, events, |enqueue| Ok(enqueue.mark(BARRIER)))
    }

    fn clEnqueueWaitForEvents(api, queue: Id<Queue>, count: cl_uint, waits: In<Id<Event>>) {
        queue.get()?;
        event::list(count, waits)?;
        let ordering = QueueOrder { follows_earlier: false, ..BARRIER };
        let events = Events(count, waits, Out::NULL);
        enqueue::run(api, CL_COMMAND_BARRIER, CL_FALSE, queue, events, |enqueue| Ok(enqueue.mark(ordering)))
    }
}

commands! {
    #[command(CL_COMMAND_MARKER)]
    fn clEnqueueMarkerWithWaitList(enqueue) {
        Ok(enqueue.mark(QueueOrder { follows_earlier: enqueue.waits.is_empty(), ..MARKER }))
    }

    #[command(CL_COMMAND_BARRIER)]
    fn clEnqueueBarrierWithWaitList(enqueue) {
        Ok(enqueue.mark(QueueOrder { follows_earlier: enqueue.waits.is_empty(), ..BARRIER }))
    }
}
