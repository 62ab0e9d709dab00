//! Runs commands, and keeps what the host knows about them.
//!
//! A command stays queued until the program waits, polls or sets a callback, until too many have piled up, or until
//! it has lain for a while. Then it runs with every ready command before it. Kernels run on a thread of their own;
//! lesser commands run on whichever thread waits for them.
//!
//! A command that has run is not yet *observed*: the host may only rely on it once it has waited for it.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;
use std::time::Duration;

use clsan_os::{heap, process};
use clsan_report::{Draft, Kind};
use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use super::clock::{Chains, Clock};
use super::task::{Progress, Status, Task};
use super::{callbacks, now};
use crate::{Call, findings, lifecycle};

const DEVICE_STACK: usize = 64 << 20;
const MOST_QUEUED: usize = 1024;
/// Of released memory that queued commands may be keeping alive.
const MOST_RELEASED_BYTES: usize = 256 << 20;
/// Per chain, for a program that never waits.
const MOST_HOLDS: usize = 2048;
const TICK: Duration = Duration::from_millis(400);

pub(crate) type Tasks = SmallVec<[Arc<Task>; 2]>;
type Work = Box<dyn FnOnce(&Arc<Task>) + Send>;
/// Something, such as a page guard, that lasts until its command is observed.
type Hold = Box<dyn Any + Send>;

struct Command {
    task: Arc<Task>,
    /// The first `explicit` are from the wait list, and pass on their failure. The rest are the queue's order.
    after: Tasks,
    explicit: usize,
    work: Option<Work>,
}

struct State {
    /// By serial number.
    queued: VecDeque<Command>,
    last_serial: u64,
    /// Commands up to this serial number run as soon as they are ready.
    wanted: u64,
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
    wanted: 0,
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
static EXITING: AtomicBool = AtomicBool::new(false);

impl State {
    fn next_ready(&self) -> Option<usize> {
        let mut wanted = self.queued.iter().take_while(|command| command.task.serial <= self.wanted);
        wanted.position(|command| command.after.iter().all(|task| task.status().is_over()))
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
        let mut state = STATE.lock();
        clock.join(&state.observed);
        let step = state.chains.extend(after.iter().rev().map(|task| task.step), &clock);
        clock.include(step);
        state.last_serial += 1;
        let progress = Progress::new(Status::Queued, clock);
        let task = Arc::new(Task { serial: state.last_serial, call, kernel, step, gated, progress });
        Self { command: Command { task, after, explicit, work: None }, holds: Vec::new() }
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.command.task
    }

    /// Whether the program itself decides, by a user event, when the command may start. Until then it may do as it
    /// likes with the command's memory.
    pub fn is_gated(&self) -> bool {
        self.command.task.gated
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
        let Command { after, explicit, work, .. } = &mut self.command;
        let command =
            Command { task: task.clone(), after: std::mem::take(after), explicit: *explicit, work: work.take() };
        lifecycle::finish_commands_at_exit();

        let mut state = STATE.lock();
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
        if std::mem::take(&mut state.dozing) || task.serial <= state.wanted {
            FOR_DEVICE.notify_one();
        }
        let crowded = state.queued.len().is_multiple_of(MOST_QUEUED);
        drop((state, expired));
        if crowded {
            run_ready();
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
            state.wanted = state.wanted.max(last_at_tick);
            (tick, last_at_tick) = (now(), state.last_serial);
        }
    }
}

fn run(state: &mut MutexGuard<State>, index: usize) {
    let Some(Command { task, after, explicit, work }) = state.queued.remove(index) else { return };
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
pub(crate) fn start(task: &Task) {
    let mut state = STATE.lock();
    state.wanted = state.wanted.max(task.serial);
    state.wake_device();
}

/// Runs all that can run. The host learns nothing from it.
pub(crate) fn run_ready() {
    let mut state = STATE.lock();
    // A fault or a `free` in the midst of a command can lead here, and so can the child of a fork.
    let is_nested = state.running_on.is_some_and(|thread| thread == std::thread::current().id());
    if is_nested || state.device_thread != Some(process::generation()) {
        return;
    }
    state.wanted = state.last_serial;
    state.released_bytes = 0;
    drive(&mut state, State::is_idle);
}

/// Notes that the program has released memory which queued commands may still use.
pub(crate) fn note_released(bytes: usize) {
    let mut state = STATE.lock();
    state.released_bytes = if state.queued.is_empty() { 0 } else { state.released_bytes + bytes };
    if state.released_bytes > MOST_RELEASED_BYTES {
        drop(state);
        run_ready();
    }
}

/// Blocks until a task is over.
pub fn wait(task: &Arc<Task>) -> Status {
    let mut state = STATE.lock();
    task.progress.lock().awaited = true;
    state.wanted = state.wanted.max(task.serial);
    drive(&mut state, |_| task.status().is_over());
    let clock = task.progress.lock().clock.clone();
    learn(state, &clock);
    callbacks::settle();
    task.status()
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
    let State { observed, holds, .. } = &mut *state;
    observed.join(clock);
    let mut ended = Vec::new();
    for holds in holds {
        let count = holds.iter().take_while(|(task, _)| observed.includes(task.step)).count();
        ended.extend(holds.drain(..count));
    }
    // Holds take locks of their own as they go.
    drop(state);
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
    run_ready();
    EXITING.store(false, Relaxed);
}

/// Whether commands are running only because the process exits, when its memory may already be gone.
pub(crate) fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}
