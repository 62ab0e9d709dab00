//! Runs a program to its end while listening to the processes it starts.

mod child;
mod listener;
mod progress;
mod signals;

use std::ffi::OsString;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{fs, io};

use clsan_report::channel::{FOLDER_VARIABLE, Message};
use clsan_report::settings::variable;
use clsan_report::{Report, Summary};

use crate::cli::Options;
use crate::collect::Collector;
use crate::driver::Driver;
use crate::error::Error;
use crate::output::Outputs;
use crate::render::Printer;
use listener::Listener;
use progress::Progress;
use signals::Signals;
pub use signals::name as signal_name;

/// `words` holds the program and its arguments. Returns the exit status for clsan.
pub fn run(options: &Options, words: &[OsString]) -> Result<u8, Error> {
    let outputs = Outputs::open(options)?;
    match check(options, words, &outputs.printer) {
        Ok((report, status)) => {
            let as_in_a_shell = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default();
            outputs.finish(&report, as_in_a_shell as u8)
        }
        Err(error) => {
            let summary = Summary { notices: vec![error.to_string()], ..Summary::default() };
            // The failure to run is the one to tell.
            let _ = outputs.finish(&Report { version: Report::VERSION, findings: Vec::new(), summary }, 0);
            Err(error)
        }
    }
}

fn check(options: &Options, words: &[OsString], printer: &Printer) -> Result<(Report, ExitStatus), Error> {
    let driver = Driver::install()?;
    let mut listener = Listener::open()?;
    let command = command(options, words, &driver, &listener)?;
    let mut collector = Collector::new(options, printer);
    if is_under_gdb() {
        collector.ledger.notice("gdb runs clsan and not the program; write `clsan gdb --args PROGRAM`".into());
    }
    let signals = Signals::take_over()?;
    let status = supervise(child::start(command, &signals)?, &signals, &mut listener, &mut collector, printer)?;
    match collector.refusal.take() {
        Some(reason) => Err(Error::Usage(reason)),
        None => Ok((collector.finish_run(status, listener.counters()), status)),
    }
}

fn command(options: &Options, words: &[OsString], driver: &Driver, listener: &Listener) -> Result<Command, Error> {
    let mut command = driver.command(&words[0]);
    command.args(&words[1..]).env(FOLDER_VARIABLE, listener.folder());
    command.env("CLSAN_CLANG", clsan_toolchain::find_clang()?.path);
    command.env("CLSAN_LLVM", clsan_toolchain::find_llvm()?.path);
    // A device's limits come first, so that options override them.
    if let Some(wanted) = &options.settings.device {
        command.envs(crate::vendor::choose(wanted)?);
    }
    command.envs(options.variables.iter().cloned());
    if let Some(pattern) = &options.settings.capture {
        command.env(variable("capture"), crate::output::make_room(pattern)?);
    }
    // Every build of a kernel needs temporary files.
    if tempfile::tempfile().is_err() {
        command.env("TMPDIR", listener.folder());
    }
    Ok(command)
}

fn is_under_gdb() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:")).unwrap_or_default().trim();
    fs::read_to_string(format!("/proc/{tracer}/comm")).is_ok_and(|name| name.starts_with("gdb"))
}

fn supervise(
    mut child: Child,
    signals: &Signals,
    listener: &mut Listener,
    collector: &mut Collector,
    printer: &Printer,
) -> io::Result<ExitStatus> {
    let mut progress = printer.shows_progress().then(|| Progress::new(listener.counters(), printer));
    let mut told_to_stop = false;
    loop {
        signals.pass_on(&child)?;
        let status = child.try_wait()?;
        let mut receive = |message: Message, sender: Option<u32>| {
            printer.clear_progress();
            let sender = sender.filter(|_| message.is_awaited());
            let answer = collector.receive(message);
            if let Some(sender) = sender.filter(|_| collector.has_halted()) {
                // SAFETY: takes no pointers. The sender waits for its connection to close, so the id is still its own.
                unsafe { libc::kill(sender as i32, libc::SIGKILL) };
            }
            answer
        };
        // What the program sent before it ended is all queued by now.
        listener.serve(&mut receive);
        if let Some(status) = status {
            while listener.is_backed_up() {
                listener.serve(&mut receive);
            }
            return Ok(status);
        }
        if collector.has_halted() && !told_to_stop {
            told_to_stop = true;
            // SAFETY: takes no pointers. A script or `mpirun` gets the chance to end its other children.
            unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
        }
        if let Some(progress) = &mut progress {
            progress.update();
        }
        let limit = progress.is_some().then_some(progress::TICK);
        wait_for_input(listener.descriptors().chain([signals.descriptor()]), limit)?;
    }
}

fn wait_for_input<'a>(descriptors: impl Iterator<Item = BorrowedFd<'a>>, limit: Option<Duration>) -> io::Result<()> {
    let watch = |fd: BorrowedFd| libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut watched: Vec<_> = descriptors.map(watch).collect();
    let limit = limit.map_or(-1, |limit| limit.as_millis() as i32);
    // SAFETY: `watched` holds as many entries as stated.
    if unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, limit) } >= 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    if error.kind() == io::ErrorKind::Interrupted { Ok(()) } else { Err(error) }
}
