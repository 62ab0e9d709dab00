//! What both tiers need to run a group: its memory, the order of its work-items, and the calls that code makes.

mod attention;
mod bindings;
mod collectives;
mod copies;
mod floats;
mod hooks;
mod machine;
mod objects;
mod rut;
mod schedule;
mod services;

pub use attention::{Halt, Running, Spin, Watchdog, interrupt};
pub use bindings::{Backing, Bindings, Name, Target};
pub use collectives::BadSource;
pub use copies::{AsyncCopy, Elements};
pub use floats::StandardFloats;
pub use hooks::address_of;
pub use machine::{Arena, Machine};
pub use services::Pixel;

use crate::careful::Careful;
use crate::fast::Fast;
use crate::kernel::Code;
use crate::{Kernel, Launch};

/// One try at a launch, with one kind of code.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub kernel: &'a Kernel,
    pub prepared: &'a clsan_passes::Kernel,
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
    Careful(Box<Careful<'a>>),
    Fast(Fast<'a>),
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
