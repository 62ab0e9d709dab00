//! The start and the end of a checked process.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use clsan_diagnostic::problem::internal::Activity;
use clsan_diagnostic::{Interface, Kind};
use clsan_os::{heap, interpose, process, signal, stack};

use crate::memory::borrowed;
use crate::order::{callbacks, scheduler};
use crate::{checks, findings, handles, internal, vendor};

/// The fork generation in which the API was first used, and the one in which it was last used.
static STARTED: OnceLock<u32> = OnceLock::new();
static LAST_USED: AtomicU32 = AtomicU32::new(u32::MAX);
/// The process id in that last generation. It identifies a `vfork` child, which shares its parent's memory.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// An API's own check of what the program leaves unfinished.
static FINAL_CHECK: OnceLock<fn()> = OnceLock::new();

/// Runs as the library is loaded, in every process under the launcher, so it does little.
pub fn on_load() {
    clsan_os::notice::set_handler(findings::notice);
    clsan_os::preload::on_injection(clsan_ipc::count_injection);
    heap::start_tracking();
    interpose::prepare();
    clsan_ipc::connect();
    process::at_exit(on_exit);
    process::before_destructors(on_exit_starting);
}

/// False before the first API call, and in the child of a fork until it makes one of its own.
fn uses_api() -> bool {
    LAST_USED.load(Acquire) == process::generation() && PROCESS.load(Relaxed) == std::process::id()
}

/// Runs at every API call. `handle_header` is the word that handles start with.
#[inline]
pub fn start(interface: Interface, handle_header: usize) {
    findings::note_interface(interface);
    if LAST_USED.load(Acquire) != process::generation() {
        start_generation(handle_header);
    }
    stack::note_returns();
}

#[cold]
fn start_generation(handle_header: usize) {
    STARTED.get_or_init(|| {
        let has_launcher = clsan_ipc::connect();
        refuse_small_address_space();
        clsan_ipc::wait_for_debugger();
        process::before_leaving(on_leaving);
        handles::initialize(handle_header);
        handle_signals();
        heap::observe_frees(heap::FreeObserver { pinned: borrowed::on_free, foreign: checks::free::on_libc_free });
        let knows_heap = heap::is_tracking() || heap::has_address_sanitizer();
        if has_launcher && !knows_heap && findings::is_enabled(Kind::HostOverflow) {
            findings::notice(&format!(
                "the bounds and lifetimes of heap arrays were not checked: {}",
                heap::WHY_UNTRACKED
            ));
        }
        process::generation()
    });
    note_use();
}

/// Below this limit LLVM cannot be loaded, and clsan's own tables may leave no room even to say so later.
fn refuse_small_address_space() {
    const MIN_BYTES: u64 = 256 << 20;
    if process::address_space_limit().is_some_and(|limit| limit < MIN_BYTES) {
        internal::fail_process(Activity::StartingDriver, &std::io::ErrorKind::OutOfMemory.into());
    }
}

/// Has `check` run after the last command of a process that exits.
pub fn set_final_check(check: fn()) {
    FINAL_CHECK.get_or_init(|| check);
}

/// Replaces [`start`] in a process that replays a launch.
pub fn start_replay() {
    clsan_ipc::wait_for_debugger();
    handle_signals();
    note_use();
}

fn handle_signals() {
    signal::contain_crashes(clsan_engine::contain_compiler_crash);
    // A forked child that never used the API is not checked. Death tests crash such children on purpose.
    signal::report_crashes(|fatal| {
        if uses_api() {
            checks::crash::report(fatal)
        }
    });
    signal::intercept_interrupts(clsan_engine::interrupt);
}

fn note_use() {
    PROCESS.store(std::process::id(), Relaxed);
    LAST_USED.store(process::generation(), Release);
}

/// Runs the queued commands while the program's static objects, whose memory they may use, still exist.
fn on_exit_starting() {
    if uses_api() {
        scheduler::shut_down();
        callbacks::wait_briefly();
        checks::leak::note_held();
    }
}

/// Runs before `_exit` or `exec`, which skip the exit handlers.
fn on_leaving() {
    if uses_api() {
        scheduler::shut_down();
        checks::at_exit(false);
    }
}

fn on_exit(status: i32) {
    if !uses_api() {
        return;
    }
    vendor::Device::prepare_for_exit();
    scheduler::shut_down();
    callbacks::wait_briefly();
    clsan_ipc::stop_if_postponed();
    // Such a program turned the platform down, by queries that cannot be told from the loader's own.
    if handles::is_unused() {
        clsan_ipc::note_inquiry();
    }
    FINAL_CHECK.get().inspect(|check| check());
    // A failing program need not clean up, and a forked child need not release its parent's objects.
    checks::at_exit(status == 0 && STARTED.get() == Some(&process::generation()));
    // If an error did not reach the launcher, only the exit status can show it.
    if status == 0 && clsan_ipc::has_undelivered_error() {
        process::exit_now(1);
    }
}
