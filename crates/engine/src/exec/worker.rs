//! Calls generated code.

use std::ops::Range;

use clsan_diagnostic::internal::InternalError;

use super::{HookResult, InterruptFlag, Machine, Monitor, RunContext, abort_if};

/// One thread's part of a run. Generated code takes its address for that of the [`clsan_ir::abi::Context`], and passes
/// that to hooks.
#[repr(C)]
pub struct Worker<'a, M> {
    pub machine: Machine<'a>,
    pub monitor: M,
    /// A hook's panic. It cannot unwind through generated code, so it is raised again once that has returned.
    pub(super) panic: Option<InternalError>,
}

impl<'a, M: Monitor> Worker<'a, M> {
    /// `None` when a group's memory cannot be allocated.
    pub fn new(run: RunContext<'a>, interrupt_flag: InterruptFlag, mut monitor: M) -> Option<Self> {
        assert_eq!(run.code.monitor, std::any::type_name::<M>(), "the code's hooks expect another monitor");
        let mut machine = Machine::new(run, interrupt_flag)?;
        monitor.register_objects(&mut machine);
        Some(Self { machine, monitor, panic: None })
    }

    /// Runs work-items from the kernel's start, or from a sync point, to their next sync point or their end.
    pub(super) fn run_region(&mut self, from: u32, items: Range<usize>) -> HookResult {
        let region = self.machine.run.code.machine_code.regions[from as usize];
        // SAFETY: a worker starts with its context, whose addresses are those of the machine's memory, laid out for
        // this code. The code checks each access against them, and `new` has checked that its hooks are for `M`.
        unsafe { region(std::ptr::from_mut(self).cast(), items.start as u64, items.end as u64) };
        if let Some(panic) = self.panic.take() {
            std::panic::resume_unwind(Box::new(panic.0));
        }
        self.monitor.accesses_done(&self.machine);
        abort_if(self.machine.context.aborted != 0)
    }

    /// The monitor, for a hook that never comes between an access and the hook that announces it.
    #[inline(always)]
    pub(super) fn between_accesses(&mut self) -> (&mut M, &mut Machine<'a>) {
        self.monitor.accesses_done(&self.machine);
        (&mut self.monitor, &mut self.machine)
    }
}
