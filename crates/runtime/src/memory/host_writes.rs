//! Tells the writes that commands make to host memory from the program's own.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::intervals::IntervalMap;
use parking_lot::Mutex;

/// The ranges that no command has written to since they were first watched, by their watch's number.
static UNINIT: Mutex<IntervalMap<u64, ()>> = Mutex::new(IntervalMap::new());

pub(super) fn note_host_write(range: Range<usize>) {
    let mut uninit = UNINIT.lock();
    let hit: Vec<_> = uninit.overlapping(range).map(|(range, number, ())| (range, number)).collect();
    hit.into_iter().for_each(|(range, number)| _ = uninit.remove(&range, number));
}

/// Watches for commands' writes to a range of host memory.
pub(crate) struct HostWrites {
    range: Range<usize>,
    number: u64,
}

impl HostWrites {
    pub fn watch(range: Range<usize>) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Relaxed);
        UNINIT.lock().insert(&range, number, ());
        Self { range, number }
    }

    /// Whether a command has written to the range since.
    pub fn have_hit(&self) -> bool {
        UNINIT.lock().get_mut(&self.range, self.number).is_none()
    }
}

impl Drop for HostWrites {
    fn drop(&mut self) {
        UNINIT.lock().remove(&self.range, self.number);
    }
}
