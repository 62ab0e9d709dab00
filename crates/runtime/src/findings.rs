//! Sends findings and notices to the launcher.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::problem::host::{HostProblem, MemoryError, MemoryInfo};
use clsan_diagnostic::{Detail, Diagnostic, Interface, Kind, Location, MergeKey, Problem, Stack};
use clsan_ipc::{Message, RepeatCounter};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{StackId, settings};

/// Whether the latest API call was Level Zero's. Many findings arise outside any call, and take the words of that one.
static USES_LEVEL_ZERO: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn note_interface(interface: Interface) {
    // Threads that only read the flag do not contend for it.
    if self::interface() != interface {
        USES_LEVEL_ZERO.store(interface == Interface::LevelZero, Relaxed);
    }
}

#[inline]
fn interface() -> Interface {
    if USES_LEVEL_ZERO.load(Relaxed) { Interface::LevelZero } else { Interface::OpenCl }
}

fn with_interface(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { interface: interface(), ..diagnostic }
}

pub fn is_enabled(kind: Kind) -> bool {
    settings().checks.reports(kind)
}

/// Reports a problem of the host program, found at `stack`.
pub fn report(stack: StackId, problem: impl Into<HostProblem>) {
    send(diagnostic(stack, problem));
}

pub(crate) fn report_memory(stack: StackId, error: MemoryError, memory: MemoryInfo) {
    report(stack, HostProblem::Memory(Box::new(error), memory));
}

pub fn diagnostic(stack: StackId, problem: impl Into<HostProblem>) -> Diagnostic {
    Diagnostic::at(stack.site(), Problem::Host(problem.into()))
}

/// A call stack as a fact of a problem.
pub fn detail(stack: StackId) -> Detail<Stack> {
    Detail(stack.resolve())
}

/// Sends a finding, or only counts it if an equivalent one was sent before.
pub fn send(diagnostic: Diagnostic) {
    static SENT: LazyLock<Mutex<FxHashMap<MergeKey, Arc<RepeatCounter>>>> = LazyLock::new(Mutex::default);
    if !is_enabled(diagnostic.kind) {
        return;
    }
    let key = diagnostic.merge_key();
    let earlier = SENT.lock().get(&key).cloned();
    match earlier {
        Some(counter) => counter.add(diagnostic.count),
        None => {
            let counter = Arc::new(clsan_ipc::report(with_interface(diagnostic)));
            SENT.lock().insert(key, counter);
        }
    }
}

/// Tells the user of a check that cannot run.
pub fn notice(text: &str) {
    clsan_ipc::send(&Message::Notice(text.into()));
}

/// Connects a running launch to the launcher.
pub struct LauncherSink;

impl clsan_engine::Sink for LauncherSink {
    fn checkpoint(&self, findings: Vec<Diagnostic>) {
        clsan_ipc::checkpoint(findings.into_iter().map(with_interface).collect());
    }

    fn should_stop_for(&self, finding: Diagnostic) -> bool {
        clsan_ipc::should_stop_for(with_interface(finding))
    }

    fn locate(&self, at: Location) -> Option<Location> {
        clsan_ipc::locate(at)
    }

    fn source_directory(&self) -> std::path::PathBuf {
        std::env::var_os(clsan_ipc::DIRECTORY_VARIABLE).map_or_else(std::env::temp_dir, Into::into)
    }
}

/// Tells the launcher what a launch adds to the summary.
pub fn add_to_summary(outcome: &clsan_engine::Outcome) {
    clsan_ipc::count_dropped_accesses(outcome.dropped);
    outcome.notices.iter().for_each(|text| notice(text));
}
