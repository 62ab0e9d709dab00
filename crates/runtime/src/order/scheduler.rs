//! Runs commands, and keeps what the host knows about them.
//!
//! A command stays queued until the program waits for it, polls it or sets a callback on it, until too many have
//! piled up, or until it has lain for seconds. So two commands that nothing orders are nearly always in the queue
//! together, where they are seen to be *rivals* before either runs. Rivals run in the order of enqueueing, which
//! gives the program the data that it expected. Kernels run on a thread of their own; lesser commands run on
//! whichever thread waits for them.
//!
//! A command that has run is not yet *observed*: the host may only rely on it once it has waited for it.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::ThreadId;
use std::time::Duration;

use clsan_os::{heap, process};
use clsan_report::{Draft, Kind};
use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use super::clock::{Chains, Clock};
use super::task::{Demand, Progress, Status, Task};
use super::{callbacks, now};
use crate::memory::Access;
use crate::{Call, findings, lifecycle};

const DEVICE_STACK: usize = 64 << 20;
const MOST_QUEUED: usize = 1024;
/// Of released memory that queued commands may be keeping alive.
const MOST_RELEASED_BYTES: usize = 256 << 20;
/// Per chain, for a program that never waits.
const MOST_HOLDS: usize = 2048;
const TICK: Duration = Duration::from_secs(2);

pub(crate) type Tasks = SmallVec<[Arc<Task>; 2]>;
type Work = Box<dyn FnOnce(&Arc<Task>) + Send>;
/// Something, such as a page guard, that lasts until its command is observed.
type Hold = Box<dyn Any + Send>;

struct Command {
    task: Arc<Task>,
    /// The first `explicit` are from the wait list, and pass on their failure. The rest are the queue's order.
    after: Tasks,
    explicit: usize,
    /// The addresses that it may use, and how.
    claims: SmallVec<[(Range<usize>, Access); 2]>,
    /// Earlier commands whose claims clash with these, with nothing known to order them.
    rivals: Vec<Arc<Task>>,
    work: Option<Work>,
}

impl Command {
    fn clashes(&self, other: &Self) -> bool {
        self.claims.iter().any(|(range, access)| {
            let meets = |theirs: &Range<usize>| range.start < theirs.end && theirs.start < range.end;
            other.claims.iter().any(|(theirs, their_access)| meets(theirs) && access.clashes(*their_access))
        })
    }
}

struct State {
    /// By serial number.
    queued: VecDeque<Command>,
    last_serial: u64,
    running_on: Option<ThreadId>,
    chains: Chains,
    /// What the host has waited for, on any of its threads.
    observed: Clock,
    holds: Vec<VecDeque<(Arc<Task>, Hold)>>,
    released_bytes: usize,
    /// The process generation in which the device thread was started.
    device_thread: Option<u32>,
    /// Whether the device thread has stopped looking at the time.
    dozing: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    queued: VecDeque::new(),
    last_serial: 0,
    running_on: None,
    chains: Chains::new(),
    observed: Clock::new(),
    holds: Vec::new(),
    released_bytes: 0,
    device_thread: None,
    dozing: false,
});
static FOR_DEVICE: Condvar = Condvar::new();
static FOR_HOST: Condvar = Condvar::new();
static HORIZON: AtomicU64 = AtomicU64::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

impl State {
    fn next_ready(&self) -> Option<usize> {
        self.queued.iter().position(|command| {
            command.task.demand().is_some() && command.after.iter().all(|task| task.status().is_over())
        })
    }

    /// Has tasks run as soon as they are ready, and whatever must or should run before them.
    fn demand<'a>(&self, tasks: impl IntoIterator<Item = &'a Arc<Task>>, demand: Demand) {
        tasks.into_iter().for_each(|task| task.raise_demand(demand));
        for command in self.queued.iter().rev() {
            if let Some(demand) = command.task.demand() {
                command.after.iter().for_each(|task| task.raise_demand(demand));
                command.rivals.iter().for_each(|task| task.raise_demand(Demand::Early));
            }
        }
    }

    fn demand_oldest(&self, count: usize, demand: Demand) {
        self.demand(self.queued.iter().take(count).map(|command| &command.task), demand);
    }

    /// Marks the queued commands that clash with a new one, and notes those that it should follow.
    fn find_rivals(&self, command: &mut Command) {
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

    fn is_idle(&self) -> bool {
        self.running_on.is_none() && self.next_ready().is_none()
    }

    fn wake_device(&self) {
        if self.running_on.is_none() && self.next_ready().is_some() {
            FOR_DEVICE.notify_one();
        }
    }
}

/// A command that has its place in the order. It is queued when this is dropped.
pub(crate) struct Submission {
    command: Command,
    holds: Vec<Hold>,
}

