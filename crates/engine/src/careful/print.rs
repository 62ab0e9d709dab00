//! `printf`, whose strings are checked like any access.

use clsan_ir::Type;
use clsan_passes::Mode;

use super::Careful;
use super::access::{Pointer, Touch};
use crate::exec::Machine;
use crate::printf;

/// Once a launch has printed this much, its further calls fail, as they do on a device whose buffer is full.
const MOST_OUTPUT: usize = 256 << 20;

impl Careful<'_> {
    /// `values` holds the format, then the lanes of each argument. Says whether all was printed.
    pub fn print(&mut self, machine: &mut Machine, site: u32, lanes: &[u8], values: &[(Type, u64)]) -> bool {
        let Some(format) = self.string_at(machine, site, values[0].1) else { return false };
        let mut rest = &values[1..];
        let args: Vec<_> =
            lanes.iter().filter_map(|&count| Some(rest.split_off(..usize::from(count))?.to_vec())).collect();
        let mut output = std::mem::take(&mut self.output);
        let printed = output.len() < MOST_OUTPUT
            && printf::format(&format, &args, &mut |address| self.string_at(machine, site, address), &mut output);
        self.output = output;
        printed
    }

    fn string_at(&mut self, machine: &mut Machine, site: u32, start: u64) -> Option<Vec<u8>> {
        let ((object, base), mut text) = (machine.locate(start), Vec::new());
        let touch = Touch::plain(site, machine.context.item as u32, Mode::Read, 1);
        loop {
            let pointer = Pointer { address: start + text.len() as u64, object, base };
            if let Some(fault) = self.judge(machine, touch, pointer, (1, 0), None) {
                self.drop_access(machine, touch, pointer, fault);
                return None;
            }
            match machine.data(object, pointer.address, 1)[0] {
                0 => return Some(text),
                byte => text.push(byte),
            }
        }
    }
}
