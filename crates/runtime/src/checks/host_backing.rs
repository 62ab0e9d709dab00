//! Checks a launch's `CL_MEM_USE_HOST_PTR` arguments, which some drivers use in place and others copy.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::host::{HostProblem, MemoryError, MemoryRule};
use clsan_diagnostic::{Detail, Diagnostic, Site};

use super::arguments::argument_info;
use crate::Call;
use crate::findings::{self, detail};
use crate::memory::borrowed::BorrowedHostMemory;
use crate::objects::{Argument, Kernel, View};

/// An argument that is a buffer on the host's memory.
struct Backed<'a> {
    index: usize,
    view: &'a View,
    host: Arc<BorrowedHostMemory>,
    addresses: Range<usize>,
}

pub(super) fn check(call: Call, kernel: &Kernel, arguments: &[Argument]) {
    let backed = arguments.iter().enumerate().filter_map(|(index, argument)| {
        let Argument::Memory { view, .. } = argument else { return None };
        let host = view.storage.host_backing().filter(|_| view.image.is_none())?;
        Some(Backed { index, view, addresses: host.clip(view.offset, view.size), host })
    });
    let backed: Vec<_> = backed.collect();
    for (position, argument) in backed.iter().enumerate() {
        check_alignment(call, kernel, argument);
        backed[..position].iter().for_each(|earlier| check_overlap(call, kernel, [earlier, argument]));
    }
}

/// The parameter's own type sets the limit: a kernel that casts to a wider one may have tested the address.
fn check_alignment(call: Call, kernel: &Kernel, argument: &Backed) {
    let Some(pointee) = &kernel.info().parameters[argument.index].layout else { return };
    let [of_type, actual] =
        [pointee.size, argument.addresses.start as u64].map(|number| number & number.wrapping_neg());
    let strictest = (of_type > actual).then(|| kernel.code.strictest_access(argument.index)).flatten();
    let Some((needed, location)) = strictest.filter(|&(needed, _)| needed > actual) else { return };
    let rule = MemoryRule::Misaligned {
        argument: argument_info(kernel, argument.index),
        type_name: pointee.name.clone(),
        needed: needed.min(of_type),
        actual: Detail(actual),
        created: detail(argument.view.created.stack),
    };
    let problem = HostProblem::Memory(Box::new(MemoryError::Rule(rule)), argument.host.object.info());
    findings::send(Diagnostic {
        site: if location.line == 0 { call.stack.site() } else { Site::Source(location) },
        kernel: Some(kernel.name.to_string()),
        launch: Some(call.stack.resolve()),
        ..findings::diagnostic(call.stack, problem)
    });
}

fn check_overlap(call: Call, kernel: &Kernel, pair @ [first, second]: [&Backed; 2]) {
    let overlap = first.addresses.start.max(second.addresses.start)..first.addresses.end.min(second.addresses.end);
    if overlap.is_empty() || Arc::ptr_eq(&first.host, &second.host) {
        return;
    }
    let usage = kernel.code.usage();
    let [writes, reads] =
        [&usage.writes, &usage.reads].map(|uses| pair.map(|argument| uses.get(argument.index) == Some(&true)));
    let are_used = (0..2).all(|side| writes[side] || reads[side]);
    if are_used && writes.contains(&true) {
        let arguments = pair.map(|argument| argument_info(kernel, argument.index));
        let rule =
            MemoryRule::Overlapping { arguments, created: pair.map(|argument| detail(argument.view.created.stack)) };
        findings::report_memory(call.stack, MemoryError::Rule(rule), first.host.object.info());
    }
}