impl Submission {
    pub fn new(call: Call, kernel: Option<Arc<str>>, after: Tasks, explicit: usize, mut clock: Clock) -> Self {
        let gated = after.iter().any(|task| task.gated && !task.status().is_over());
        after.iter().for_each(|earlier| clock.join(&earlier.progress.lock().clock));
        let mut state = STATE.lock();
        clock.join(&state.observed);
        let step = state.chains.extend(after.iter().rev().map(|task| task.step), &clock);
        clock.include(step);
        state.last_serial += 1;
        let progress = Progress::new(Status::Queued, clock);
        let (flags, claims, rivals) = Default::default();
        let task = Arc::new(Task { serial: state.last_serial, call, kernel, step, gated, progress, flags });
        Self { command: Command { task, after, explicit, claims, rivals, work: None }, holds: Vec::new() }
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.command.task
    }

    /// Whether the program itself decides, by a user event, when the command may start. Until then it may do as it
    /// likes with the command's memory.
    pub fn is_gated(&self) -> bool {
        self.command.task.gated
    }

    /// Notes addresses that the command may use.
    pub fn claim(&mut self, addresses: Range<usize>, access: Access) {
        self.command.claims.push((addresses, access));
    }

    /// Keeps something until the host has waited for the command.
    pub fn hold(&mut self, hold: impl Any + Send) {
        self.holds.push(Box::new(hold));
    }

    pub fn submit(mut self, work: impl FnOnce(&Arc<Task>) + Send + 'static) -> Arc<Task> {
        self.command.work = Some(Box::new(work));
        self.command.task.clone()
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        let task = self.command.task.clone();
        let Command { after, explicit, claims, work, .. } = &mut self.command;
        let (after, explicit, claims, work) = (std::mem::take(after), *explicit, std::mem::take(claims), work.take());
        let mut command = Command { task: task.clone(), after, explicit, claims, rivals: Vec::new(), work };
        lifecycle::finish_commands_at_exit();

        let mut state = STATE.lock();
        state.find_rivals(&mut command);
        let place = state.queued.iter().rposition(|other| other.task.serial < task.serial).map_or(0, |i| i + 1);
        state.queued.insert(place, command);
        let mut expired = None;
        if !self.holds.is_empty() {
            let chains = state.holds.len().max(task.step.chain + 1);
            state.holds.resize_with(chains, VecDeque::new);
            let holds = &mut state.holds[task.step.chain];
            holds.push_back((task.clone(), Box::new(std::mem::take(&mut self.holds))));
            expired = (holds.len() > MOST_HOLDS).then(|| holds.pop_front());
        }
        if state.device_thread.replace(process::generation()) != Some(process::generation()) {
            process::spawn("clsan-device", DEVICE_STACK, serve).expect("cannot start the device's thread");
        }
        // Another thread may be waiting already for a command that follows this one.
        if let Some(demand) = task.demand() {
            state.demand([&task], demand);
        }
        if std::mem::take(&mut state.dozing) || task.demand().is_some() {
            FOR_DEVICE.notify_one();
        }
        let crowded = state.queued.len().is_multiple_of(MOST_QUEUED);
        drop((state, expired));
        if crowded {
            run_oldest(MOST_QUEUED / 2, Demand::Due);
        }
    }
}

fn serve() {
    let _pause = heap::Pause::new();
    clsan_os::signal::provide_signal_stack();
    let mut state = STATE.lock();
    let (mut tick, mut last_at_tick) = (now(), 0);
    loop {
        if let Some(index) = state.next_ready().filter(|_| state.running_on.is_none()) {
            run(&mut state, index);
        } else if state.dozing {
            FOR_DEVICE.wait(&mut state);
            tick = now();
        } else if FOR_DEVICE.wait_for(&mut state, TICK).timed_out() || now() - tick > TICK.as_nanos() as u64 {
            // The program may be waiting in a way that cannot be seen, such as for a kernel's output.
            state.dozing = state.last_serial == last_at_tick;
            let old = state.queued.partition_point(|command| command.task.serial <= last_at_tick);
            state.demand_oldest(old, Demand::Early);
            (tick, last_at_tick) = (now(), state.last_serial);
        }
    }
}

fn run(state: &mut MutexGuard<State>, index: usize) {
    let Some(Command { task, after, explicit, work, .. }) = state.queued.remove(index) else { return };
    state.running_on = Some(std::thread::current().id());
    let status = MutexGuard::unlocked(state, || {
        let mut before = Clock::new();
        after.iter().for_each(|earlier| before.join(&earlier.progress.lock().clock));
        task.progress.lock().clock.join(&before);
        if after[..explicit].iter().any(|earlier| earlier.status() != Status::Complete) {
            drop(work);
            return Status::Abandoned;
        }
        task.advance(&mut task.progress.lock(), Status::Running);
        if let Some(Err(panic)) = work.map(|work| catch_unwind(AssertUnwindSafe(|| work(&task)))) {
            report_panic(&task.describe(), task.call, &*panic);
        }
        Status::Complete
    });
    state.running_on = None;
    let mut progress = task.progress.lock();
    task.advance(&mut progress, status);
    let awaited = progress.awaited;
    drop(progress);
    if awaited || state.next_ready().is_none() {
        FOR_HOST.notify_all();
    }
}

pub fn report_panic(what: &str, call: Call, panic: &(dyn Any + Send)) {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let message = format!("clsan failed in {what}: {}", text.unwrap_or("no reason given"));
    let draft = Draft::new(Kind::Unsupported, call.site(), message);
    findings::report(draft.note("this is a fault in clsan, not in the program"));
}

