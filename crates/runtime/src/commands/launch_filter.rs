//! Applies `--kernels`, `--compare` and `--capture` to each launch.

use std::io::ErrorKind;

use clsan_diagnostic::{Diagnostic, Group, Kind, Severity};
use clsan_engine::image::Image;
use clsan_engine::{Argument, Launch, LinkedKernel, Outcome, RunOptions};
use clsan_os::shell;

use crate::replay::Recorder;
use crate::{compare, findings, settings, statistics, vendor};

pub fn run(kernel: &LinkedKernel, launch: Launch) -> Outcome {
    let outcome = run_filtered(kernel, launch);
    crate::coverage::report(kernel);
    outcome
}

fn run_filtered(kernel: &LinkedKernel, launch: Launch) -> Outcome {
    let settings = settings();
    let name = &kernel.info().name;
    let is_selected = settings.kernels.selects(name);
    let run = |launch: &Launch| {
        let compared = || is_selected.then(|| compare::run(kernel, launch)).flatten();
        statistics::measure(name, &launch.range, || compared().unwrap_or_else(|| vendor::run(kernel, launch)))
    };
    if !is_selected {
        clsan_ipc::count_skipped_launch();
        // The other checks still run, unreported: they keep an overrun harmless, and record what the kernel writes.
        let checks = launch.options.checks.without(Group::Races).without(Group::Arithmetic);
        return run(&Launch { options: RunOptions { checks, ..launch.options }, ..launch });
    }
    clsan_ipc::count_launch();
    let Some(path) = settings.capture.as_ref().filter(|_| Recorder::is_wanted()) else { return run(&launch) };
    for argument in launch.arguments {
        if let Argument::Pointer { region, .. } | Argument::Image(Image { region, .. }) = argument {
            vendor::fetch(&region.allocation, 0..region.allocation.size());
        }
    }
    let recorder = Recorder::new(kernel, &launch);
    let outcome = run(&Launch { addresses: &recorder, ..launch });
    let is_error = |diagnostic: &Diagnostic| settings.strict || diagnostic.severity() == Severity::Error;
    if outcome.findings.iter().any(is_error) && !clsan_ipc::all_suppressed(&outcome.findings) {
        let shown = path.to_string_lossy();
        let differs = outcome.findings.iter().any(|diagnostic| diagnostic.kind == Kind::DeviceDifference);
        let device = settings.compare.as_ref().filter(|_| differs);
        let option = device.map(|name| format!("--compare {} ", shell::quote(name))).unwrap_or_default();
        let word = shell::quote(&shown);
        findings::notice(&match recorder.save(kernel, path) {
            Ok(()) => format!("a launch of `{name}` was captured; `clsan replay {option}{word}` runs it again"),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return outcome,
            Err(error) => format!("a launch of `{name}` could not be captured in {shown}: {error}"),
        });
    }
    outcome
}
