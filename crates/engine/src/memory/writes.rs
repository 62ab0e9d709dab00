//! As which type the parts of an allocation were last written.

use std::ops::Range;

use clsan_diagnostic::problem::types::Content;

use super::Allocation;

/// The oldest are forgotten, which only makes the checks silent about their bytes.
const MAX_WRITES: usize = 16;

#[derive(Clone)]
pub struct Write {
    /// What no later command has covered. A launch need not have written all of it.
    pub range: Range<usize>,
    pub content: Option<Content>,
}

impl Write {
    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }
}

impl Allocation {
    pub fn record_write(&self, write: Write) {
        let mut writes = self.writes.lock();
        let Range { start, end } = write.range;
        if let Some(index) = writes.iter().position(|old| old.range.start < start && end < old.range.end) {
            let after = Write { range: end..writes[index].range.end, ..writes[index].clone() };
            writes[index].range.end = start;
            writes.insert(index, after);
        }
        for Write { range, .. } in writes.iter_mut().filter(|old| old.overlaps(&write.range)) {
            *range = if range.start < start { range.start..start } else { end..range.end };
        }
        writes.push(write);
        writes.retain(|write| !write.range.is_empty());
        let excess = writes.len().saturating_sub(MAX_WRITES);
        writes.drain(..excess);
    }

    /// The first answer that `select` gives for the writes that overlap a range, from the latest back.
    pub fn find_write<T>(&self, range: &Range<usize>, select: impl FnMut(&Write) -> Option<T>) -> Option<T> {
        self.writes.lock().iter().rev().filter(|write| write.overlaps(range)).find_map(select)
    }

    /// The type of a range, if one command gave it to all of it.
    pub fn content(&self, range: &Range<usize>) -> Option<Content> {
        let covers = |write: &Write| write.range.start <= range.start && range.end <= write.range.end;
        self.find_write(range, |write| write.content.clone().filter(|_| covers(write)))
    }
}

#[test]
fn a_write_replaces_what_it_covers() {
    let allocation = Allocation::new(100).unwrap();
    for range in [0..100, 20..30, 25..60, 90..100] {
        allocation.record_write(Write { range, content: None });
    }
    let range_at = |at: usize| allocation.find_write(&(at..at + 1), |write| Some(write.range.clone())).unwrap();
    assert_eq!([0, 20, 25, 60, 99].map(range_at), [0..20, 20..25, 25..60, 60..90, 90..100]);
}