/// Runs wanted commands, or has them run, until `is_done`.
fn drive(state: &mut MutexGuard<State>, is_done: impl Fn(&State) -> bool) {
    while !is_done(state) {
        match state.next_ready().filter(|_| state.running_on.is_none()) {
            Some(index) if state.queued[index].task.kernel.is_none() => run(state, index),
            _ => {
                state.wake_device();
                FOR_HOST.wait(state);
            }
        }
    }
    state.wake_device();
}

/// Has a task run in the background.
pub(crate) fn start(task: &Arc<Task>) {
    let state = STATE.lock();
    state.demand([task], Demand::Early);
    state.wake_device();
}

/// Runs what `choose` demands, as far as it is ready. The host learns nothing from it.
fn run_chosen(choose: impl FnOnce(&State), is_done: impl Fn() -> bool) {
    let mut state = STATE.lock();
    // A fault or a `free` in the midst of a command can lead here, and so can the child of a fork.
    let is_nested = state.running_on.is_some_and(|thread| thread == std::thread::current().id());
    if !is_nested && state.device_thread == Some(process::generation()) {
        choose(&state);
        drive(&mut state, |state| is_done() || state.is_idle());
    }
}

fn run_oldest(count: usize, demand: Demand) {
    run_chosen(|state| state.demand_oldest(count, demand), || false);
}

/// Runs all that can run.
pub(crate) fn run_ready() {
    run_oldest(usize::MAX, Demand::Early);
}

/// Runs a task that the host has not asked to wait for, if it can run.
pub(crate) fn run_early(task: &Arc<Task>) {
    run_chosen(|state| state.demand([task], Demand::Early), || task.status().is_over());
}

/// Runs tasks that the host is about to observe, if they can run.
pub(crate) fn run_due(tasks: &[Arc<Task>]) {
    run_chosen(|state| state.demand(tasks, Demand::Due), || tasks.iter().all(|task| task.status().is_over()));
}

/// Notes that the program has released memory which queued commands may still use.
pub(crate) fn note_released(bytes: usize) {
    let mut state = STATE.lock();
    state.released_bytes = if state.queued.is_empty() { 0 } else { state.released_bytes + bytes };
    if state.released_bytes > MOST_RELEASED_BYTES {
        state.released_bytes = 0;
        drop(state);
        run_oldest(usize::MAX, Demand::Due);
    }
}

/// Blocks until a task is over.
pub fn wait(task: &Arc<Task>) -> Status {
    wait_all(std::slice::from_ref(task))
}

/// Blocks until the tasks are over, and gives the worst of their ends.
pub fn wait_all(tasks: &[Arc<Task>]) -> Status {
    let (mut state, mut clock, mut worst) = (STATE.lock(), Clock::new(), Status::Complete);
    state.demand(tasks, Demand::Due);
    for task in tasks.iter().rev() {
        task.progress.lock().awaited = true;
        drive(&mut state, |_| task.status().is_over());
        let progress = task.progress.lock();
        clock.join(&progress.clock);
        worst = worst.max(progress.status);
    }
    learn(state, &clock);
    callbacks::settle();
    worst
}

/// Notes that the host knows a task to be over.
pub(crate) fn observe(task: &Task) {
    let clock = task.progress.lock().clock.clone();
    observe_all(&clock);
}

pub(crate) fn observe_all(clock: &Clock) {
    learn(STATE.lock(), clock);
}

fn learn(mut state: MutexGuard<State>, clock: &Clock) {
    let State { observed, holds, chains, last_serial, queued, .. } = &mut *state;
    observed.join(clock);
    if queued.is_empty() && chains.are_all_in(observed) {
        HORIZON.store(*last_serial, Relaxed);
    }
    let mut ended = Vec::new();
    for holds in holds {
        let count = holds.iter().take_while(|(task, _)| observed.includes(task.step)).count();
        ended.extend(holds.drain(..count));
    }
    // Holds take locks of their own as they go.
    drop(state);
}

/// The commands up to this serial number are ordered before all that have yet to run.
pub(crate) fn horizon() -> u64 {
    HORIZON.load(Relaxed)
}

pub(crate) fn is_observed(task: &Task) -> bool {
    STATE.lock().observed.includes(task.step)
}

/// Ends a user event, unless that was done before. What the host knows now is ordered before its dependants.
pub fn set_user_event(task: &Arc<Task>, status: Status) -> bool {
    let state = STATE.lock();
    let mut progress = task.progress.lock();
    if progress.status.is_over() {
        return false;
    }
    progress.clock = state.observed.clone();
    task.advance(&mut progress, status);
    drop(progress);
    state.wake_device();
    FOR_HOST.notify_all();
    drop(state);
    callbacks::settle();
    true
}

/// Runs what is left, as the process exits.
pub(crate) fn shut_down() {
    EXITING.store(true, Relaxed);
    run_oldest(usize::MAX, Demand::Due);
    EXITING.store(false, Relaxed);
}

/// Whether commands are running only because the process exits, when its memory may already be gone.
pub(crate) fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}
