//! Event pools, events, and the commands that use only events.

use std::sync::{Arc, Weak};

use clsan_diagnostic::problem::host::{ObjectKind, Subject};
use clsan_runtime::findings::detail;
use clsan_runtime::handles;
use clsan_runtime::memory::Span;

use super::list::{Events, append};
use super::{device, memory};
use crate::level_zero::abi::{Api, Descriptor, DeviceId, Id, In, Out, Readiness, check_flags};
use crate::level_zero::error::{Result, unsupported};
use crate::level_zero::objects::{CommandList, Context, Event, EventPool, check_parent, destroyed};
use crate::level_zero::submission::{Signal, Work, signal_from_host, timestamps, wait_for_signal};
use crate::level_zero::sys::{CounterBasedDesc, EventDesc, EventPoolDesc, KernelTimestamps};

const HOST_VISIBLE: u32 = 1;
const IPC: u32 = 1 << 1;
/// Of either kind.
const TIMESTAMPS: u32 = 0b11 << 2;

fn get(event: Id<Event>) -> Result<Arc<Event>> {
    let event = event.get()?;
    check_parent(ObjectKind::Event, &*event.pool).map(|()| event)
}

pub fn of_context(context: &Context, event: Id<Event>) -> Result<Arc<Event>> {
    let event = get(event)?;
    context.check_same(&event.pool.context.inner, ObjectKind::Event).map(|()| event)
}

pub fn list(context: &Context, name: &str, count: u32, events: In<Id<Event>>) -> Result<Vec<Arc<Event>>> {
    events.list(name, count as usize)?.into_iter().map(|event| of_context(context, event)).collect()
}

/// The signal of an event that the program sets and resets itself.
fn resettable(event: &Event) -> Result<Arc<Signal>> {
    ensure!(!event.pool.is_counter_based, INVALID_ARGUMENT, "a counter-based event changes only with its command");
    Ok(event.current())
}

fn wait(api: &Api, event: Id<Event>, timeout: u64) -> Result<Readiness> {
    let event = get(event)?;
    // Drivers keep timestamps where the host can see them.
    if event.pool.flags & (HOST_VISIBLE | TIMESTAMPS) == 0 {
        let error = error!(INVALID_ARGUMENT, "the host waits for an event that only devices are sure to see");
        error.help("create its pool with ZE_EVENT_POOL_FLAG_HOST_VISIBLE").tolerate(api.call());
    }
    wait_for_signal(api, &event.current(), timeout)
}

fn check_has_timestamps(event: &Event) -> Result {
    ensure!(
        event.pool.flags & TIMESTAMPS != 0,
        INVALID_SYNCHRONIZATION_OBJECT,
        "the event's pool was created without ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP"
    );
    Ok(())
}

/// Two events at one index are one piece of memory, so they share their signal.
fn signal_for(api: &Api, other: Option<Arc<Event>>, index: u32) -> Arc<Signal> {
    let Some(other) = other.filter(|other| destroyed(&**other).is_none()) else {
        return Signal::new(ObjectKind::Event, api.call().stack);
    };
    let signal = other.current();
    error!(INVALID_ARGUMENT, "another event has index {index} of this pool, so signalling one signals both")
        .about(Subject::Object { created: detail(signal.created), released: None })
        .help("give each event its own `index`")
        .tolerate(api.call());
    signal
}

