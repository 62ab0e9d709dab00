//! The launcher's loop while the program runs.

use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use clsan_ipc::{Answer, Handler, Message, Receiver};
use clsan_os::child::{self, Child};

use super::processes::Processes;
use super::progress::Progress;
use crate::collect::Collector;
use crate::output::Printer;

/// Processes that outlive the program are waited for until none has done OpenCL work for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// After a signal, the processes that got it too have this long to send their last findings.
const GRACE_PERIOD: Duration = Duration::from_millis(250);

pub struct Supervisor<'a, 'b> {
    pub collector: &'a mut Collector<'b>,
    pub printer: &'a Printer,
    pub processes: Processes,
    pub progress: Option<Progress<'a>>,
}

impl Handler for Supervisor<'_, '_> {
    fn receive(&mut self, message: Message) -> Option<Answer> {
        self.printer.clear_progress();
        self.collector.receive(message)
    }

    fn has_halted(&self) -> bool {
        self.collector.has_halted()
    }
}

impl Supervisor<'_, '_> {
    /// Returns how the program ended.
    pub fn run(mut self, receiver: &mut Receiver, program: Child) -> io::Result<ExitStatus> {
        let mut told_to_stop = false;
        let mut was_interrupted = false;
        let status = loop {
            was_interrupted |= program.forward_signals();
            if self.has_halted() && !std::mem::replace(&mut told_to_stop, true) {
                // A script or `mpirun` gets the chance to end its other children.
                program.terminate();
            }
            if let Some(status) = program.reap()? {
                break status;
            }
            self.poll(receiver);
        };
        self.wait_for_survivors(receiver, program, was_interrupted);
        receiver.close(&mut self);
        for notice in self.processes.notices() {
            self.collector.findings.notice(notice);
        }
        Ok(status)
    }

    fn poll(&mut self, receiver: &mut Receiver) {
        receiver.wait(self.processes.until_next_scan());
        receiver.serve(self);
        if self.processes.until_next_scan().is_zero() {
            self.processes.scan();
        }
        if let Some(progress) = &mut self.progress {
            progress.update();
        }
    }

    /// A script may leave its last step running in the background. A daemon, though, would never end.
    fn wait_for_survivors(&mut self, receiver: &mut Receiver, program: Child, mut was_interrupted: bool) {
        let started = Instant::now();
        let mut last_work = (self.processes.opencl_time(), started);
        let mut has_told = false;
        // Orphans become the launcher's children, so with no child left there is no survivor.
        while program.reap().is_ok() {
            self.processes.scan();
            if self.processes.are_all_gone() {
                // One may have forked and ended during the scan.
                self.processes.scan();
            }
            if self.processes.opencl_time() != last_work.0 {
                last_work = (self.processes.opencl_time(), Instant::now());
            }
            was_interrupted |= self.has_halted() || child::discard_signals();
            let is_told_to_end = was_interrupted && started.elapsed() >= GRACE_PERIOD;
            if is_told_to_end || self.processes.are_all_gone() || last_work.1.elapsed() >= IDLE_TIMEOUT {
                return;
            }
            if started.elapsed() > 2 * IDLE_TIMEOUT && !std::mem::replace(&mut has_told, true) {
                self.printer.remark("waiting for OpenCL processes that outlive the program; Ctrl-C ends the wait");
            }
            self.poll(receiver);
        }
        self.processes.forget_all();
    }
}
