//! Checks on a kernel's arguments as a whole.

use clsan_diagnostic::problem::host::{AllocationKind, ArgumentInfo, ObjectError};
use clsan_diagnostic::{Diagnostic, Kind, Layout, Shape};
use clsan_engine::{NdRange, Parameter};
use clsan_ipc::{KernelLayouts, Message, ParameterLayout, Passed};
use clsan_os::modules;

use crate::objects::{Argument, Kernel, block};
use crate::{Call, findings};

/// Reports arguments whose objects were released after they were set.
pub(crate) fn check_released(call: Call, kernel: &Kernel, arguments: &[Argument]) {
    for (index, argument) in arguments.iter().enumerate() {
        let (id, memory, created) = match argument {
            Argument::Memory { id, view, .. } => {
                let kind = if view.image.is_some() { AllocationKind::Image } else { AllocationKind::Buffer };
                (id, Some(kind), Some(view.created))
            }
            Argument::Sampler { id, .. } => (id, None, None),
            _ => continue,
        };
        if id.is_valid() {
            continue;
        }
        let record = id.record();
        let error = ObjectError::ReleasedArgument {
            argument: argument_info(kernel, index),
            memory,
            created: created.or(record.map(|record| record.created)).map(|call| findings::detail(call.stack)),
            released: record.and_then(|record| record.released).map(findings::detail),
        };
        let diagnostic = findings::diagnostic(call.stack, error);
        findings::send(Diagnostic {
            kernel: Some(kernel.name.to_string()),
            argument: Some(index as u32),
            ..diagnostic
        });
    }
}

/// Runs when the program takes a kernel's arguments for a launch, which in a command list is before it is enqueued.
pub fn check_threads(call: Call, kernel: &Kernel) {
    kernel.threads.on_launch(call, |index, launched| ObjectError::ArgumentRace {
        argument: argument_info(kernel, index),
        launched: findings::detail(launched),
    });
}

pub fn argument_info(kernel: &Kernel, index: usize) -> ArgumentInfo {
    let Parameter { name, location, .. } = kernel.info().parameters[index].clone();
    ArgumentInfo { kernel: kernel.name.to_string(), index: index as u32, name, declared: location }
}

fn has_record(layout: &Layout) -> bool {
    match &layout.shape {
        Shape::Record { .. } => true,
        Shape::Array { element, .. } => has_record(element),
        _ => false,
    }
}

fn parameter_layout(index: usize, parameter: &Parameter, passed: impl FnOnce() -> Passed) -> Option<ParameterLayout> {
    let layout = parameter.layout.clone().filter(|layout| has_record(layout))?;
    let name = parameter.name.clone();
    let location = parameter.location.clone();
    Some(ParameterLayout { index: index as u32, name, location, layout, passed: passed() })
}

fn send_layouts(call: Call, kernel: &Kernel, parameters: Vec<ParameterLayout>, work_items: u64) {
    if !parameters.is_empty() && findings::is_enabled(Kind::LayoutMismatch) {
        clsan_ipc::send(&Message::Layouts(KernelLayouts {
            kernel: kernel.name.to_string(),
            location: kernel.info().location.clone(),
            parameters,
            launch: call.stack.resolve(),
            work_items,
            modules: modules::paths(),
        }));
    }
}

/// At a kernel's first launch, sends its struct layouts to the launcher, which compares them with the host's.
pub(crate) fn send_launch_layouts(call: Call, kernel: &Kernel, arguments: &[Argument], range: &NdRange) {
    // One compiler lays out both sides of a SYCL or OpenMP program, so they cannot differ.
    let has_one_compiler = kernel.info().is_sycl || kernel.info().is_target_region;
    if has_one_compiler || !kernel.program.sent_layouts.lock().insert(kernel.name.clone()) {
        return;
    }
    let passed = |argument: &Argument| match argument {
        Argument::Value(bytes) => Passed::Value(bytes.len() as u64),
        Argument::Memory { view, .. } => Passed::Memory(view.size as u64),
        Argument::Local(size) => Passed::Local(*size as u64),
        Argument::Address(address) => {
            block::available_bytes(*address).map_or(Passed::Unknown, |size| Passed::Memory(size as u64))
        }
        Argument::Sampler { .. } => Passed::Unknown,
    };
    let parameters = kernel.info().parameters.iter().zip(arguments).enumerate();
    let parameters =
        parameters.filter_map(|(index, (parameter, given))| parameter_layout(index, parameter, || passed(given)));
    let work_items = range.global.iter().fold(1, |all, &size| size.saturating_mul(all));
    send_layouts(call, kernel, parameters.collect(), work_items);
}

/// Sends the layout of a struct that was passed with the wrong size, so that the launcher can find the cause.
pub fn send_mismatched_layout(call: Call, kernel: &Kernel, index: usize, size: usize) {
    let parameter = parameter_layout(index, &kernel.info().parameters[index], || Passed::Value(size as u64));
    if parameter.is_some() && kernel.program.sent_layouts.lock().insert(format!("{} {index}", kernel.name).into()) {
        send_layouts(call, kernel, parameter.into_iter().collect(), 0);
    }
}
