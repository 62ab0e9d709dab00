//! Checks on a kernel's arguments as a whole.

use clsan_diagnostic::{Diagnostic, Kind, Layout, Shape};
use clsan_engine::{NdRange, Parameter};
use clsan_ipc::{KernelLayouts, Message, ParameterLayout, Passed};
use clsan_os::modules;

use crate::memory::svm;
use crate::objects::{Argument, Kernel};
use crate::{Call, findings};

/// Reports arguments whose objects were released after they were set.
pub(crate) fn check_released(call: Call, kernel: &Kernel, arguments: &[Argument]) {
    for (index, (argument, parameter)) in arguments.iter().zip(&kernel.info().parameters).enumerate() {
        let (ticket, what, created) = match argument {
            Argument::Memory { ticket, view, .. } => {
                (ticket, if view.image.is_some() { "an image" } else { "a buffer" }, Some(view.created))
            }
            Argument::Sampler { ticket, .. } => (ticket, "a sampler", None),
            _ => continue,
        };
        if ticket.is_valid() {
            continue;
        }
        let message =
            format!("kernel `{}` is launched with `{}` set to {what} that was released", kernel.name, parameter.name);
        let mut diagnostic = Diagnostic::new(Kind::UseAfterFree, call.site(), message).help(
            "a kernel does not keep its arguments alive, but a command does: release the object after the launch",
        );
        if let Some(released) = ticket.life().and_then(|life| life.released) {
            diagnostic = diagnostic.related("released here", released.site());
        }
        if let Some(created) = created.or(ticket.life().map(|life| life.created)) {
            diagnostic = diagnostic.note_at(
                format!("`{}` is argument {index}, {what} created", parameter.name),
                created.site(),
                "",
            );
        }
        findings::report(Diagnostic {
            kernel: Some(kernel.name.to_string()),
            argument: Some(index as u32),
            ..diagnostic
        });
    }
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

/// At a kernel's first launch, has the launcher compare its structs with the host's.
pub(crate) fn describe_layouts(call: Call, kernel: &Kernel, arguments: &[Argument], range: &NdRange) {
    // One compiler laid out both sides of a SYCL program.
    if kernel.info().is_sycl || !kernel.program.described.lock().insert(kernel.name.clone()) {
        return;
    }
    let passed = |argument: &Argument| match argument {
        Argument::Value(bytes) => Passed::Value(bytes.len() as u64),
        Argument::Memory { view, .. } => Passed::Memory(view.size as u64),
        Argument::Local(size) => Passed::Local(*size as u64),
        Argument::Address(address) => svm::room_at(*address, &kernel.program.context)
            .map_or(Passed::Unknown, |(room, _)| Passed::Memory(room as u64)),
        Argument::Sampler { .. } => Passed::Unknown,
    };
    let parameters = kernel.info().parameters.iter().zip(arguments).enumerate();
    let parameters =
        parameters.filter_map(|(index, (parameter, given))| parameter_layout(index, parameter, || passed(given)));
    send_layouts(
        call,
        kernel,
        parameters.collect(),
        range.global.iter().fold(1, |all, &size| size.saturating_mul(all)),
    );
}

/// Has the launcher look for the cause when a struct is passed with the wrong size.
pub fn describe_wrong_size(call: Call, kernel: &Kernel, index: usize, size: usize) {
    let parameter = parameter_layout(index, &kernel.info().parameters[index], || Passed::Value(size as u64));
    if parameter.is_some() && kernel.program.described.lock().insert(format!("{} {index}", kernel.name).into()) {
        send_layouts(call, kernel, parameter.into_iter().collect(), 0);
    }
}
