//! The bytes that a command touches, and how.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::host::Access;

use super::Span;

#[derive(Clone, Debug, PartialEq)]
pub enum ByteSet {
    Span(Span),
    /// Sorted, disjoint runs. There is at least one.
    Runs(Arc<[Range<usize>]>),
    /// An unknown subset of these bytes, for a launch that did not record its accesses.
    AtMost(Range<usize>),
}

#[derive(Clone, Debug)]
pub struct Footprint {
    pub bytes: ByteSet,
    pub access: Access,
    /// Whether the accesses are atomic across the device.
    pub is_atomic: bool,
}

impl ByteSet {
    pub fn hull(&self) -> Range<usize> {
        match self {
            Self::Span(span) => span.hull(),
            Self::Runs(runs) => runs[0].start..runs[runs.len() - 1].end,
            Self::AtMost(range) => range.clone(),
        }
    }

    pub fn is_exact(&self) -> bool {
        !matches!(self, Self::AtMost(_))
    }

    /// The first run of bytes that may be in both.
    pub fn first_intersection(&self, other: &Self) -> Option<Range<usize>> {
        match (self, other) {
            (Self::Runs(runs), other) | (other, Self::Runs(runs)) => {
                let hull = other.hull();
                let mut near = runs_after(runs, hull.start).iter().take_while(|run| run.start < hull.end);
                near.find_map(|run| other.first_overlap(run))
            }
            (Self::AtMost(range), other) | (other, Self::AtMost(range)) => other.first_overlap(range),
            (Self::Span(span), Self::Span(other)) => span.first_intersection(other),
        }
    }

    /// The first run of bytes of `range` that may be in this set.
    pub fn first_overlap(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let run = match self {
            Self::Span(span) => return span.first_intersection(&Span::linear(range.clone())),
            Self::Runs(runs) => runs_after(runs, range.start).first()?,
            Self::AtMost(whole) => whole,
        };
        Some(run.start.max(range.start)..run.end.min(range.end)).filter(|shared| !shared.is_empty())
    }

    /// The gap in this set that contains `offset`. Empty if the offset may be in the set.
    pub fn gap_around(&self, offset: usize) -> Range<usize> {
        let hull = self.hull();
        let runs = if let Self::Runs(runs) = self { &runs[..] } else { std::slice::from_ref(&hull) };
        let (before, after) = runs.split_at(runs.partition_point(|run| run.end <= offset));
        let gap = before.last().map_or(0, |run| run.end)..after.first().map_or(usize::MAX, |run| run.start);
        if gap.contains(&offset) { gap } else { offset..offset }
    }

    /// Conservative: true implies that whatever overlaps `other` overlaps this set too.
    fn covers(&self, other: &Self) -> bool {
        let holds = |run: &Range<usize>| run.start <= other.hull().start && other.hull().end <= run.end;
        match self {
            _ if self == other => true,
            Self::Span(span) => span.covers(&Span::linear(other.hull())),
            Self::Runs(runs) => runs_after(runs, other.hull().start).first().is_some_and(holds),
            Self::AtMost(_) => false,
        }
    }
}

/// The runs that end after an offset.
fn runs_after(runs: &[Range<usize>], offset: usize) -> &[Range<usize>] {
    &runs[runs.partition_point(|run| run.end <= offset)..]
}

impl Footprint {
    /// A non-atomic access to exactly the bytes of `span`.
    pub fn of(span: Span, access: Access) -> Self {
        Self { bytes: ByteSet::Span(span), access, is_atomic: false }
    }

    /// The first run of bytes on which the two conflict.
    pub fn conflict(&self, other: &Self) -> Option<Range<usize>> {
        let is_harmless = !self.access.conflicts_with(other.access) || self.is_atomic && other.is_atomic;
        if is_harmless { None } else { self.bytes.first_intersection(&other.bytes) }
    }

    /// Whether every access that conflicts with `earlier` conflicts with this one too.
    pub fn subsumes(&self, earlier: &Self) -> bool {
        (self.access == Access::Write || earlier.access == Access::Read)
            && (!self.is_atomic || earlier.is_atomic)
            && self.bytes.covers(&earlier.bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn bytes() -> impl Strategy<Value = ByteSet> {
        let runs = prop::collection::vec((1..9usize, 1..9usize), 1..5).prop_map(|steps| {
            let runs = steps.into_iter().scan(0, |end, (gap, size)| {
                *end += gap + size;
                Some(*end - size..*end)
            });
            ByteSet::Runs(runs.collect())
        });
        let rows = (0..30usize, 1..12usize, 1..4usize, 0..5usize).prop_map(|(start, width, rows, gap)| {
            ByteSet::Span(Span { start, size: [width, rows, 1], pitch: [width + gap, (width + gap) * rows] })
        });
        prop_oneof![runs, rows, (0..30usize, 1..20usize).prop_map(|(start, size)| ByteSet::AtMost(start..start + size))]
    }

    fn set_of(bytes: &ByteSet) -> BTreeSet<usize> {
        match bytes {
            ByteSet::Span(span) => span.rows().flatten().collect(),
            ByteSet::Runs(runs) => runs.iter().cloned().flatten().collect(),
            ByteSet::AtMost(range) => range.clone().collect(),
        }
    }

    proptest! {
        #[test]
        fn agrees_with_sets_of_bytes(a in bytes(), b in bytes()) {
            let left = set_of(&a);
            let right = set_of(&b);
            prop_assert_eq!(a.first_intersection(&b).map(|run| run.start), left.intersection(&right).next().copied());
            prop_assert!(right.iter().all(|&at| left.iter().all(|byte| !a.gap_around(at).contains(byte))));
            prop_assert!(!a.covers(&b) || left.is_superset(&right));
        }
    }
}
