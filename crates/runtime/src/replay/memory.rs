//! Allocates and initialises device memory for a replay.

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

pub fn write(allocation: &Allocation, offset: usize, bytes: &[u8]) {
    let range = offset..offset + bytes.len();
    allocation.bytes().slice(range.clone()).write(bytes);
    allocation.mark_written(range);
}
