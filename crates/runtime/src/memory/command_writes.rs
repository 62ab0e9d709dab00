//! Distinguishes commands' writes to host memory from the program's own.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::intervals::IntervalMap;
use parking_lot::Mutex;

/// The watched ranges that no command has written yet, keyed by the watch's number.
static UNWRITTEN: Mutex<IntervalMap<u64, ()>> = Mutex::new(IntervalMap::new());

pub fn note_command_write(range: Range<usize>) {
    let mut unwritten = UNWRITTEN.lock();
    let hit: Vec<_> = unwritten.overlapping(range).map(|(range, number, ())| (range, number)).collect();
    hit.into_iter().for_each(|(range, number)| _ = unwritten.remove(&range, number));
}

/// Watches for commands' writes to a range of host memory.
pub(crate) struct CommandWrites {
    range: Range<usize>,
    number: u64,
}

impl CommandWrites {
    pub fn watch(range: Range<usize>) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Relaxed);
        UNWRITTEN.lock().insert(&range, number, ());
        Self { range, number }
    }

    /// Whether a command has written to the range since the watch began.
    pub fn any(&self) -> bool {
        UNWRITTEN.lock().get_mut(&self.range, self.number).is_none()
    }
}

impl Drop for CommandWrites {
    fn drop(&mut self) {
        UNWRITTEN.lock().remove(&self.range, self.number);
    }
}
