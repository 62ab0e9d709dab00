//! Keeps what a launch overwrites, so that it can be run again.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use super::{Allocation, CHUNK, MIXED, Pages, is_clear};

/// Buffers up to this size are kept for the next launch, since fresh pages cost more than the copy itself.
const MAX_SPARE: usize = 256 << 20;
const MAX_SPARES: usize = 4;
static SPARES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub struct Undo {
    allocation: Arc<Allocation>,
    /// A bit for each chunk.
    is_saved: Box<[AtomicU64]>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// Each saved chunk, and its state.
    chunks: Vec<(usize, u8)>,
    /// Their data, each followed by its shadow if that was in use.
    bytes: Vec<u8>,
}

impl Undo {
    pub fn new(allocation: Arc<Allocation>) -> Self {
        let is_saved = (0..allocation.chunks.len().div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        Self { allocation, is_saved, log: Mutex::default() }
    }

    /// Call before the range or its shadow changes.
    #[inline]
    pub fn save(&self, range: Range<usize>) {
        for chunk in range.start / CHUNK..range.end.div_ceil(CHUNK) {
            if !self.has(chunk) {
                self.save_chunk(chunk);
            }
        }
    }

    #[inline]
    fn has(&self, chunk: usize) -> bool {
        self.is_saved[chunk / 64].load(Acquire) >> (chunk % 64) & 1 != 0
    }

    #[cold]
    fn save_chunk(&self, chunk: usize) {
        let mut log = self.log.lock();
        let allocation = &self.allocation;
        if self.has(chunk) {
            return;
        }
        if log.chunks.is_empty() && allocation.size > Pages::WORTHWHILE {
            log.bytes = SPARES.lock().pop().unwrap_or_default();
        }
        let state = allocation.state(chunk);
        let extent = allocation.extent(chunk);
        log.chunks.push((chunk, state));
        allocation.edit_data(extent.clone(), |data| log.bytes.extend_from_slice(data));
        if state == MIXED {
            allocation.read_shadow(extent, |shadow| log.bytes.extend_from_slice(shadow));
        }
        self.is_saved[chunk / 64].fetch_or(1 << (chunk % 64), Release);
    }

    pub fn restore(&self) {
        let log = self.log.lock();
        let allocation = &self.allocation;
        let mut rest = &log.bytes[..];
        let mut put_back = |target: &mut [u8]| {
            target.copy_from_slice(&rest[..target.len()]);
            rest = &rest[target.len()..];
        };
        for &(chunk, state) in &log.chunks {
            allocation.edit_data(allocation.extent(chunk), &mut put_back);
            if state == MIXED {
                allocation.edit_shadow(allocation.extent(chunk), &mut put_back);
            } else if !allocation.read_shadow(allocation.extent(chunk), is_clear) {
                allocation.edit_shadow(allocation.extent(chunk), |shadow| shadow.fill(0));
            }
            allocation.set_state(chunk, state);
        }
    }

    /// Notices the saved chunks that have become written whole.
    pub fn settle(&self) {
        self.log.lock().chunks.iter().for_each(|&(chunk, _)| self.allocation.settle(self.allocation.extent(chunk)));
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        let mut bytes = std::mem::take(&mut self.log.get_mut().bytes);
        if (Pages::WORTHWHILE..=MAX_SPARE).contains(&bytes.capacity()) {
            let mut spares = SPARES.lock();
            bytes.clear();
            if spares.len() < MAX_SPARES {
                spares.push(bytes);
            }
        }
    }
}
