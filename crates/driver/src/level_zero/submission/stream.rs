//! The commands of a queue or an immediate list, on their way to the runtime.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_runtime::commands::Enqueue;
use clsan_runtime::objects::{Context, DeviceType, Queue};
use clsan_runtime::order::scheduler::Tasks;
use clsan_runtime::order::{LastUses, Task};
use clsan_runtime::{Call, handles, lifecycle, sycl};
use parking_lot::{Condvar, Mutex};

use super::command::WAIT;
use super::{Command, Signal, Work, deadlock};

/// The streams that wait for a signal. Its lock is held while any stream advances.
pub(super) static STALLED: Mutex<Vec<Arc<Stream>>> = Mutex::new(Vec::new());
/// Wakes the host threads that wait for a signal to be submitted, or for a stream to drain.
pub(super) static ADVANCED: Condvar = Condvar::new();

/// One submission of a command.
pub struct Entry {
    pub(super) command: Arc<Command>,
    pub(super) waits: Vec<Arc<Signal>>,
    pub(super) signal: Option<Arc<Signal>>,
    follows_previous: bool,
    /// Those of the recorded list that it came from.
    uses: Option<Arc<LastUses>>,
}

impl Entry {
    pub fn new(command: Arc<Command>) -> Self {
        let waits = command.waits.iter().map(|event| event.current()).collect();
        let signal = command.signal.as_ref().map(|event| {
            let mut signal = event.signal.lock();
            if event.pool.is_counter_based {
                *signal = Signal::new(ObjectKind::Event, signal.created);
            }
            signal.clone()
        });
        Self { command, waits, signal, follows_previous: false, uses: None }
    }

    pub fn of_list(command: Arc<Command>, follows_previous: bool, uses: &Arc<LastUses>) -> Self {
        let uses = command.work.uses_memory().then(|| uses.clone());
        Self { follows_previous, uses, ..Self::new(command) }
    }

    /// The barrier that ends an execution of command lists, and signals its fence.
    pub fn end(call: Call, fence: Option<Arc<Signal>>) -> Self {
        Self { signal: fence, ..Self::new(Command::plain(call, Work::BARRIER)) }
    }

    pub(super) fn unset_wait(&self) -> Option<&Arc<Signal>> {
        self.waits.iter().find(|signal| !signal.is_set())
    }
}

pub struct Stream {
    queue: Arc<Queue>,
    pub is_synchronous: bool,
    /// SYCL promises no order between a command and the dependencies of an earlier one, so its runtime gets none.
    waits_hold_later_commands: bool,
    pub(super) state: Mutex<StreamState>,
    pub(super) uses: LastUses,
}

#[derive(Default)]
pub(super) struct StreamState {
    pub pending: VecDeque<Entry>,
    previous: Option<Arc<Task>>,
}

impl Stream {
    pub fn new(call: Call, context: &Arc<Context>, is_in_order: bool, is_synchronous: bool) -> Arc<Self> {
        let queue = handles::disown(Queue::new(call, context.clone(), DeviceType::Gpu, Vec::new()));
        queue.out_of_order.store(!is_in_order, Relaxed);
        let waits_hold_later_commands = !is_in_order && !sycl::is_caller(call);
        let (state, uses) = Default::default();
        Arc::new(Self { queue, is_synchronous, waits_hold_later_commands, state, uses })
    }

    pub fn submit(self: &Arc<Self>, entries: impl IntoIterator<Item = Entry>) {
        let mut stalled = STALLED.lock();
        let was_stalled = self.is_stalled();
        self.state.lock().pending.extend(entries);
        if !was_stalled {
            stalled.push(self.clone());
            advance_all(&mut stalled);
        }
    }

    pub(super) fn is_stalled(&self) -> bool {
        !self.state.lock().pending.is_empty()
    }

    /// Runs when the program destroys the queue or the list. Drivers then wait for its commands, and programs rely on it.
    pub fn close(&self) {
        self.queue.close();
    }

    /// Passes on the commands whose events have a signal, and returns whether there was one.
    fn advance(&self) -> bool {
        let mut state = self.state.lock();
        let before = state.pending.len();
        while let Some(entry) = state.pending.pop_front_if(|entry| entry.unset_wait().is_none()) {
            let previous = state.previous.take().filter(|_| entry.follows_previous);
            state.previous = Some(self.enqueue(&entry, previous));
        }
        state.pending.len() < before
    }

    fn enqueue(&self, entry: &Entry, previous: Option<Arc<Task>>) -> Arc<Task> {
        let Command { call, ref work, .. } = *entry.command;
        let waits: Tasks = entry.waits.iter().filter_map(|signal| signal.source(|| call)).chain(previous).collect();
        let enqueue = Enqueue { call, queue: self.queue.clone(), waits, blocking: self.is_synchronous };
        if self.waits_hold_later_commands && !entry.waits.is_empty() {
            enqueue.mark(WAIT);
        }
        let task = work.enqueue(&enqueue);
        self.uses.add(&task);
        entry.uses.iter().for_each(|uses| uses.add(&task));
        entry.signal.iter().for_each(|signal| signal.set(&task));
        task
    }
}

/// Advances the stalled streams until none can, since a command of one may be what another waits for.
pub(super) fn advance_all(stalled: &mut Vec<Arc<Stream>>) {
    while stalled.iter().filter(|stream| stream.advance()).count() > 0 {
        stalled.retain(|stream| stream.is_stalled());
    }
    if !stalled.is_empty() {
        lifecycle::set_final_check(deadlock::check_at_exit);
    }
    ADVANCED.notify_all();
}

pub fn signal_from_host(call: Call, signal: &Signal) {
    let mut stalled = STALLED.lock();
    signal.set_by_host(call);
    advance_all(&mut stalled);
}
