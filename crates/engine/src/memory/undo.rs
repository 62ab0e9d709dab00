//! Saves each chunk before a launch first overwrites it, so that the launch can be undone and run again.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use super::allocation::{Allocation, CHUNK, PARTIAL};
use super::{MAPPING_THRESHOLD, SharedBytes};

/// Buffers up to this size are kept for the next launch, since fresh pages cost more than the copy itself.
const MAX_SPARE: usize = 256 << 20;
const MAX_SPARES: usize = 4;
static SPARES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub struct UndoLog {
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

impl UndoLog {
    pub fn new(allocation: Arc<Allocation>) -> Self {
        let is_saved = (0..allocation.size().div_ceil(64 * CHUNK)).map(|_| AtomicU64::new(0)).collect();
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
        if log.chunks.is_empty() && allocation.size() > MAPPING_THRESHOLD {
            log.bytes = SPARES.lock().pop().unwrap_or_default();
        }
        let state = allocation.state(chunk);
        let extent = allocation.chunk_range(chunk);
        log.chunks.push((chunk, state));
        allocation.data(extent.clone()).append_to(&mut log.bytes);
        if state == PARTIAL {
            allocation.shadow(extent).append_to(&mut log.bytes);
        }
        self.is_saved[chunk / 64].fetch_or(1 << (chunk % 64), Release);
    }

    pub fn restore(&self) {
        let log = self.log.lock();
        let allocation = &self.allocation;
        let mut rest = &log.bytes[..];
        let mut put_back = |target: SharedBytes| target.write(rest.split_off(..target.len()).expect("it was saved"));
        for &(chunk, state) in &log.chunks {
            put_back(allocation.data(allocation.chunk_range(chunk)));
            let shadow = allocation.shadow(allocation.chunk_range(chunk));
            if state == PARTIAL {
                put_back(shadow);
            } else if !shadow.is_zero() {
                shadow.fill(0);
            }
            allocation.set_state(chunk, state);
        }
    }

    /// Calls [`Allocation::compact_shadow`] on the saved chunks.
    pub fn compact_shadow(&self) {
        for &(chunk, _) in &self.log.lock().chunks {
            self.allocation.compact_shadow(self.allocation.chunk_range(chunk));
        }
    }
}

impl Drop for UndoLog {
    fn drop(&mut self) {
        let mut bytes = std::mem::take(&mut self.log.get_mut().bytes);
        if (MAPPING_THRESHOLD..=MAX_SPARE).contains(&bytes.capacity()) {
            let mut spares = SPARES.lock();
            bytes.clear();
            if spares.len() < MAX_SPARES {
                spares.push(bytes);
            }
        }
    }
}
