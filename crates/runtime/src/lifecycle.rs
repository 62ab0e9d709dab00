//! The start and the end of a checked process.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use clsan_diagnostic::Kind;
use clsan_os::{heap, process, signal, syscall};

use crate::order::{callbacks, scheduler};
use crate::{checks, findings, handles, memory};

/// The process generation that first used OpenCL, and the last.
static STARTED: OnceLock<u32> = OnceLock::new();
static LAST_USED: AtomicU32 = AtomicU32::new(u32::MAX);
/// The id of the process of that last generation. The child of a `vfork` shares its parent's.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Runs as the library is loaded, in every process under the launcher, so it does little.
pub fn on_load() {
    /// Runs what is left while the program's static objects, whose memory commands may use, still exist.
    struct Finisher;
    impl Drop for Finisher {
        fn drop(&mut self) {
            if uses_opencl() && process::is_main_thread() {
                scheduler::shut_down();
            }
        }
    }
    // `exit` destroys its thread's thread-locals before any static.
    thread_local!(static FINISHER: Finisher = const { Finisher });

    clsan_os::notice::set_handler(findings::notice);
    heap::start_tracking();
    syscall::hooks::prepare();
    signal::hooks::prepare();
    process::hooks::prepare();
    clsan_ipc::connect();
    process::at_exit(on_exit);
    FINISHER.with(|_| ());
}

/// False before the first OpenCL call, and in the child of a fork until it makes one of its own.
pub(crate) fn uses_opencl() -> bool {
    LAST_USED.load(Relaxed) == process::generation() && PROCESS.load(Relaxed) == std::process::id()
}

/// Runs at every OpenCL call. `handle_header` is the word that handles start with.
#[inline]
pub fn start(handle_header: usize) {
    if LAST_USED.load(Acquire) != process::generation() {
        start_generation(handle_header);
    }
}

#[cold]
fn start_generation(handle_header: usize) {
    STARTED.get_or_init(|| {
        let has_launcher = clsan_ipc::connect();
        process::hooks::before_leaving(on_leaving);
        handles::initialize(handle_header);
        handle_signals();
        heap::observe_frees(heap::FreeObserver { pinned: memory::loan::on_free, foreign: memory::svm::on_free });
        let knows_heap = heap::is_tracking() || heap::has_address_sanitizer();
        if has_launcher && !knows_heap && findings::is_enabled(Kind::HostOverflow) {
            findings::notice(
                "the bounds and lifetimes of heap arrays were not checked: the program does not use glibc's \
                 allocator through clsan's hooks (it has its own, or a sanitizer's, or LD_PRELOAD was changed)",
            );
        }
        process::generation()
    });
    note_use();
}

/// Takes the place of [`start`] in a process that replays a launch, and has no program.
pub fn start_replay() {
    handle_signals();
    note_use();
}

fn handle_signals() {
    signal::contain_crashes(clsan_engine::contain_compiler_crash);
    signal::report_crashes(checks::crash::report);
    signal::intercept_interrupts(clsan_engine::interrupt);
}

fn note_use() {
    PROCESS.store(std::process::id(), Relaxed);
    LAST_USED.store(process::generation(), Release);
}

/// For an end without exit handlers.
fn on_leaving() {
    if uses_opencl() {
        scheduler::shut_down();
        checks::host_overrun::check_at_exit();
    }
}

fn on_exit(status: i32) {
    if !uses_opencl() {
        return;
    }
    crate::vendor::Device::prepare_for_exit();
    scheduler::shut_down();
    callbacks::settle();
    checks::host_overrun::check_at_exit();
    // A program that gives up has no reason to tidy up, and a child need not release its parent's objects.
    if status == 0 && STARTED.get() == Some(&process::generation()) {
        checks::leak::report();
    }
    // With no launcher to hear of an error, only the exit status can tell of it.
    if status == 0 && clsan_ipc::has_undelivered_error() {
        process::exit_now(1);
    }
}
