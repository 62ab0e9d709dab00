//! Detects two threads that use one kernel object without a lock from setting its arguments to launching it.
//!
//! Locks cannot be seen from here, so only the effect counts: a thread sets an argument, another replaces it, and both
//! go on to launch.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use clsan_diagnostic::problem::host::ObjectError;
use parking_lot::Mutex;

use crate::{Call, StackId, findings};

/// Unlike the system's numbers, these are not reused. None is 0.
fn this_thread() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    thread_local!(static NUMBER: u32 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

/// An argument that one thread set and another replaced.
struct Replacement {
    index: usize,
    victim: u32,
    by: u32,
    stack: StackId,
    /// Where the victim has launched the kernel since.
    launched: Option<StackId>,
    has_other_launched: bool,
}

pub struct KernelThreads {
    /// For each argument, the thread that set it and has not launched since, or 0.
    setters: Box<[AtomicU32]>,
    /// Avoids taking the lock while there are none.
    has_replacements: AtomicBool,
    replacements: Mutex<Vec<Replacement>>,
}

impl KernelThreads {
    pub fn new(arguments: usize) -> Self {
        let (has_replacements, replacements) = Default::default();
        Self { setters: (0..arguments).map(|_| AtomicU32::new(0)).collect(), has_replacements, replacements }
    }

    /// The caller holds the lock on the arguments.
    pub fn on_set(&self, index: usize, has_changed: impl FnOnce() -> bool, call: impl FnOnce() -> Call) {
        let by = this_thread();
        let victim = self.setters[index].load(Relaxed);
        self.setters[index].store(by, Relaxed);
        let replaces = victim != 0 && victim != by && has_changed();
        if !replaces && !self.has_replacements.load(Relaxed) {
            return;
        }
        let mut replacements = self.replacements.lock();
        replacements.retain(|old| old.index != index || old.launched.is_some() || ![by, victim].contains(&old.victim));
        if replaces {
            let stack = call().stack;
            replacements.push(Replacement { index, victim, by, stack, launched: None, has_other_launched: false });
        }
        self.has_replacements.store(!replacements.is_empty(), Relaxed);
    }

    /// `error` makes the finding for an argument, and the launch that got the wrong value.
    pub fn on_launch(&self, call: Call, error: impl Fn(usize, StackId) -> ObjectError) {
        let thread = this_thread();
        for setter in self.setters.iter().filter(|setter| setter.load(Relaxed) == thread) {
            setter.store(0, Relaxed);
        }
        if !self.has_replacements.load(Relaxed) {
            return;
        }
        self.replacements.lock().retain_mut(|replacement| {
            replacement.has_other_launched |= replacement.by == thread;
            replacement.launched = replacement.launched.or((replacement.victim == thread).then_some(call.stack));
            let Some(launched) = replacement.launched.filter(|_| replacement.has_other_launched) else { return true };
            findings::report(replacement.stack, error(replacement.index, launched));
            false
        });
    }
}
