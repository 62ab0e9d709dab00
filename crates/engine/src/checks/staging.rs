//! Invalid accesses that work on a copy of their memory: misaligned atomics, which may trap, and ESIMD's blocks, whose
//! lanes inside their object must still be moved.

use std::cell::Cell;
use std::ops::Range;

use super::access::MemoryAccess;
use super::reporter::taint_of;
use crate::exec::{Machine, Pointer};

#[derive(Default)]
pub struct Staging {
    /// Words, so that it is aligned. Generated code writes to it.
    copy: Vec<Cell<u64>>,
    /// The write that is working on the copy, and which of its bytes go to memory.
    write: Option<(Pointer, Range<u64>)>,
}

impl Staging {
    /// Returns the address of a copy that has these bytes of the access, and zeros for the rest.
    #[cold]
    pub fn start(&mut self, machine: &Machine, access: MemoryAccess, valid: Range<u64>) -> u64 {
        let MemoryAccess { pointer, mode, .. } = access;
        let mut bytes = vec![0; access.bytes.next_multiple_of(8) as usize];
        let part = &mut bytes[valid.start as usize..valid.end as usize];
        machine.data(pointer.object, pointer.address + valid.start, part.len()).read(part);
        self.copy = bytes.as_chunks().0.iter().map(|&word| Cell::new(u64::from_ne_bytes(word))).collect();
        self.write = mode.writes().then_some((pointer, valid));
        self.copy.as_ptr() as u64
    }

    /// Writes the copy back. If the access was dropped instead, returns the taint of its result.
    pub fn finish(&mut self, machine: &Machine, site: u32) -> Option<u64> {
        let Some((pointer, valid)) = self.write.take() else { return Some(taint_of(site)) };
        let bytes: Vec<u8> = self.copy.iter().flat_map(|word| word.get().to_ne_bytes()).collect();
        let part = &bytes[valid.start as usize..valid.end as usize];
        machine.data(pointer.object, pointer.address + valid.start, part.len()).write(part);
        None
    }
}
