//! The start and the end of a checked process.

use std::sync::OnceLock;

use clsan_os::{heap, io, process, signal};
use clsan_report::Kind;

use crate::order::{callbacks, scheduler};
use crate::{checks, findings, handles, memory};

/// The process generation that first used OpenCL.
static STARTED: OnceLock<u32> = OnceLock::new();

/// Runs as the library is loaded, in every process under the launcher, so it does little.
pub fn on_load() {
    heap::start_tracking();
    io::prepare();
    signal::hooks::prepare();
    process::at_exit(on_exit);
}

/// Runs at the first OpenCL call. `handle_header` is the word that handles start with.
#[inline]
pub fn start(handle_header: usize) {
    STARTED.get_or_init(|| {
        let has_launcher = clsan_report::channel::connect();
        handles::initialize(handle_header);
        signal::report_crashes(checks::crash::report);
        signal::intercept_interrupts(clsan_engine::interrupt);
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
}

/// Sees to it that commands still waiting at exit are run and checked.
pub(crate) fn finish_commands_at_exit() {
    struct Finisher;
    impl Drop for Finisher {
        fn drop(&mut self) {
            if process::is_main_thread() {
                scheduler::shut_down();
            }
        }
    }
    // `exit` destroys its thread's thread-locals before any static, so LLVM is still whole then.
    thread_local!(static FINISHER: Finisher = const { Finisher });
    // The only failure is that the thread is past that point.
    let _ = FINISHER.try_with(|_| ());
}

fn on_exit(status: i32) {
    if STARTED.get() != Some(&process::generation()) {
        return;
    }
    crate::vendor::Device::prepare_for_exit();
    scheduler::shut_down();
    callbacks::settle();
    // A program that gives up has no reason to tidy up.
    if status == 0 {
        checks::leak::report();
    }
}
