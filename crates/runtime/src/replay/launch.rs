//! Sets up and runs a launch from a file, with the validation that the OpenCL calls for it would do.

use std::io::Write;
use std::sync::Arc;

use clsan_diagnostic::problem::host::ObjectError;
use clsan_diagnostic::{Diagnostic, Kind, Problem, Site, Stack};
use clsan_engine::{
    AddressMap, Allocation, Argument, BuildError, Launch, LinkedKernel, NdRange, ParameterKind, Program, RunOptions,
    Space,
};
use clsan_ipc::Settings;

use crate::replay::ReplayError;

/// Shows the line of an error that has one.
pub fn report_build_error(error: &BuildError) {
    let Some(location) = error.location.clone() else { return };
    let message = error.message.clone();
    let failure =
        ObjectError::BuildFailed { kind: Kind::BuildError, message, call: None, options: String::new(), errors: 0 };
    crate::sources::announce_failure(error, Vec::new());
    clsan_ipc::report(Diagnostic::at(Site::Source(location), Problem::Host(failure.into())));
}

pub fn find_kernel<'a>(program: &'a Program, symbol: &str) -> Result<&'a LinkedKernel, ReplayError> {
    if let Some(kernel) = program.kernels().iter().find(|kernel| kernel.info().symbol == symbol) {
        return Ok(kernel);
    }
    let names: Vec<_> = program.kernels().iter().map(|kernel| format!("`{}`", kernel.info().name)).collect();
    let available = if names.is_empty() { "none".into() } else { names.join(", ") };
    Err(ReplayError::NoKernel { symbol: symbol.into(), available })
}

/// `used` is the running total of the replay's allocations, which the device's global memory limits.
pub fn allocate(size: usize, used: &mut u64) -> Result<Arc<Allocation>, ReplayError> {
    let limit = Settings::from_env().limits.global_memory;
    *used = used.saturating_add(size as u64);
    if *used > limit {
        return Err(ReplayError::GlobalMemoryLimit(limit));
    }
    Allocation::new(size).map(Arc::new).ok_or(ReplayError::OutOfMemory(size))
}

pub fn write(allocation: &Allocation, offset: usize, bytes: &[u8]) {
    let range = offset..offset + bytes.len();
    allocation.bytes().slice(range.clone()).write(bytes);
    allocation.mark_written(range);
}

pub fn run(
    kernel: &LinkedKernel,
    range: NdRange,
    arguments: &[Argument],
    addresses: &dyn AddressMap,
    enqueued: Stack,
    settings: &Settings,
) -> Result<(), ReplayError> {
    check_range(kernel, &range, settings)?;
    check_arguments(kernel, arguments, settings)?;
    let Settings { checks, strict, threads, kernel_timeout: timeout, .. } = *settings;
    let lockstep = settings.runs_in_lockstep();
    let options = RunOptions { checks, strict, lockstep, timeout, threads, exact_footprint: false };
    clsan_ipc::count_launch();
    let launch = Launch { range, arguments, enqueued, addresses, sink: &crate::findings::LauncherSink, options };
    let run = || crate::compare::run(kernel, &launch).unwrap_or_else(|| kernel.run(&launch));
    let outcome = crate::statistics::measure(&kernel.info().name, &range, run);
    // If stdout is closed, nobody wants the kernel's output.
    let _ = std::io::stdout().write_all(&outcome.output).and_then(|()| std::io::stdout().flush());
    crate::coverage::report(kernel);
    crate::findings::add_to_summary(&outcome);
    for diagnostic in outcome.findings {
        clsan_ipc::report(diagnostic);
    }
    clsan_ipc::stop_if_postponed();
    Ok(())
}

fn check_range(kernel: &LinkedKernel, range: &NdRange, settings: &Settings) -> Result<(), ReplayError> {
    let product = |sizes: [u64; 3]| sizes.into_iter().try_fold(1, u64::checked_mul);
    let NdRange { dimensions, global, local, .. } = *range;
    let limit = settings.limits.max_work_group_size;
    if !(1..=3).contains(&dimensions) || local.contains(&0) || product(global).is_none() {
        Err(ReplayError::InvalidRange)
    } else if product(local).is_none_or(|items| items > limit) {
        Err(ReplayError::GroupTooLarge { local, limit })
    } else if let Some(required) = kernel.info().required_group_size.filter(|required| *required != local) {
        Err(ReplayError::RequiredGroupSize(required))
    } else if kernel.info().uniform_groups && (0..3).any(|axis| !global[axis].is_multiple_of(local[axis])) {
        Err(ReplayError::NonUniformGroups { local, global })
    } else {
        Ok(())
    }
}

fn check_arguments(kernel: &LinkedKernel, arguments: &[Argument], settings: &Settings) -> Result<(), ReplayError> {
    let matches = |pair: (&Argument, ParameterKind)| match pair {
        (Argument::Value(bytes), ParameterKind::Value { size }) => bytes.len() as u64 == size,
        (Argument::Local(_), ParameterKind::Pointer(space)) => space == Space::Local,
        (Argument::Pointer { .. } | Argument::Address(_), ParameterKind::Pointer(space)) => space != Space::Local,
        (Argument::Image(image), ParameterKind::Image { kind, .. }) => image.kind == kind,
        (Argument::Sampler(_), ParameterKind::Sampler) => true,
        _ => false,
    };
    let parameters = &kernel.info().parameters;
    if arguments.len() != parameters.len() || !arguments.iter().zip(parameters.iter().map(|p| p.kind)).all(matches) {
        return Err(ReplayError::ArgumentMismatch);
    }
    let sizes = arguments.iter().map(|argument| if let Argument::Local(size) = argument { *size as u64 } else { 0 });
    let needed = sizes.fold(kernel.usage().local_bytes, u64::saturating_add);
    let limit = settings.limits.local_memory;
    if needed > limit { Err(ReplayError::LocalMemoryLimit { needed, limit }) } else { Ok(()) }
}
