//! The commands that have yet to run, and what the host has waited for.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{Thread, ThreadId};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::claims::{Claim, Claims};
use crate::order::clock::{Chains, Clock};
use crate::order::task::{Demand, Status, Task};

pub(crate) type Tasks = SmallVec<[Arc<Task>; 2]>;
pub(super) type Work = Box<dyn FnOnce(&Arc<Task>) + Send>;
/// Things such as page guards, which last until their command is observed. They take locks of their own as they
/// go, so they are dropped outside the state's.
pub(super) type Holds = Vec<Box<dyn Any + Send>>;

pub(super) struct Command {
    pub task: Arc<Task>,
    /// The first `explicit` are from the wait list, and pass on their failure. The rest are the queue's order.
    pub after: Tasks,
    pub explicit: usize,
    /// How many of `after` are not over, and one more until the command is whole.
    pub blockers: usize,
    /// What the host had waited for when it was enqueued.
    pub observed: Clock,
    /// The addresses that it may use, and how.
    pub claims: SmallVec<[Claim; 2]>,
    pub work: Option<Work>,
}

pub(super) struct State {
    /// By serial number, as are the sets.
    pub queued: BTreeMap<u64, Box<Command>>,
    /// Those that are demanded, and wait for nothing.
    ready: BTreeSet<u64>,
    /// Those that clash with another, with nothing known to order the two, and are not demanded yet.
    contested: BTreeSet<u64>,
    claims: Claims,
    pub last_serial: u64,
    /// The commands up to this one are all demanded.
    demanded_serial: u64,
    /// The one command that is running, its thread, and what the host had waited for when it was enqueued.
    pub running: Option<(Arc<Task>, ThreadId, Clock)>,
    pub chains: Chains,
    /// By chain, oldest first.
    holds: Vec<VecDeque<(Arc<Task>, Holds)>>,
    pub released_bytes: usize,
    pub device_thread: Option<Thread>,
    /// Whether the device thread has stopped looking at the time.
    pub dozing: bool,
    /// When the first `clFlush` came that the device thread has not acted on, and the last command before it.
    pub flushed: Option<(Instant, u64)>,
    /// The last command before the latest `clFlush`.
    pub flushed_serial: u64,
}

pub(super) static STATE: Mutex<State> = Mutex::new(State {
    queued: BTreeMap::new(),
    ready: BTreeSet::new(),
    contested: BTreeSet::new(),
    claims: Claims::new(),
    last_serial: 0,
    demanded_serial: 0,
    running: None,
    chains: Chains::new(),
    holds: Vec::new(),
    released_bytes: 0,
    device_thread: None,
    dozing: false,
    flushed: None,
    flushed_serial: 0,
});
/// Wakes the threads that wait for commands to run as far as they can. One that waits for a task has its own.
pub(super) static PROGRESS: Condvar = Condvar::new();

impl State {
    /// Takes in a command that is not whole yet.
    pub fn begin(&mut self, task: Arc<Task>, after: Tasks, explicit: usize) {
        let mut blockers = 1;
        for earlier in &after {
            let mut progress = earlier.progress.lock();
            if !progress.status.is_over() {
                progress.dependants.push(task.serial);
                blockers += 1;
            }
        }
        let observed = self.chains.observed().clone();
        let command = Command { task, after, explicit, blockers, observed, claims: SmallVec::new(), work: None };
        self.queued.insert(command.task.serial, Box::new(command));
    }

    /// Makes a command whole, and marks the queued commands that clash with it.
    pub fn complete(&mut self, task: &Arc<Task>, claims: SmallVec<[Claim; 2]>, work: Option<Work>) {
        let clock = (self.chains.open() > 1).then(|| task.progress.lock().clock.clone());
        for claim in &claims {
            self.claims.add(task, claim, clock.as_ref(), |rival| {
                rival.flags.contested.store(true, Relaxed);
                if rival.demand().is_none() {
                    self.contested.insert(rival.serial);
                }
            });
        }
        if let Some(command) = self.queued.get_mut(&task.serial) {
            command.claims = claims;
            command.work = work;
        }
        // Another thread may be waiting already for a command that follows this one.
        if task.demand().is_some() && task.is_contested() {
            self.demand_serials(self.contested.range(..task.serial).map(|&rival| (rival, Demand::Early)).collect());
        }
        self.unblock(task.serial);
    }

    fn unblock(&mut self, serial: u64) {
        let Some(command) = self.queued.get_mut(&serial) else { return };
        command.blockers -= 1;
        if command.blockers == 0 && command.task.demand().is_some() {
            self.ready.insert(serial);
        }
    }

