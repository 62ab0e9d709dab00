//! The launcher's loop while the program runs.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use clsan_ipc::{Answer, Handler, Message, Receiver};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::processes::Processes;
use super::progress::Progress;
use super::signals;
use crate::collect::Collector;
use crate::output::Printer;

/// Processes that outlive the program are waited for until none has done OpenCL work for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// After a signal, the processes that got it too have this long to say where they were.
const GRACE_PERIOD: Duration = Duration::from_millis(250);

pub struct Supervisor<'a, 'b> {
    receiver: &'a mut Receiver,
    sink: Sink<'a, 'b>,
    processes: Processes,
    progress: Option<Progress<'a>>,
}

struct Sink<'a, 'b> {
    collector: &'a mut Collector<'b>,
    printer: &'a Printer,
}

impl Handler for Sink<'_, '_> {
    fn receive(&mut self, message: Message) -> Option<Answer> {
        self.printer.clear_progress();
        self.collector.receive(message)
    }

    fn has_halted(&self) -> bool {
        self.collector.has_halted()
    }
}

impl<'a, 'b> Supervisor<'a, 'b> {
    pub fn new(
        receiver: &'a mut Receiver,
        collector: &'a mut Collector<'b>,
        printer: &'a Printer,
        processes: Processes,
    ) -> Self {
        let progress = printer.shows_progress().then(|| Progress::new(receiver.counters(), printer));
        Self { receiver, sink: Sink { collector, printer }, processes, progress }
    }

    /// Returns how the program ended.
    pub fn run(mut self, program: Pid) -> io::Result<ExitStatus> {
        let mut told_to_stop = false;
        let mut was_interrupted = false;
        let status = loop {
            // The program has not been reaped, so its id is still its own. One that has ended needs no signal.
            for arrived in signals::take_pending() {
                was_interrupted |= !matches!(arrived.signal, Signal::SIGUSR1 | Signal::SIGUSR2);
                if !arrived.has_reached(program) {
                    let _ = kill(program, arrived.signal);
                }
            }
            if self.sink.has_halted() && !std::mem::replace(&mut told_to_stop, true) {
                // A script or `mpirun` gets the chance to end its other children.
                let _ = kill(program, Signal::SIGTERM);
            }
            if let Some(status) = reap(program)? {
                break status;
            }
            self.turn();
        };
        self.wait_for_survivors(program, was_interrupted);
        self.receiver.close(&mut self.sink);
        for notice in self.processes.notices() {
            self.sink.collector.ledger.notice(notice);
        }
        Ok(status)
    }

    fn turn(&mut self) {
        self.receiver.wait(self.processes.until_next_scan());
        self.receiver.serve(&mut self.sink);
        if self.processes.until_next_scan().is_zero() {
            self.processes.scan();
        }
        if let Some(progress) = &mut self.progress {
            progress.update();
        }
    }

    /// A script may leave its last step running in the background. A daemon, though, would never end.
    fn wait_for_survivors(&mut self, program: Pid, mut was_interrupted: bool) {
        let started = Instant::now();
        let mut last_work = (self.processes.opencl_time(), started);
        let mut has_told = false;
        // Orphans become the launcher's children, so with no child left there is no survivor.
        while reap(program).is_ok() {
            self.processes.scan();
            if self.processes.are_all_gone() {
                // One may have forked and ended during the scan.
                self.processes.scan();
            }
            if self.processes.opencl_time() != last_work.0 {
                last_work = (self.processes.opencl_time(), Instant::now());
            }
            was_interrupted |= self.sink.has_halted() || signals::take_pending().next().is_some();
            let is_told_to_end = was_interrupted && started.elapsed() >= GRACE_PERIOD;
            if is_told_to_end || self.processes.are_all_gone() || last_work.1.elapsed() >= IDLE_TIMEOUT {
                return;
            }
            if started.elapsed() > 2 * IDLE_TIMEOUT && !std::mem::replace(&mut has_told, true) {
                self.sink.printer.remark("waiting for OpenCL processes that outlive the program; Ctrl-C ends the wait");
            }
            self.turn();
        }
        self.processes.forget_all();
    }
}

/// Reaps the children that have ended, and gives the program's status if it is among them. With no child it fails.
fn reap(program: Pid) -> io::Result<Option<ExitStatus>> {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer. nix's `waitpid` loses a child that a real-time signal ended.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            -1 => return Err(io::Error::last_os_error()),
            0 => return Ok(None),
            child if child == program.as_raw() => return Ok(Some(ExitStatus::from_raw(status))),
            _ => {}
        }
    }
}
