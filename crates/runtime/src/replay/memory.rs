//! Allocates, reads and writes device memory for captures and replays.

use std::ops::Range;
use std::sync::Arc;

use clsan_engine::Allocation;
use clsan_ipc::Settings;

use crate::replay::ReplayError;

/// `used` is the running total of the replay's allocations, which the device's global memory limits.
pub fn allocate(size: usize, used: &mut u64) -> Result<Arc<Allocation>, ReplayError> {
    let limit = Settings::from_env().limits.global_memory;
    *used = used.saturating_add(size as u64);
    if *used > limit {
        return Err(ReplayError::GlobalMemoryLimit(limit));
    }
    Allocation::new(size).map(Arc::new).ok_or(ReplayError::OutOfMemory(size))
}

pub fn read(allocation: &Allocation, range: Range<usize>) -> Vec<u8> {
    assert!(range.start <= range.end && range.end <= allocation.size());
    // SAFETY: the range was just checked, and no launch is writing it.
    unsafe { std::slice::from_raw_parts(allocation.as_ptr().add(range.start), range.len()) }.to_vec()
}

pub fn write(allocation: &Allocation, offset: usize, bytes: &[u8]) {
    assert!(offset + bytes.len() <= allocation.size());
    // SAFETY: the range was just checked, and no launch is using it.
    unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), allocation.as_ptr().add(offset), bytes.len()) };
    allocation.mark_written(offset..offset + bytes.len());
}
