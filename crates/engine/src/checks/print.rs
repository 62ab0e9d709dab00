//! `printf`, whose strings are checked like any access, and whose conversions are held to their arguments.

use clsan_diagnostic::Kind;
use clsan_ir::{PrintfArgument, Type};
use clsan_passes::Mode;

use super::ReportingMonitor;
use super::access::{Fate, MemoryAccess, Pointer};
use crate::exec::{Machine, ObjectName};
use crate::printf::{
    Argument, Mismatch, Text, {self},
};

/// Once a launch has printed this much, its further calls fail, as they do on a device whose buffer is full.
pub(super) const MAX_OUTPUT: usize = 256 << 20;

impl ReportingMonitor<'_> {
    /// `types` and `words` hold the format, then the lanes of each argument. Says whether there was room to print.
    pub fn print(
        &mut self,
        machine: &mut Machine,
        site: u32,
        arguments: &[PrintfArgument],
        types: &[Type],
        words: &[u64],
    ) -> bool {
        let format = self.string_at(machine, site, words[0], usize::MAX).bytes;
        let mut next = 1;
        let arguments = arguments.iter().map(|&PrintfArgument { lanes, is_half }| {
            let first = next;
            next += usize::from(lanes);
            Argument { ty: types[first], is_half, lanes: &words[first..next] }
        });
        let arguments: Vec<_> = arguments.collect();
        let mut line = Vec::new();
        let mut string_at = |address, limit| self.string_at(machine, site, address, limit);
        for mismatch in printf::format(&format, &arguments, &mut string_at, &mut line) {
            self.report_mismatch(machine, site, mismatch);
        }
        let has_room = self.output.len() < MAX_OUTPUT;
        if has_room {
            self.output.append(&mut line);
        }
        has_room
    }

    /// Each conversion of a line is a cause of its own.
    fn report_mismatch(&mut self, machine: &Machine, site: u32, mismatch: Mismatch) {
        let mut occurrence = self.occurrence(machine, Kind::FormatMismatch, site);
        occurrence.subject.variable = Some(mismatch.offset as u32);
        // No value has a say in it.
        occurrence.follows_from = None;
        self.report_as(machine, occurrence, || crate::explain::Facts::FormatMismatch(mismatch));
    }

    /// Reads at most `limit` bytes. A string that runs out of its object ends there.
    fn string_at(&mut self, machine: &mut Machine, site: u32, start: u64, limit: usize) -> Text {
        let (object, base) = machine.locate(start);
        let touch = MemoryAccess::plain(site, machine.context.item as u32, Mode::Read, 1);
        let target = machine.target(object);
        let is_literal = match target.name {
            ObjectName::Variable(_) => target.region().is_some(),
            ObjectName::Parameter(_) => false,
            // A literal that only a table points to is not among the kernel's objects.
            ObjectName::Unnamed => self.run.variables.holds(start),
        };
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            let pointer = Pointer { address: start + bytes.len() as u64, object, base };
            let fault = self.judge(machine, touch, pointer, (1, 0), None);
            if !matches!(self.admit(machine, touch, pointer, fault), Fate::CarriedOut { .. }) {
                // The bad access is the finding.
                return Text { bytes, is_literal: true };
            }
            match machine.data(object, pointer.address, 1).load::<1>(0)[0] {
                0 => break,
                byte => bytes.push(byte),
            }
        }
        Text { bytes, is_literal }
    }
}
