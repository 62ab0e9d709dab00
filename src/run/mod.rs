//! Runs a program to its end while listening to the processes it starts.

mod child;
mod listener;
mod signals;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

use clsan_report::Report;

use crate::cli::Options;
use crate::collect::Collector;
use crate::driver::Driver;
use crate::error::Error;
use crate::render::Printer;
use listener::Listener;
use signals::Signals;
pub use signals::name as signal_name;

/// Returns the exit status for clsan.
pub fn run(options: &Options) -> Result<u8, Error> {
    let (clang, llvm) = (clsan_toolchain::find_clang()?, clsan_toolchain::find_llvm()?);
    let driver = Driver::install()?;
    let mut listener = Listener::open()?;
    // Creating the file now finds a bad path before a long run, and leaves no stale report behind.
    let json = options.json.as_ref().map(|path| File::create(path).map_err(|error| Error::Write(path.clone(), error)));
    let json = json.transpose()?;

    let mut command = driver.command(&options.program);
    command.args(&options.arguments).envs(options.variables.iter().cloned());
    command.env("CLSAN_CLANG", clang.path).env("CLSAN_LLVM", llvm.path);
    command.env(clsan_report::channel::FOLDER_VARIABLE, listener.folder());

    let printer = Printer::new(options.colour);
    let mut collector = Collector::new(&options.settings, listener.counters(), &printer);
    let signals = Signals::take_over()?;
    let status = child::start(command, &signals)
        .and_then(|child| Ok(supervise(child, &signals, &mut listener, &mut collector)?));
    if let Ok(status) = status {
        collector.program_ended(status);
    }

    let report = collector.finish(status.is_ok());
    if let (Some(file), Some(path)) = (json, &options.json) {
        write_json(file, &report).map_err(|error| Error::Write(path.clone(), error))?;
    }
    let status = status?;
    if report.summary.errors > 0 && options.error_status != 0 {
        return Ok(options.error_status);
    }
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default() as u8)
}

fn supervise(
    mut child: Child,
    signals: &Signals,
    listener: &mut Listener,
    collector: &mut Collector,
) -> io::Result<ExitStatus> {
    loop {
        signals.pass_on(&child)?;
        let status = child.try_wait()?;
        // What the program sent before it ended is all queued by now.
        listener.serve(|message| collector.receive(message));
        if let Some(status) = status {
            while listener.is_backed_up() {
                listener.serve(|message| collector.receive(message));
            }
            return Ok(status);
        }
        wait_for_input(listener.descriptors().chain([signals.descriptor()]))?;
    }
}

fn wait_for_input<'a>(descriptors: impl Iterator<Item = BorrowedFd<'a>>) -> io::Result<()> {
    let watch = |fd: BorrowedFd| libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut watched: Vec<_> = descriptors.map(watch).collect();
    // SAFETY: `watched` holds as many entries as stated.
    if unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, -1) } >= 0 {
        return Ok(());
    }
    Some(io::Error::last_os_error()).filter(|error| error.kind() != io::ErrorKind::Interrupted).map_or(Ok(()), Err)
}

fn write_json(file: File, report: &Report) -> io::Result<()> {
    let mut file = BufWriter::new(file);
    serde_json::to_writer_pretty(&mut file, report)?;
    writeln!(file)?;
    file.flush()
}