entry_points! {
    fn zeEventPoolCreate(
        api, context: Id<Context>, descriptor: Descriptor<EventPoolDesc>, device_count: u32, devices: In<DeviceId>,
    ) -> Arc<EventPool> {
        let context = context.get()?;
        let (EventPoolDesc { flags, count }, chain) = descriptor.read(api, "desc")?;
        device::check_list(device_count, devices)?;
        check_flags("flags", flags, HOST_VISIBLE | IPC | TIMESTAMPS)?;
        ensure!(count > 0, INVALID_SIZE, "`count` is 0");
        if flags & IPC != 0 {
            return Err(unsupported("sharing between processes"));
        }
        let is_counter_based = chain.get::<CounterBasedDesc>()?.is_some();
        let events = Default::default();
        Ok(handles::create(api.call(), |handle| EventPool { handle, context, flags, count, is_counter_based, events }))
    }

    fn zeEventPoolDestroy(_, pool: Id<EventPool>) {
        pool.release().map(drop)
    }

    fn zeEventPoolGetContextHandle(_, pool: Id<EventPool>, context: Out<Id<Context>>) {
        context.put("phContext", Id::of(&*pool.get()?.context))
    }

    fn zeEventPoolGetFlags(_, pool: Id<EventPool>, flags: Out<u32>) {
        flags.put("pFlags", pool.get()?.flags)
    }

    fn zeEventCreate(api, pool: Id<EventPool>, descriptor: Descriptor<EventDesc>) -> Arc<Event> {
        let pool = pool.get()?;
        let descriptor @ EventDesc { index, signal_scope, wait_scope } = descriptor.get(api)?;
        check_flags("signal", signal_scope, 0b111)?;
        check_flags("wait", wait_scope, 0b111)?;
        ensure!(index < pool.count, INVALID_ARGUMENT, "`index` is {index}, but the pool's `count` is {}", pool.count);
        let mut events = pool.events.lock();
        let other = events.get(&index).and_then(Weak::upgrade).filter(|_| !pool.is_counter_based);
        let signal = signal_for(api, other, index);
        if pool.is_counter_based {
            signal.set_by_host(api.call());
        }
        let signal = signal.into();
        let event = handles::create(api.call(), |handle| Event { handle, pool: pool.clone(), descriptor, signal });
        events.insert(index, Arc::downgrade(&event));
        Ok(event)
    }

    fn zeEventDestroy(_, event: Id<Event>) {
        event.release().map(drop)
    }

    fn zeEventGetEventPool(_, event: Id<Event>, pool: Out<Id<EventPool>>) {
        pool.put("phEventPool", Id::of(&*get(event)?.pool))
    }

    fn zeEventGetSignalScope(_, event: Id<Event>, scope: Out<u32>) {
        scope.put("pSignalScope", get(event)?.descriptor.signal_scope)
    }

    fn zeEventGetWaitScope(_, event: Id<Event>, scope: Out<u32>) {
        scope.put("pWaitScope", get(event)?.descriptor.wait_scope)
    }

    fn zeEventHostSignal(api, event: Id<Event>) {
        resettable(&*get(event)?).map(|signal| signal_from_host(api.call(), &signal))
    }

    fn zeEventHostReset(api, event: Id<Event>) {
        resettable(&*get(event)?).map(|signal| signal.reset_by_host(api.call()))
    }

    fn zeEventHostSynchronize(api, event: Id<Event>, timeout: u64) {
        wait(api, event, timeout)
    }

    fn zeEventQueryStatus(api, event: Id<Event>) {
        wait(api, event, 0)
    }

    fn zeEventQueryKernelTimestamp(_, event: Id<Event>, answer: Out<KernelTimestamps>) {
        let event = get(event)?;
        check_has_timestamps(&event)?;
        match event.current().latest().filter(|task| task.poll().is_finished()) {
            Some(task) => answer.put("dstptr", timestamps(&task)).map(Readiness::from),
            None => Ok(Readiness::NotReady),
        }
    }

    fn zeCommandListAppendSignalEvent(api, list: Id<CommandList>, event: Id<Event>) {
        event.get()?;
        append(api, list, Events(event, 0, In::NULL), |_| Ok(Work::SIGNAL))
    }

    fn zeCommandListAppendWaitOnEvents(api, list: Id<CommandList>, count: u32, events: In<Id<Event>>) {
        append(api, list, Events(Id::at(0), count, events), |_| Ok(Work::WAIT))
    }

    fn zeCommandListAppendEventReset(api, list: Id<CommandList>, event: Id<Event>) {
        append(api, list, Events::none(), |list| {
            let event = of_context(&list.context, event)?;
            resettable(&event).map(|_| Work::ResetEvent(event))
        })
    }
}

appends! {
    fn zeCommandListAppendWriteGlobalTimestamp(api, _, target: usize) {
        memory::bytes(api, "dstptr", target, size_of::<u64>()).map(Work::WriteTime)
    }

    fn zeCommandListAppendQueryKernelTimestamps(
        api, commands, event_count: u32, events: In<Id<Event>>, target: usize, offsets: In<usize>,
    ) {
        const SIZE: usize = size_of::<KernelTimestamps>();
        let events = list(&commands.context, "phEvents", event_count, events)?;
        let offsets = match offsets.is_null() {
            true => (0..events.len()).map(|index| index * SIZE).collect(),
            false => offsets.list("pOffsets", events.len())?,
        };
        let query = |(event, offset): (Arc<Event>, usize)| {
            check_has_timestamps(&event)?;
            let span = Span::linear(0..SIZE).moved(offset.min(isize::MAX as usize));
            Ok((event, memory::end(api, "dstptr", target, span, None)?))
        };
        events.into_iter().zip(offsets).map(query).collect::<Result<_>>().map(Work::WriteTimestamps)
    }
}
