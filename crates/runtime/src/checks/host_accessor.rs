//! Detects a SYCL program that waits for a command while its own host accessor holds that command back.
//!
//! DPC++ keeps such a command from the driver, and spins until the accessor is destroyed. So a wait is a deadlock when
//! an accessor is alive, the driver has nothing to do, and every thread outside such a wait is blocked for good.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::ObjectError;
use clsan_os::heap::{self, Block};
use clsan_os::process;
use parking_lot::Mutex;

use crate::order::scheduler;
use crate::{StackId, findings};

const TICK: Duration = Duration::from_millis(500);
/// A thread that does not spin needs far less than this many ticks to reach the driver or to return.
const TICKS: u32 = 4;
const MAX_SHOWN: usize = 3;
const STACK_SIZE: usize = 1 << 20;

struct Wait {
    thread: u32,
    stack: StackId,
    /// The ticks for which nothing has happened.
    ticks: u32,
}

struct State {
    /// The heap block of each accessor, which is freed with its last copy, and where the accessor was made.
    accessors: Vec<(Block, StackId)>,
    waits: Vec<Wait>,
}

static STATE: Mutex<State> = Mutex::new(State { accessors: Vec::new(), waits: Vec::new() });

impl State {
    fn has_accessors(&mut self) -> bool {
        self.accessors.retain(|(block, _)| heap::block_at(block.start) == Some(*block));
        !self.accessors.is_empty()
    }
}

/// Records a new host accessor, by the address of the runtime's object for it.
pub fn add(address: usize) {
    if let Some(block) = heap::block_at(address).filter(|_| findings::is_enabled(Kind::Hang)) {
        STATE.lock().accessors.push((block, StackId::capture()));
    }
}

/// Ends a wait, also when it throws.
struct Waiting(u32);

impl Drop for Waiting {
    fn drop(&mut self) {
        STATE.lock().waits.retain(|wait| wait.thread != self.0);
    }
}

/// Runs one of the runtime's waits.
pub fn wait(real: impl FnOnce()) {
    let mut state = STATE.lock();
    let _waiting = state.has_accessors().then(|| {
        let thread = process::thread_number();
        state.waits.push(Wait { thread, stack: StackId::capture(), ticks: 0 });
        start_watchdog();
        Waiting(thread)
    });
    drop(state);
    real();
}

fn start_watchdog() {
    static STARTED_IN: AtomicU32 = AtomicU32::new(u32::MAX);
    if STARTED_IN.swap(process::generation(), Relaxed) != process::generation()
        && let Err(error) = process::spawn(scheduler::THREAD_NAME, STACK_SIZE, watch)
    {
        findings::notice(&format!("waits under a host accessor were not checked: {error}"));
    }
}

fn watch() {
    let mut progress = None;
    loop {
        std::thread::sleep(TICK);
        let before = std::mem::replace(&mut progress, scheduler::idle_progress());
        let waiting: Vec<_> = STATE.lock().waits.iter().map(|wait| wait.thread).collect();
        let is_stuck =
            !waiting.is_empty() && progress.is_some() && progress == before && scheduler::are_others_blocked(&waiting);
        let mut state = STATE.lock();
        let is_stuck = is_stuck && state.has_accessors();
        state.waits.iter_mut().for_each(|wait| wait.ticks = if is_stuck { wait.ticks + 1 } else { 0 });
        if let Some(wait) = state.waits.first().filter(|_| state.waits.iter().all(|wait| wait.ticks >= TICKS)) {
            let latest = state.accessors.iter().rev().take(MAX_SHOWN);
            let accessors = latest.map(|&(_, created)| findings::detail(created)).collect();
            findings::report(wait.stack, ObjectError::WaitUnderAccessor { accessors });
            process::exit_now(1);
        }
    }
}
