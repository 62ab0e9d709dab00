//! The diagnostics for variables that a kernel's code accesses as another type.

use clsan_diagnostic::problem::types::{Declaration, TypeProblem, VariableAccess};
use clsan_diagnostic::{Detail, Diagnostic, Problem};
use clsan_ir::{EntityRef, KernelInfo, Module, VariableId};
use clsan_passes::PreparedKernel;
use clsan_passes::canonicalise::{Conflict, TypedAccess};

use super::of_launch;
use crate::api::Launch;

pub fn casts(info: &KernelInfo, module: &Module, prepared: &PreparedKernel, launch: &Launch) -> Vec<Diagnostic> {
    let PreparedKernel { casts, locs, .. } = prepared;
    let describe = |id: &VariableId| {
        let variable = &module.variables[id.index()];
        let type_name = variable.layout.as_ref().map(|layout| layout.name.clone()).unwrap_or_default();
        (
            variable.name.clone(),
            Detail(Declaration { type_name, align: variable.align, place: locs.location(variable.loc) }),
        )
    };
    let access = |&TypedAccess { ty, writes, .. }: &TypedAccess| VariableAccess {
        writes,
        is_float: ty.is_float(),
        size: ty.bytes(),
    };
    let aliased = casts.aliased.iter().filter(|(_, conflict)| launch.options.strict || !conflict.is_plain);
    let aliased = aliased.map(|(id, Conflict { cast, other, .. })| {
        let (variable, declared) = describe(id);
        let other = Detail((access(other), locs.location(other.loc)));
        (cast.loc, TypeProblem::Aliased { variable, declared, cast: access(cast), other })
    });
    // Most compilers happen to align such a variable further.
    let under_aligned = casts.under_aligned.iter().filter(|_| launch.options.strict).map(|(id, &(loc, needed))| {
        let (variable, declared) = describe(id);
        (loc, TypeProblem::UnderAligned { variable, declared, needed })
    });
    let diagnostic =
        |(loc, problem): (_, TypeProblem)| of_launch(info, launch, locs.location(loc), Problem::Type(problem.into()));
    aliased.chain(under_aligned).map(diagnostic).collect()
}
