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

pub use bindings::{Backing, Bindings, BoundObject, ObjectName};
pub use collectives::BadBroadcast;
pub use copies::{AsyncCopy, Elements};
pub use floats::StandardFloats;
pub use hooks::address_of;
pub use interrupt_flag::{Halt, Running, Spin, Watchdog, interrupt};
pub use machine::Machine;
pub use runtime_calls::Pixel;

use crate::Launch;
use crate::checks::ReportingMonitor;
use crate::code::Code;
use crate::speculate::SpeculativeMonitor;

/// One try at a launch, with one kind of code.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub info: &'a clsan_ir::KernelInfo,
    pub module: &'a clsan_ir::Module,
    pub variables: &'a crate::memory::ProgramVariables,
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

impl<'a> RunContext<'a> {
    /// The file and line numbers of a source location.
    pub fn line(&self, loc: clsan_ir::SourceLocId) -> (u32, u32) {
        let loc = self.prepared.locs.get(loc);
        (loc.file, loc.line)
    }

    /// The type of a variable, or of the elements that a parameter points to.
    pub fn layout(&self, name: ObjectName) -> Option<&'a clsan_diagnostic::Layout> {
        match name {
            ObjectName::Parameter(index) => self.info.parameters[index].layout.as_deref(),
            ObjectName::Variable(variable) => self.module.variables[variable.0 as usize].layout.as_deref(),
            ObjectName::Unnamed => None,
        }
    }

    /// The arguments that cover exactly the same device memory as an object, which may be one of them.
    pub fn arguments_aliasing(&self, object: &BoundObject) -> impl Iterator<Item = usize> + use<'a> {
        let extent = |object: &BoundObject| object.region().map(|region| (region.start(), region.size));
        let wanted = extent(object);
        let objects = &self.bindings.objects;
        (0..self.launch.arguments.len()).filter(move |&other| wanted.is_some() && extent(&objects[other]) == wanted)
    }
}