    /// Ends a task, and lets those go on that wait for it.
    pub fn end(&mut self, task: &Arc<Task>, status: Status) {
        let mut progress = task.progress.lock();
        task.advance(&mut progress, status);
        let dependants = std::mem::take(&mut progress.dependants);
        drop(progress);
        dependants.into_iter().for_each(|serial| self.unblock(serial));
        task.ended.notify_all();
        PROGRESS.notify_all();
    }

    /// Has tasks run as soon as they are ready, and whatever must or should run before them.
    pub fn demand<'a>(&mut self, tasks: impl IntoIterator<Item = &'a Arc<Task>>, demand: Demand) {
        self.demand_serials(tasks.into_iter().map(|task| (task.serial, demand)).collect());
    }

    /// The same for all commands up to a serial number.
    pub fn demand_up_to(&mut self, last: u64, demand: Demand) {
        let first = if demand == Demand::Early { self.demanded_serial + 1 } else { 0 };
        if first <= last {
            self.demand_serials(self.queued.range(first..=last).map(|(&serial, _)| (serial, demand)).collect());
            self.demanded_serial = self.demanded_serial.max(last.min(self.last_serial));
        }
    }

    fn demand_serials(&mut self, mut wanted: SmallVec<[(u64, Demand); 8]>) {
        while let Some((serial, demand)) = wanted.pop() {
            let Some(command) = self.queued.get(&serial).filter(|command| command.task.demand() < Some(demand)) else {
                continue;
            };
            command.task.raise_demand(demand);
            wanted.extend(command.after.iter().map(|earlier| (earlier.serial, demand)));
            if command.blockers == 0 {
                self.ready.insert(serial);
            }
            // Rivals run in the order of enqueueing, which gives the program the data that it expected.
            while let Some(&rival) =
                self.contested.first().filter(|&&rival| command.task.is_contested() && rival <= serial)
            {
                self.contested.remove(&rival);
                wanted.push((rival, Demand::Early));
            }
        }
    }

    /// The command that can start now.
    pub fn next_to_run(&self) -> Option<&Command> {
        self.queued.get(self.ready.first().filter(|_| self.running.is_none())?).map(|command| &**command)
    }

    /// Takes that command out of the queue, as the one that the calling thread runs.
    pub fn start_next(&mut self) -> Option<Box<Command>> {
        let serial = self.next_to_run()?.task.serial;
        self.ready.remove(&serial);
        let mut command = self.queued.remove(&serial)?;
        command.claims.iter().for_each(|claim| self.claims.remove(&command.task, claim));
        self.running = Some((command.task.clone(), std::thread::current().id(), std::mem::take(&mut command.observed)));
        Some(command)
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.ready.is_empty()
    }

    /// Whether no command up to a serial number is running or can.
    pub fn is_idle_up_to(&self, last: u64) -> bool {
        let running = self.running.as_ref().map(|(task, ..)| &task.serial);
        running.into_iter().chain(self.ready.first()).all(|&serial| serial > last)
    }

    pub fn wake_device(&self) {
        if self.running.is_none() && !self.ready.is_empty() {
            self.device_thread.iter().for_each(Thread::unpark);
        }
    }

    /// What is ordered before every command that has yet to end, and before all that are still to come.
    pub fn settled(&self) -> &Clock {
        let running = self.running.as_ref().map(|(task, _, observed)| (task.serial, observed));
        let oldest = self.queued.first_key_value().map(|(&serial, command)| (serial, &command.observed));
        running
            .into_iter()
            .chain(oldest)
            .min_by_key(|(serial, _)| *serial)
            .map_or(self.chains.observed(), |found| found.1)
    }

    /// Keeps things until a task is observed.
    pub fn hold(&mut self, task: &Arc<Task>, holds: Holds) {
        let chain = task.step.chain;
        if holds.is_empty() {
            return;
        }
        if self.holds.len() <= chain {
            self.holds.resize_with(chain + 1, VecDeque::new);
        }
        let held = &mut self.holds[chain];
        let place = held.iter().rposition(|(other, _)| other.serial < task.serial).map_or(0, |index| index + 1);
        held.insert(place, (task.clone(), holds));
    }

    /// Notes that the host has waited for all of a clock, and gives back what was held for those tasks.
    #[must_use]
    pub fn observe(&mut self, clock: &Clock) -> Vec<(Arc<Task>, Holds)> {
        let mut ended = Vec::new();
        for step in self.chains.observe(clock) {
            if let Some(held) = self.holds.get_mut(step.chain) {
                ended.extend(held.drain(..held.partition_point(|(task, _)| task.step.position <= step.position)));
            }
        }
        ended
    }
}
