//! What both tiers need to run a group: its memory, the order of its work-items, and the calls that code makes.

mod bindings;
mod collectives;
mod copies;
mod floats;
mod hooks;
mod interrupt_flag;
mod machine;
mod objects;
mod runtime_calls;
mod rut;
mod schedule;

pub use bindings::{Backing, Bindings, Name, Target};
pub use collectives::BadSource;
pub use copies::{AsyncCopy, Elements};
pub use floats::StandardFloats;
pub use hooks::address_of;
pub use interrupt_flag::{Halt, Running, Spin, Watchdog, interrupt};
pub use machine::{Arena, Machine};
pub use runtime_calls::Pixel;

use crate::checks::ReportingMonitor;
use crate::kernel::Code;
use crate::speculate::SpeculativeMonitor;
use crate::{Launch, LinkedKernel};

/// One try at a launch, with one kind of code.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub kernel: &'a LinkedKernel,
    pub prepared: &'a clsan_passes::PreparedKernel,
    pub launch: &'a Launch<'a>,
    pub bindings: &'a Bindings,
    pub code: &'a Code,
    pub watchdog: Watchdog,
}

#[expect(
    clippy::large_enum_variant,
    reason = "there is one for each thread, and fast hooks should not chase a pointer"
)]
pub enum Monitor<'a> {
    Reporting(Box<ReportingMonitor<'a>>),
    Speculative(SpeculativeMonitor<'a>),
}

/// One thread's share of an attempt. Code gets its address as that of the context.
#[repr(C)]
pub struct Worker<'a> {
    pub machine: Machine<'a>,
    pub monitor: Monitor<'a>,
    /// What a hook panicked with. It is raised again once the generated code has returned.
    panic: Option<clsan_diagnostic::internal::InternalError>,
}

impl<'a> Worker<'a> {
    pub fn new(machine: Machine<'a>, monitor: Monitor<'a>) -> Self {
        Self { machine, monitor, panic: None }
    }
}

/// The attempt cannot go on. The monitor knows why.
#[derive(Clone, Copy, Debug)]
pub struct GivenUp;
