//! The commands that have yet to run, and what the host has waited for.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{Thread, ThreadId};

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use crate::memory::Access;
use crate::order::clock::{Chains, Clock};
use crate::order::task::{Demand, Task};

/// Per chain, for a program that never waits.
const MOST_HOLDS: usize = 2048;

pub(crate) type Tasks = SmallVec<[Arc<Task>; 2]>;
type Work = Box<dyn FnOnce(&Arc<Task>) + Send>;
/// Things such as page guards, which last until their command is observed. They take locks of their own as they
/// go, so they are dropped outside the state's.
pub(super) type Holds = Vec<Box<dyn Any + Send>>;

pub(super) struct Command {
    pub task: Arc<Task>,
    /// The first `explicit` are from the wait list, and pass on their failure. The rest are the queue's order.
    pub after: Tasks,
    pub explicit: usize,
    /// The addresses that it may use, and how.
    pub claims: SmallVec<[(Range<usize>, Access); 2]>,
    /// Earlier commands whose claims clash with these, with nothing known to order them.
    pub rivals: Vec<Arc<Task>>,
    pub work: Option<Work>,
}

impl Command {
    fn clashes(&self, other: &Self) -> bool {
        self.claims.iter().any(|(range, access)| {
            let meets = |theirs: &Range<usize>| range.start < theirs.end && theirs.start < range.end;
            other.claims.iter().any(|(theirs, their_access)| meets(theirs) && access.clashes(*their_access))
        })
    }
}

pub(super) struct State {
    /// By serial number.
    pub queued: VecDeque<Command>,
    pub last_serial: u64,
    /// The one command that is running, and its thread.
    pub running: Option<(Arc<Task>, ThreadId)>,
    pub chains: Chains,
    /// What the host has waited for, on any of its threads.
    pub observed: Clock,
    /// By chain, oldest first.
    holds: Vec<VecDeque<(Arc<Task>, Holds)>>,
    pub released_bytes: usize,
    pub device_thread: Option<Thread>,
    /// Whether the device thread has stopped looking at the time.
    pub dozing: bool,
}

pub(super) static STATE: Mutex<State> = Mutex::new(State {
    queued: VecDeque::new(),
    last_serial: 0,
    running: None,
    chains: Chains::new(),
    observed: Clock::new(),
    holds: Vec::new(),
    released_bytes: 0,
    device_thread: None,
    dozing: false,
});
/// Wakes the threads that wait for a command to end.
pub(super) static PROGRESS: Condvar = Condvar::new();

impl State {
    pub fn next_ready(&self) -> Option<usize> {
        self.queued.iter().position(|command| {
            command.task.demand().is_some() && command.after.iter().all(|task| task.status().is_over())
        })
    }

    /// Has tasks run as soon as they are ready, and whatever must or should run before them.
    pub fn demand<'a>(&self, tasks: impl IntoIterator<Item = &'a Arc<Task>>, demand: Demand) {
        tasks.into_iter().for_each(|task| task.raise_demand(demand));
        for command in self.queued.iter().rev() {
            if let Some(demand) = command.task.demand() {
                command.after.iter().for_each(|task| task.raise_demand(demand));
                command.rivals.iter().for_each(|task| task.raise_demand(Demand::Early));
            }
        }
    }

    pub fn demand_oldest(&self, count: usize, demand: Demand) {
        self.demand(self.queued.iter().take(count).map(|command| &command.task), demand);
    }

    /// Marks the queued commands that clash with a new one, and notes those that it should follow.
    pub fn find_rivals(&self, command: &mut Command) {
        let clock = &command.task.progress.lock().clock.clone();
        if command.claims.is_empty() || self.chains.are_all_in(clock) {
            return;
        }
        for other in self.queued.iter().rev().filter(|other| !clock.includes(other.task.step)) {
            if other.clashes(command) {
                other.task.flags.contested.store(true, Relaxed);
                command.task.flags.contested.store(true, Relaxed);
                // The latest of a chain stands for the rest of it.
                if command.rivals.iter().all(|rival| rival.step.chain != other.task.step.chain) {
                    command.rivals.push(other.task.clone());
                }
            }
        }
    }

    /// The place in the queue of a command that can start now.
    pub fn next_to_run(&self) -> Option<usize> {
        if self.running.is_some() { None } else { self.next_ready() }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.next_ready().is_none()
    }

    pub fn wake_device(&self) {
        if self.next_to_run().is_some() {
            self.device_thread.iter().for_each(Thread::unpark);
        }
    }

    /// Keeps things until a task is observed, and gives back the oldest when there are too many.
    #[must_use]
    pub fn hold(&mut self, task: &Arc<Task>, holds: Holds) -> Option<Holds> {
        let chain = task.step.chain;
        if holds.is_empty() {
            return None;
        }
        if self.holds.len() <= chain {
            self.holds.resize_with(chain + 1, VecDeque::new);
        }
        let held = &mut self.holds[chain];
        held.push_back((task.clone(), holds));
        if held.len() > MOST_HOLDS { held.pop_front().map(|(_, holds)| holds) } else { None }
    }

    /// Gives back what was held for tasks that have been observed.
    #[must_use]
    pub fn end_holds(&mut self) -> Vec<(Arc<Task>, Holds)> {
        let mut ended = Vec::new();
        for held in &mut self.holds {
            let count = held.iter().take_while(|(task, _)| self.observed.includes(task.step)).count();
            ended.extend(held.drain(..count));
        }
        ended
    }
}
