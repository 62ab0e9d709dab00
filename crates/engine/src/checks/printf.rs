//! Runs `printf`, checks its strings like any access, and checks its conversions against their arguments.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::kernel::KernelProblem;
use clsan_ir::PrintfArgument;

use super::access::{AccessChecks, MemoryAccess};
use super::reporter::Reporter;
use crate::exec::{Machine, ObjectName, Pointer, PrintfCall};
use crate::printf::{self, Argument, Mismatch, Text};

/// Once a launch has printed this much, its further calls fail, as they do on a device whose buffer is full.
const MAX_OUTPUT: usize = 256 << 20;

#[derive(Default)]
pub struct PrintfCheck {
    pub output: Vec<u8>,
    /// How many bytes all threads of the run have printed.
    printed: Arc<AtomicUsize>,
}

impl PrintfCheck {
    /// One for another thread of the run.
    pub fn sibling(&self) -> Self {
        Self { output: Vec::new(), printed: self.printed.clone() }
    }

    /// Returns whether the output had room.
    pub fn print(
        &mut self,
        machine: &mut Machine,
        reporter: &mut Reporter,
        accesses: &mut AccessChecks,
        call: PrintfCall,
    ) -> bool {
        let PrintfCall { site, arguments, types, words } = call;
        let mut next = 1;
        let arguments = arguments.iter().map(|&PrintfArgument { lanes, is_half }| {
            let first = next;
            next += usize::from(lanes);
            Argument { ty: types[first], is_half, lanes: &words[first..next] }
        });
        let arguments: Vec<_> = arguments.collect();
        let mut string_at = |address, limit| read_string(machine, reporter, accesses, site, address, limit);
        let format = string_at(words[0], usize::MAX).bytes;
        let mut line = Vec::new();
        for Mismatch { offset, conversion, fault } in printf::format(&format, &arguments, &mut string_at, &mut line) {
            let mut occurrence = reporter.occurrence(machine, Kind::FormatMismatch, site);
            // Each conversion makes a finding of its own. It depends on no value, so it is never a symptom.
            occurrence.subject.variable = Some(offset as u32);
            occurrence.follows_from = None;
            reporter.add(machine, occurrence, || KernelProblem::Printf { conversion, fault }.into());
        }
        let has_room = self.printed.load(Relaxed) < MAX_OUTPUT;
        if has_room {
            self.printed.fetch_add(line.len(), Relaxed);
            self.output.append(&mut line);
        }
        has_room
    }

    pub fn notice(&self, name: &str) -> Option<String> {
        (self.printed.load(Relaxed) >= MAX_OUTPUT).then(|| {
            format!("a launch of `{name}` printed {} MiB, and any further output was dropped", MAX_OUTPUT >> 20)
        })
    }
}

/// Reads at most `limit` bytes. A string that runs out of its object ends there.
fn read_string(
    machine: &mut Machine,
    reporter: &mut Reporter,
    accesses: &mut AccessChecks,
    site: u32,
    start: u64,
    limit: usize,
) -> Text {
    let (object, base) = machine.locate(start);
    let is_literal = match machine.object(object).name {
        ObjectName::Variable(_) => machine.object(object).region().is_some(),
        ObjectName::Parameter(_) => false,
        // A literal that only a table points to is not among the kernel's objects.
        ObjectName::Unnamed => machine.run.variables.holds(start),
    };
    let mut bytes = Vec::new();
    while bytes.len() < limit {
        let address = start + bytes.len() as u64;
        let read = MemoryAccess::read(machine, site, Pointer { address, object, base }, 1);
        if !accesses.check(machine, reporter, read).is_carried_out() {
            // The invalid access is the only finding.
            return Text { bytes, is_literal: true };
        }
        match machine.data(object, address, 1).load(0) {
            [0] => break,
            [byte] => bytes.push(byte),
        }
    }
    Text { bytes, is_literal }
}
