//! Runs a program to its end while listening to the processes it starts.

pub mod driver;
mod processes;
mod progress;
pub mod replay;
mod start_error;
mod supervise;
pub mod vendor;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};

use clsan_diagnostic::{Report, Summary};
use clsan_ipc::settings::{DEVICE_LIBRARY_VARIABLE, variable};
use clsan_ipc::{DIRECTORY_VARIABLE, Receiver};
use clsan_os::child::{self, Child};
use clsan_os::{debugger, fs};
use driver::Driver;
use processes::Processes;
use progress::Progress;
use supervise::Supervisor;
use tempfile::TempDir;

use crate::cli::Options;
use crate::collect::Collector;
use crate::error::Error;
use crate::output::{FileKind, Outputs};
use crate::programs::SourceDirectories;

clsan_os::on_load!(child::record_inherited);

/// `argv` holds the program and its arguments. Returns the exit status for clsan.
pub fn run(options: &Options, argv: &[OsString]) -> Result<i32, Error> {
    let mut outputs = Outputs::open(&options.output)?;
    if let Some(name) = &options.coverage {
        if options.settings.device.is_some() {
            return Err(Error::Usage("--coverage needs the kernels to run on the CPU; leave out --device".into()));
        }
        outputs.add(FileKind::Coverage, name)?;
    }
    match check(options, argv, &outputs) {
        Ok((report, status)) => outputs.finish(&report, child::shell_status(status)),
        Err(error) => {
            let summary = Summary { notices: vec![error.to_string()], ..Summary::default() };
            outputs.finish_after_failure(&Report::new(Vec::new(), summary));
            Err(error)
        }
    }
}

fn check(options: &Options, argv: &[OsString], outputs: &Outputs) -> Result<(Report, ExitStatus), Error> {
    check_tier()?;
    let capture = options.capture.as_ref().map(|name| outputs.capture_path(name)).transpose()?;
    let driver = Driver::install()?;
    let (directory, mut receiver) = open_channel()?;
    let mut command = command(options, argv, &driver, directory.path())?;
    command.envs(capture.iter().map(|path| (variable(FileKind::Capture.option()), path)));
    let mut collector = Collector::new(options, &outputs.printer);
    collector.set_source_directories(SourceDirectories::open(&options.settings)?);
    if debugger::tracer_name().is_some_and(|name| name.starts_with("gdb")) {
        collector.findings.notice("gdb runs clsan and not the program; write `clsan gdb --args PROGRAM`".into());
    }
    let chosen_device = command.get_envs().find(|(name, _)| *name == DEVICE_LIBRARY_VARIABLE);
    let processes = Processes::new(chosen_device.is_some());
    child::catch_signals(receiver.doorbell())?;
    let program = Child::spawn(&mut command).map_err(|error| start_error::explain((&argv[0]).into(), error))?;
    outputs.printer.start_log();
    let printer = &outputs.printer;
    let progress = printer.shows_progress().then(|| Progress::new(receiver.counters(), printer));
    let status = Supervisor { collector: &mut collector, printer, processes, progress }.run(&mut receiver, program)?;
    if let Some(why) = child::why_no_driver(status).filter(|_| receiver.counters().processes() == 0) {
        return Err(Error::NotChecked((&argv[0]).into(), why));
    }
    if let count @ 1.. = receiver.counters().failed_injections() {
        collector.findings.notice(format!(
            "{count} of the processes that the program started did not load clsan's driver, and went unchecked: a missing \
             DLL, an antivirus program or a policy on unsigned DLLs can cause this"
        ));
    }
    if let Some(earlier) = capture.filter(|path| path.exists() && !receiver.has_capture()) {
        collector.findings.notice(format!("no launch was captured; {} is from an earlier run", earlier.display()));
    }
    match collector.refusal.take() {
        Some(reason) => Err(Error::Usage(reason)),
        None => Ok((collector.finish_run(status, receiver.counters()), status)),
    }
}

/// The engine ignores a name that it does not know, and a test of that tier would then test nothing.
fn check_tier() -> Result<(), Error> {
    const VARIABLE: &str = "CLSAN_TIER";
    let value = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
    if ["", "baseline", "optimised", "speculative"].contains(&value.as_str()) {
        return Ok(());
    }
    Err(Error::Setting { name: VARIABLE.into(), value, reason: "expected baseline, optimised or speculative".into() })
}

fn open_channel() -> Result<(TempDir, Receiver), Error> {
    let parent = fs::temporary_directory();
    let failed = |error| Error::Write(parent.into(), error);
    let mut builder = tempfile::Builder::new();
    fs::as_private(builder.prefix("clsan-run-"));
    let directory = builder.tempdir_in(parent).map_err(failed)?;
    let receiver = Receiver::create(directory.path()).map_err(failed)?;
    Ok((directory, receiver))
}

fn command(options: &Options, argv: &[OsString], driver: &Driver, channel: &Path) -> Result<Command, Error> {
    let mut command = driver.command(&argv[0]);
    // A kernel's lines and names are unknown to gdb until its first launch.
    if Path::new(&argv[0]).file_name().is_some_and(|name| name == "gdb") {
        command.args(["-iex", "set breakpoint pending on"]);
    }
    command.args(&argv[1..]).env(DIRECTORY_VARIABLE, channel);
    command.env("CLSAN_CLANG", clsan_toolchain::find_clang()?.path);
    command.env("CLSAN_LLVM", clsan_toolchain::find_llvm()?.path);
    // A device's limits come first, so that options override them.
    if let Some(wanted) = options.settings.device.as_ref().or(options.settings.compare.as_ref()) {
        command.envs(vendor::choose(wanted, options.settings.profile.is_none())?);
    }
    command.envs(options.variables.iter().cloned());
    // The program may change its working directory.
    if let clsan_toolchain::cache::Choice::Directory(directory) = clsan_toolchain::cache::Choice::from_env() {
        command.env(clsan_toolchain::cache::VARIABLE, directory);
    }
    command.envs(fs::unusable_temporary_variable().map(|name| (name, channel)));
    Ok(command)
}
