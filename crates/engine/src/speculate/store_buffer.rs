//! One thread's [store buffer](clsan_ir::abi::store_buffer) for one object.

use clsan_ir::abi::store_buffer::{CAPACITY, OFFSET_SHIFT};

use crate::exec::{HookResult, LaneAccess};
use crate::memory::Arena;

const WORD: usize = size_of::<u64>();

pub struct StoreBuffer {
    words: Arena,
    /// The entries that active lanes have made, with their values.
    active: Box<[[u64; 2]; CAPACITY]>,
}

impl StoreBuffer {
    pub fn new() -> Self {
        let words = Arena::new(((1 + 2 * CAPACITY) * WORD) as u64).expect("a small arena comes from the heap");
        Self { words, active: Box::new([[0; 2]; _]) }
    }

    pub fn address(&self) -> u64 {
        self.words.start()
    }

    pub fn clear(&mut self) {
        self.words.bytes().slice(0..WORD).fill(0);
    }

    /// Calls `visit` with each store, and empties the buffer. `base` is the address of the object.
    #[inline(always)]
    pub fn drain(&mut self, base: u64, mut visit: impl FnMut(LaneAccess) -> HookResult) -> HookResult {
        let words = self.words.bytes();
        let length = u64::from_ne_bytes(words.load(0)) as usize;
        let array = |start: usize| words.slice(start * WORD..(start + length) * WORD).blocks().map(u64::from_ne_bytes);
        // Which lanes were active follows the data, so a branch on it would often be mispredicted.
        let active = &mut *self.active;
        let mut count = 0;
        for (entry, value) in array(1).zip(array(1 + CAPACITY)) {
            active[count] = [entry, value];
            count += usize::from(entry != 0);
        }
        for &[entry, value] in &active[..count] {
            let address = base + (entry >> OFFSET_SHIFT);
            visit(LaneAccess {
                values: Some(&[value]),
                ..LaneAccess::scalar(&address, entry % (1 << OFFSET_SHIFT), false)
            })?;
        }
        self.clear();
        Ok(())
    }
}
