//! Runs a program to its end while listening to the processes it starts.

mod child;
mod listener;
mod progress;
mod signals;

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use clsan_report::Report;
use clsan_report::channel::Message;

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
    let (clang, llvm) = (clsan_toolchain::find_clang()?, clsan_toolchain::find_llvm()?);
    let driver = Driver::install()?;
    let mut listener = Listener::open()?;
    let outputs = Outputs::open(options)?;

    let mut command = driver.command(&words[0]);
    if let Some(wanted) = &options.settings.device {
        command.envs(crate::vendor::choose(wanted)?);
    }
    command.args(&words[1..]).envs(options.variables.iter().cloned());
    if let Some(pattern) = &options.settings.capture {
        command.env(clsan_report::settings::variable("capture"), crate::output::make_room(pattern)?);
    }
    command.env("CLSAN_CLANG", clang.path).env("CLSAN_LLVM", llvm.path);
    command.env(clsan_report::channel::FOLDER_VARIABLE, listener.folder());

    let mut collector = Collector::new(options, &outputs.printer);
    let signals = Signals::take_over()?;
    let status = child::start(command, &signals)
        .and_then(|child| Ok(supervise(child, &signals, &mut listener, &mut collector, &outputs.printer)?));
    let status = collector.refusal.take().map_or(status, |reason| Err(Error::Usage(reason)));
    let status = status.inspect_err(|error| {
        let summary = clsan_report::Summary { notices: vec![error.to_string()], ..Default::default() };
        // The failure to run is the one to tell.
        let _ = outputs.finish(&Report { version: Report::VERSION, findings: Vec::new(), summary }, 0);
    })?;
    let report = collector.finish_run(status, listener.counters());
    outputs.finish(&report, status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default() as u8)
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
        if collector.has_halted() && !std::mem::replace(&mut told_to_stop, true) {
            // SAFETY: takes no pointers. A script or `mpirun` gets the chance to end its other children.
            unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
        }
        progress.iter_mut().for_each(Progress::update);
        wait_for_input(
            listener.descriptors().chain([signals.descriptor()]),
            progress.as_ref().map(|_| progress::TICK),
        )?;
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
    Some(io::Error::last_os_error()).filter(|error| error.kind() != io::ErrorKind::Interrupted).map_or(Ok(()), Err)
}
