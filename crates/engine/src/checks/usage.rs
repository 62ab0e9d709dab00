//! Warns of what a kernel's code and arguments show without a run, and so in every tier.

use clsan_diagnostic::problem::kernel::LaunchProblem;
use clsan_diagnostic::{Diagnostic, Kind, Problem};
use clsan_ir::{ImageAccess, KernelInfo, ParameterKind};
use clsan_passes::PreparedKernel;

use crate::api::{Argument, Launch};
use crate::explain::of_launch;

/// `findings` are those of the launch.
pub fn add_warnings(info: &KernelInfo, prepared: &PreparedKernel, launch: &Launch, findings: &mut Vec<Diagnostic>) {
    if !launch.options.checks.reports(Kind::Portability) {
        return;
    }
    for &(loc, fault) in &prepared.invalid_atomics {
        let place = Some(prepared.locs.location(loc)).filter(|place| place.line != 0);
        let problem = Problem::Launch(LaunchProblem::InvalidAtomic(fault));
        findings.push(of_launch(info, launch, place.unwrap_or_else(|| info.location.clone()), problem));
    }
    // A race on the image says more.
    if let Some([read, written]) = image_read_and_written(info, prepared, launch)
        && !findings.iter().any(|finding| finding.kind == Kind::DataRace)
    {
        let place = info.location.clone();
        let [read, written] = [read, written].map(|index| info.parameters[index].name.clone());
        let problem = LaunchProblem::ImageReadAndWritten { kernel: info.name.clone(), read, written };
        findings.push(of_launch(info, launch, place, Problem::Launch(problem)));
    }
}

/// A `read_only` parameter that the code reads, and another that it writes, which are one image.
fn image_read_and_written(info: &KernelInfo, prepared: &PreparedKernel, launch: &Launch) -> Option<[usize; 2]> {
    let images = || {
        let access = |index: usize| match info.parameters[index].kind {
            ParameterKind::Image { access, .. } => Some(access),
            _ => None,
        };
        let images = launch.arguments.iter().map(Argument::image).enumerate();
        images.filter_map(move |(index, image)| Some((index, image?.region.start(), access(index)?)))
    };
    let usage = |index| prepared.usage.of(index);
    images().filter(|&(index, _, access)| access == ImageAccess::ReadOnly && usage(index).reads).find_map(|read| {
        let mut written = images().filter(|&(index, _, access)| access != ImageAccess::ReadOnly && usage(index).writes);
        written.find(|written| written.1 == read.1).map(|written| [read.0, written.0])
    })
}
