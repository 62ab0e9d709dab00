//! A command as it was appended, and how it is given to the runtime.

use std::sync::Arc;

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::host::{CommandInfo, SyncError};
use clsan_engine::NdRange;
use clsan_runtime::commands::{Enqueue, RecordedEnd};
use clsan_runtime::handles::ObjectRecord;
use clsan_runtime::objects::block::Block;
use clsan_runtime::objects::{Argument, IndirectAccess, QueueOrder};
use clsan_runtime::order::{self, Task};
use clsan_runtime::{Call, findings};

use super::timestamps;
use crate::level_zero::objects::{Event, Kernel, destroyed};

/// Commands start in order, so none starts before an earlier wait has ended.
pub(super) const WAIT: QueueOrder = QueueOrder { follows_earlier: false, precedes_later: true };

pub struct Command {
    pub call: Call,
    pub work: Work,
    pub waits: Vec<Arc<Event>>,
    pub signal: Option<Arc<Event>>,
}

pub enum Work {
    Marker(QueueOrder),
    ResetEvent(Arc<Event>),
    Copy {
        from: RecordedEnd,
        to: RecordedEnd,
    },
    Fill {
        to: RecordedEnd,
        pattern: Vec<u8>,
    },
    /// A prefetch or advice, of which only the pointer is checked.
    Hint(RecordedEnd),
    WriteTime(RecordedEnd),
    WriteTimestamps(Vec<(Arc<Event>, RecordedEnd)>),
    Launch(Launch, [u32; 3]),
    /// The group counts are in memory, and so is the number of launches if there is a `count`.
    IndirectLaunches {
        launches: Vec<(Launch, RecordedEnd)>,
        count: Option<RecordedEnd>,
    },
}

/// A kernel with the settings that it had when it was appended.
pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub arguments: Vec<Argument>,
    pub indirect: IndirectAccess,
    pub group_size: [u64; 3],
    pub offset: [u64; 3],
    /// Keeps a later allocation from taking the address of an argument that was freed.
    pub _blocks: Vec<Arc<Block>>,
}

impl Launch {
    /// `None` if the work-items are too many to count.
    pub fn global_size(&self, groups: [u32; 3]) -> Option<[u64; 3]> {
        let global: [u64; 3] = std::array::from_fn(|axis| u64::from(groups[axis]) * self.group_size[axis]);
        global.iter().try_fold(1i64, |items, &size| items.checked_mul(size as i64)).map(|_| global)
    }

    fn enqueue(&self, enqueue: &Enqueue, groups: [u32; 3]) -> Arc<Task> {
        let Some(global) = self.global_size(groups).filter(|global| !global.contains(&0)) else {
            return enqueue.mark(QueueOrder::default());
        };
        // Level Zero's launches all have three dimensions. Reports leave out those that are not used.
        let dimensions = (0..3).rfind(|&axis| global[axis] > 1 || self.offset[axis] > 0).unwrap_or(0) as u32 + 1;
        let range = NdRange { dimensions, offset: self.offset, global, local: self.group_size };
        let task = enqueue.launch(&self.kernel.inner, self.arguments.clone(), self.indirect.clone(), range);
        self.kernel.module.uses.add(&task);
        task
    }
}

impl Work {
    pub const BARRIER: Self = Self::Marker(QueueOrder { follows_earlier: true, precedes_later: true });
    pub const WAIT: Self = Self::Marker(WAIT);
    /// A signal or a fence comes after all earlier commands.
    pub const SIGNAL: Self = Self::Marker(QueueOrder { follows_earlier: true, precedes_later: false });
    pub const NOTHING: Self = Self::Marker(QueueOrder { follows_earlier: false, precedes_later: false });

    pub(super) fn uses_memory(&self) -> bool {
        !matches!(self, Self::Marker(_) | Self::ResetEvent(_) | Self::Hint(_))
    }

