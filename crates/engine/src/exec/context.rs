//! What stays the same throughout one run of a launch.

use clsan_diagnostic::Layout;
use clsan_ir::{EntityRef, KernelInfo, Module, SourceLocId};
use clsan_passes::PreparedKernel;

use super::{Bindings, BoundObject, ObjectName, Watchdog};
use crate::api::Launch;
use crate::code::Code;
use crate::memory::ProgramVariables;

/// One run of a launch, in the code of one tier. A launch that is undone has several.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub info: &'a KernelInfo,
    pub module: &'a Module,
    pub variables: &'a ProgramVariables,
    pub prepared: &'a PreparedKernel,
    pub launch: &'a Launch<'a>,
    pub bindings: &'a Bindings,
    pub code: &'a Code,
    pub watchdog: Watchdog,
}

impl<'a> RunContext<'a> {
    /// The file and line numbers of a source location.
    pub fn line(&self, loc: SourceLocId) -> (u32, u32) {
        let loc = self.prepared.locs.get(loc);
        (loc.file, loc.line)
    }

    /// The type of a variable, or of the elements that a parameter points to.
    pub fn layout(&self, name: ObjectName) -> Option<&'a Layout> {
        match name {
            ObjectName::Parameter(index) => self.info.parameters[index].layout.as_deref(),
            ObjectName::Variable(variable) => self.module.variables[variable.index()].layout.as_deref(),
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
