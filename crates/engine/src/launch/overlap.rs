//! Finds arguments that are given the same memory, though `restrict` or `constant` lets a compiler assume otherwise.
//!
//! Programs often pass one buffer twice: with different offsets, or to work in place. So this reports only a work-item
//! that reads through one argument what it has written through the other, in the sample of [`crate::checks::sample_reads`].

use clsan_diagnostic::problem::types::TypeProblem;
use clsan_diagnostic::{Detail, Diagnostic, Problem, Site};
use clsan_ir::{ParameterKind, SiteId, Space};

use super::LaunchContext;
use super::types::kernel_use;
use crate::checks::ReadSample;

const CONSTANT: ParameterKind = ParameterKind::Pointer(Space::Constant);

/// The pairs of a parameter that is written and one that is read, which share an allocation and must not overlap.
pub fn suspects(LaunchContext { info, prepared, launch, .. }: LaunchContext) -> Vec<[usize; 2]> {
    let usage = &prepared.usage;
    let mut pairs = Vec::new();
    // A pointer from memory is tied to the first argument that holds its address, which need not be its origin.
    if usage.unknown_object.reads || usage.unknown_object.writes {
        return pairs;
    }
    let regions =
        || launch.arguments.iter().enumerate().filter_map(|(index, argument)| Some((index, argument.region()?)));
    for (written, region) in regions().filter(|&(index, _)| usage.objects[index].writes) {
        let aliases = regions().filter(|(index, other)| {
            *index != written && std::sync::Arc::ptr_eq(&other.allocation, &region.allocation)
        });
        let is_promised = |&read: &usize| {
            info.parameters[written].is_restrict
                || info.parameters[read].is_restrict
                || info.parameters[read].kind == CONSTANT
        };
        pairs.extend(
            aliases
                .map(|(read, _)| read)
                .filter(|&read| usage.objects[read].reads)
                .filter(is_promised)
                .map(|read| [written, read]),
        );
    }
    pairs
}

pub fn confirm(
    LaunchContext { info, prepared, launch, .. }: LaunchContext,
    sample: &ReadSample,
    pair: [usize; 2],
) -> Option<Diagnostic> {
    let sites = sample.aliased.get(&pair)?;
    let [write, read] =
        [0, 1].map(|at| kernel_use(info, prepared, pair[at], prepared.code.sites.get(SiteId(sites[at])).loc));
    let names = [write.parameter.clone(), read.parameter.clone()];
    let is_constant = info.parameters[pair[1]].kind == CONSTANT;
    let problem = TypeProblem::Overlap { write: Detail(write), read: Detail(read), names, is_constant };
    let diagnostic = Diagnostic::at(Site::Host(launch.enqueued.clone()), Problem::Type(problem.into()));
    Some(Diagnostic { kernel: Some(info.name.clone()), ..diagnostic })
}
