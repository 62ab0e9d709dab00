//! The bytes that a command touches, and how.

use std::ops::Range;
use std::sync::Arc;

use super::{Access, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Bytes {
    Span(Span),
    /// Runs in order and apart. There is at least one.
    Runs(Arc<[Range<usize>]>),
    /// Some of these, or none: a launch that kept no record.
    Within(Range<usize>),
}

#[derive(Clone, Debug)]
pub struct Footprint {
    pub bytes: Bytes,
    pub access: Access,
    /// Whether the accesses are atomic across the device.
    pub is_atomic: bool,
}

impl Bytes {
    pub fn hull(&self) -> Range<usize> {
        match self {
            Self::Span(span) => span.hull(),
            Self::Runs(runs) => runs[0].start..runs[runs.len() - 1].end,
            Self::Within(range) => range.clone(),
        }
    }

    pub fn is_exact(&self) -> bool {
        !matches!(self, Self::Within(_))
    }

    /// The first run of bytes that may be in both.
    pub fn shared_with(&self, other: &Self) -> Option<Range<usize>> {
        match (self, other) {
            (Self::Runs(runs), other) | (other, Self::Runs(runs)) => {
                let hull = other.hull();
                let mut near = from(runs, hull.start).iter().take_while(|run| run.start < hull.end);
                near.find_map(|run| other.meet(run))
            }
            (Self::Within(range), other) | (other, Self::Within(range)) => other.meet(range),
            (Self::Span(span), Self::Span(other)) => span.shared_with(other),
        }
    }

    /// The first bytes of `range` that may be among these.
    pub fn meet(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let run = match self {
            Self::Span(span) => return span.shared_with(&Span::linear(range.clone())),
            Self::Runs(runs) => from(runs, range.start).first()?,
            Self::Within(whole) => whole,
        };
        Some(run.start.max(range.start)..run.end.min(range.end)).filter(|shared| !shared.is_empty())
    }

    /// Bytes around an offset that are none of these. Empty if the offset may be one.
    pub fn gap_around(&self, offset: usize) -> Range<usize> {
        let hull = self.hull();
        let runs = if let Self::Runs(runs) = self { &runs[..] } else { std::slice::from_ref(&hull) };
        let (before, after) = runs.split_at(runs.partition_point(|run| run.end <= offset));
        let gap = before.last().map_or(0, |run| run.end)..after.first().map_or(usize::MAX, |run| run.start);
        if gap.contains(&offset) { gap } else { offset..offset }
    }

    /// True only if whatever meets `other` meets these too.
    fn covers(&self, other: &Self) -> bool {
        let holds = |run: &Range<usize>| run.start <= other.hull().start && other.hull().end <= run.end;
        match self {
            _ if self == other => true,
            Self::Span(span) => span.covers(&Span::linear(other.hull())),
            Self::Runs(runs) => from(runs, other.hull().start).first().is_some_and(holds),
            Self::Within(_) => false,
        }
    }
}

/// The runs that end after an offset.
fn from(runs: &[Range<usize>], offset: usize) -> &[Range<usize>] {
    &runs[runs.partition_point(|run| run.end <= offset)..]
}

impl Footprint {
    pub fn plain(bytes: Bytes, access: Access) -> Self {
        Self { bytes, access, is_atomic: false }
    }

    /// The first bytes on which the two need an order.
    pub fn clash(&self, other: &Self) -> Option<Range<usize>> {
        let is_harmless = !self.access.clashes(other.access) || self.is_atomic && other.is_atomic;
        if is_harmless { None } else { self.bytes.shared_with(&other.bytes) }
    }

    /// Whether whatever clashes with `earlier` clashes with this too.
    pub fn stands_for(&self, earlier: &Self) -> bool {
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

    fn bytes() -> impl Strategy<Value = Bytes> {
        let runs = prop::collection::vec((1..9usize, 1..9usize), 1..5).prop_map(|steps| {
            let runs = steps.into_iter().scan(0, |end, (gap, size)| {
                *end += gap + size;
                Some(*end - size..*end)
            });
            Bytes::Runs(runs.collect())
        });
        let rows = (0..30usize, 1..12usize, 1..4usize, 0..5usize).prop_map(|(start, width, rows, gap)| {
            Bytes::Span(Span { start, size: [width, rows, 1], pitch: [width + gap, (width + gap) * rows] })
        });
        prop_oneof![runs, rows, (0..30usize, 1..20usize).prop_map(|(start, size)| Bytes::Within(start..start + size))]
    }

    fn set_of(bytes: &Bytes) -> BTreeSet<usize> {
        match bytes {
            Bytes::Span(span) => span.rows().flatten().collect(),
            Bytes::Runs(runs) => runs.iter().cloned().flatten().collect(),
            Bytes::Within(range) => range.clone().collect(),
        }
    }

    proptest! {
        #[test]
        fn agrees_with_sets_of_bytes(a in bytes(), b in bytes()) {
            let left = set_of(&a);
            let right = set_of(&b);
            prop_assert_eq!(a.shared_with(&b).map(|run| run.start), left.intersection(&right).next().copied());
            prop_assert!(right.iter().all(|&at| left.iter().all(|byte| !a.gap_around(at).contains(byte))));
            prop_assert!(!a.covers(&b) || left.is_superset(&right));
        }
    }
}
