//! Saves each chunk before a launch first overwrites it, so that the launch can be undone and run again.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use super::allocation::{Allocation, CHUNK, PARTIAL};
use super::{MAPPING_THRESHOLD, SharedBytes};

/// Buffers of this size in all are kept for the next launch, since fresh pages cost more than the copy itself.
const MAX_SPARE_BYTES: usize = 1 << 30;
const MAX_SPARES: usize = 4 * SHARDS;
/// Neighbouring blocks go to different logs, so that threads can save them at once.
const SHARDS: usize = 8;
static SPARES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub struct UndoLog {
    allocation: Arc<Allocation>,
    /// A bit for each chunk.
    is_saved: Box<[AtomicU64]>,
    logs: [Mutex<Log>; SHARDS],
}

#[derive(Default)]
struct Log {
    /// Each saved chunk, and its state.
    chunks: Vec<(usize, u8)>,
    /// Their data, each followed by its shadow if that was in use.
    bytes: Vec<u8>,
}

impl UndoLog {
    pub const BLOCK: usize = 64 * CHUNK;

    pub fn new(allocation: Arc<Allocation>) -> Self {
        let is_saved = (0..allocation.size().div_ceil(Self::BLOCK)).map(|_| AtomicU64::new(0)).collect();
        Self { allocation, is_saved, logs: Default::default() }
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
        let mut log = self.logs[chunk * CHUNK / Self::BLOCK % SHARDS].lock();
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
        self.logs.iter().for_each(|log| self.restore_from(&log.lock()));
    }

    fn restore_from(&self, log: &Log) {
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

    pub fn saved_bytes(&self) -> usize {
        self.logs.iter().map(|log| log.lock().chunks.len() * CHUNK).sum()
    }

    /// Calls [`Allocation::compact_shadow`] on the saved chunks.
    pub fn compact_shadow(&self) {
        for log in self.logs.iter().filter(|_| !self.allocation.is_all_written()) {
            for &(chunk, _) in &log.lock().chunks {
                self.allocation.compact_shadow(self.allocation.chunk_range(chunk));
            }
        }
    }
}

impl Drop for UndoLog {
    fn drop(&mut self) {
        let buffers = self.logs.iter_mut().map(|log| std::mem::take(&mut log.get_mut().bytes));
        for mut bytes in buffers.filter(|bytes| bytes.capacity() >= MAPPING_THRESHOLD) {
            let mut spares = SPARES.lock();
            bytes.clear();
            if spares.len() < MAX_SPARES
                && spares.iter().chain([&bytes]).map(Vec::capacity).sum::<usize>() <= MAX_SPARE_BYTES
            {
                spares.push(bytes);
            }
        }
    }
}