    fn launches(&self) -> Vec<&Launch> {
        match self {
            Self::Launch(launch, _) => vec![launch],
            Self::IndirectLaunches { launches, .. } => launches.iter().map(|(launch, _)| launch).collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the task with which the command ends.
    pub(super) fn enqueue(&self, enqueue: &Enqueue) -> Arc<Task> {
        let call = enqueue.call;
        match self {
            Self::Marker(order) => enqueue.mark(*order),
            Self::ResetEvent(event) => {
                let task = enqueue.mark(QueueOrder::default());
                event.current().reset_by(&task);
                task
            }
            Self::Copy { from, to } => enqueue.copy(from.resolve(call), to.resolve(call)),
            Self::Fill { to, pattern } => enqueue.fill(to.resolve(call), pattern.clone()),
            Self::Hint(memory) => {
                memory.resolve(call);
                enqueue.mark(QueueOrder::default())
            }
            Self::WriteTime(to) => enqueue.fill_with(to.resolve(call), || order::now().to_ne_bytes().into()),
            Self::WriteTimestamps(queries) => join(
                enqueue,
                queries.iter().map(|(event, to)| {
                    let source = event.current().latest();
                    let values = move || source.map(|task| timestamps(&task)).unwrap_or_default();
                    enqueue.fill_with(to.resolve(call), || values().map(u64::to_ne_bytes).concat())
                }),
            ),
            Self::Launch(launch, groups) => launch.enqueue(enqueue, *groups),
            Self::IndirectLaunches { launches, count } => launch_indirectly(enqueue, launches, count.as_ref()),
        }
    }
}

/// A marker that follows the parts of one command.
fn join(enqueue: &Enqueue, parts: impl IntoIterator<Item = Arc<Task>>) -> Arc<Task> {
    let waits = parts.into_iter().chain(enqueue.waits.iter().cloned()).collect();
    Enqueue { waits, queue: enqueue.queue.clone(), ..*enqueue }.mark(QueueOrder::default())
}

fn launch_indirectly(enqueue: &Enqueue, launches: &[(Launch, RecordedEnd)], count: Option<&RecordedEnd>) -> Arc<Task> {
    let mut parts = Vec::new();
    let read = |parts: &mut Vec<_>, end: &RecordedEnd| {
        let (task, bytes) = enqueue.read_parameters(end.resolve(enqueue.call)).unzip();
        parts.extend(task);
        let bytes = bytes.unwrap_or_default();
        std::array::from_fn(|index| bytes.as_chunks().0.get(index).map_or(0, |&word| u32::from_ne_bytes(word)))
    };
    let count = count.map_or(launches.len(), |count| read(&mut parts, count)[0] as usize);
    for (launch, groups) in launches.iter().take(count) {
        let groups = read(&mut parts, groups);
        parts.push(launch.enqueue(enqueue, groups));
    }
    join(enqueue, parts)
}

impl Command {
    /// A command that neither waits nor signals.
    pub fn plain(call: Call, work: Work) -> Arc<Self> {
        Arc::new(Self { call, work, waits: Vec::new(), signal: None })
    }

    pub fn info(&self) -> CommandInfo {
        let kernel = self.work.launches().first().map(|launch| launch.kernel.inner.name.clone());
        CommandInfo { call: self.call.info(), kernel, stale_wait: Detail(None) }
    }

    /// Reports the objects that were destroyed between recording and `execution`. The runtime checks memory and kernel
    /// arguments as the command is enqueued.
    pub fn check_objects(&self, execution: Call) {
        let mut events: Vec<_> = self.waits.iter().chain(&self.signal).collect();
        let mut records: Vec<ObjectRecord> = Vec::new();
        match &self.work {
            Work::ResetEvent(event) => events.push(event),
            Work::WriteTimestamps(queries) => events.extend(queries.iter().map(|(event, _)| event)),
            Work::Copy { from, to } => {
                records.extend([from, to].into_iter().filter_map(|end| destroyed(&**end.memory_object()?)))
            }
            // A module holds the code. Drivers copy what they need of a kernel object.
            work => records.extend(work.launches().into_iter().filter_map(|launch| destroyed(&*launch.kernel.module))),
        }
        records.extend(events.into_iter().filter_map(|event| destroyed(&**event).or_else(|| destroyed(&*event.pool))));
        for record in records {
            let kind = record.kind;
            let destroyed = record.released.map(findings::detail);
            findings::report(execution.stack, SyncError::RecordedDestroyed { kind, command: self.info(), destroyed });
        }
    }
}
