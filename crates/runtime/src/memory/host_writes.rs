//! The latest writes that commands made to host memory, which tells them from the program's own.

use std::collections::VecDeque;
use std::ops::Range;

use parking_lot::Mutex;

/// The host memory that commands wrote lately, after a count of all such writes.
static HOST_WRITES: Mutex<(u64, VecDeque<Range<usize>>)> = Mutex::new((0, VecDeque::new()));

pub(super) fn note_host_write(range: Range<usize>) {
    const REMEMBERED: usize = 256;
    let (count, recent) = &mut *HOST_WRITES.lock();
    *count += 1;
    recent.truncate(REMEMBERED - 1);
    recent.push_front(range);
}

/// A moment in the series of commands' writes to host memory.
#[derive(Clone, Copy)]
pub(crate) struct HostWrites(u64);

impl HostWrites {
    pub fn now() -> Self {
        Self(HOST_WRITES.lock().0)
    }

    /// Whether a command may have written to a range since.
    pub fn may_have_hit(self, range: &Range<usize>) -> bool {
        let (count, recent) = &*HOST_WRITES.lock();
        let since = (count - self.0) as usize;
        since > recent.len() || recent.range(..since).any(|write| write.start < range.end && range.start < write.end)
    }
}
