//! The bytes that a linear or rectangular command covers.

use std::ops::Range;

/// Slices of rows of bytes. Each row starts at or after the end of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    /// Bytes in a row, rows in a slice, and slices.
    pub size: [usize; 3],
    /// Bytes from one row to the next, and from one slice to the next.
    pub pitch: [usize; 2],
}

impl Span {
    pub fn linear(range: Range<usize>) -> Self {
        Self { start: range.start, size: [range.len(), 1, 1], pitch: [range.len(); 2] }
    }

    pub fn moved(self, by: usize) -> Self {
        Self { start: self.start + by, ..self }
    }

    /// The offset after the last byte, or `None` on overflow.
    pub fn checked_end(&self) -> Option<usize> {
        let slices = (self.size[2] - 1).checked_mul(self.pitch[1])?;
        let rows = (self.size[1] - 1).checked_mul(self.pitch[0])?;
        self.start.checked_add(slices)?.checked_add(rows)?.checked_add(self.size[0])
    }

    /// From the first byte to the last, gaps included.
    pub fn hull(&self) -> Range<usize> {
        self.start..self.checked_end().unwrap_or(usize::MAX)
    }

    pub fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    pub fn is_contiguous(&self) -> bool {
        self.bytes() == self.hull().len()
    }

    fn row(&self, index: usize) -> Range<usize> {
        let start = self.start + index / self.size[1] * self.pitch[1] + index % self.size[1] * self.pitch[0];
        start..start + self.size[0]
    }

    fn row_count(&self) -> usize {
        self.size[1] * self.size[2]
    }

    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.row_count()).map(move |index| self.row(index))
    }

    /// The same bytes as one row, if they have no gaps.
    pub fn flattened(self) -> Self {
        if self.is_contiguous() { Self::linear(self.hull()) } else { self }
    }

    /// The first run of bytes of `range` that is in this span.
    fn first_overlap(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let offset = range.start.saturating_sub(self.start);
        let slice = (offset / self.pitch[1].max(1)).min(self.size[2] - 1);
        let row = ((offset - slice * self.pitch[1]) / self.pitch[0].max(1)).min(self.size[1] - 1);
        let candidates = (slice * self.size[1] + row..self.row_count()).take(2).map(|index| self.row(index));
        candidates.map(|row| row.start.max(range.start)..row.end.min(range.end)).find(|shared| !shared.is_empty())
    }

    /// The first run of bytes that are in both.
    pub fn first_intersection(&self, other: &Self) -> Option<Range<usize>> {
        if self.hull().end <= other.start || other.hull().end <= self.start {
            return None;
        }
        let mut pair = [self.flattened(), other.flattened()];
        pair.sort_by_key(Self::row_count);
        pair[0].rows().find_map(|row| pair[1].first_overlap(&row))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.first_intersection(other).is_some()
    }

    /// Conservative: true implies that every byte of `other` is in this span.
    pub fn covers(&self, other: &Self) -> bool {
        self == other || self.is_contiguous() && self.start <= other.start && other.hull().end <= self.hull().end
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn spans() -> impl Strategy<Value = Span> {
        (0..40usize, [1..6usize, 1..4, 1..4], 0..5usize, 0..9usize).prop_map(|(start, size, row_gap, slice_gap)| {
            let row_pitch = size[0] + row_gap;
            Span { start, size, pitch: [row_pitch, row_pitch * size[1] + slice_gap] }
        })
    }

    proptest! {
        #[test]
        fn agrees_with_sets_of_bytes(a in spans(), b in spans()) {
            let left: BTreeSet<_> = a.rows().flatten().collect();
            let right: BTreeSet<_> = b.rows().flatten().collect();
            prop_assert_eq!(a.first_intersection(&b).map(|run| run.start), left.intersection(&right).next().copied());
            prop_assert!(!a.covers(&b) || left.is_superset(&right));
            prop_assert_eq!(a.hull().end, left.last().unwrap() + 1);
        }
    }
}
