//! The exact bytes of device memory that a run has read and written.

use std::ops::Range;

use crate::api::{Launch, Outcome, Touched};
use crate::memory::Region;

const EMPTY: Range<usize> = Range { start: usize::MAX, end: 0 };

/// A set of offsets in an allocation.
struct ByteSet {
    /// The latest run, which is not in `bits` yet. Most accesses only make it longer.
    pending: Range<usize>,
    hull: Range<usize>,
    bits: Vec<u64>,
}

impl ByteSet {
    fn new(size: usize) -> Self {
        Self { pending: EMPTY, hull: EMPTY, bits: vec![0; size.div_ceil(64)] }
    }

    #[inline]
    fn add(&mut self, range: Range<usize>) {
        if self.pending.start <= range.start && range.start <= self.pending.end {
            self.pending.end = self.pending.end.max(range.end);
        } else {
            self.flush();
            self.pending = range;
        }
    }

    #[inline]
    fn flush(&mut self) {
        let range = std::mem::replace(&mut self.pending, EMPTY);
        self.hull = self.hull.start.min(range.start)..self.hull.end.max(range.end);
        for index in range.start / 64..range.end.div_ceil(64) {
            let skipped = range.start.saturating_sub(index * 64);
            let spare = (index * 64 + 64).saturating_sub(range.end);
            self.bits[index] |= u64::MAX << skipped & u64::MAX >> spare;
        }
    }

    fn words(&mut self) -> Range<usize> {
        self.flush();
        self.hull.start / 64..self.hull.end.div_ceil(64)
    }

    fn merge(&mut self, other: &mut Self) {
        other.words().for_each(|index| self.bits[index] |= other.bits[index]);
        self.hull = self.hull.start.min(other.hull.start)..self.hull.end.max(other.hull.end);
    }

    fn overlaps(&mut self, other: &mut Self) -> bool {
        let [own, others] = [self.words(), other.words()];
        (own.start.max(others.start)..own.end.min(others.end)).any(|index| self.bits[index] & other.bits[index] != 0)
    }

    fn into_ranges(mut self) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for index in self.words() {
            let mut word = self.bits[index];
            while word != 0 {
                let skipped = word.trailing_zeros();
                let length = (word >> skipped).trailing_ones();
                let start = index * 64 + skipped as usize;
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end += length as usize,
                    _ => ranges.push(start..start + length as usize),
                }
                word &= u64::MAX.checked_shl(skipped + length).unwrap_or(0);
            }
        }
        ranges
    }
}

struct ObjectFootprint {
    /// The address of its allocation.
    start: usize,
    /// By whether the accesses write, and by whether they are atomic.
    sets: [[ByteSet; 2]; 2],
}

impl ObjectFootprint {
    fn merge(&mut self, mut other: Self) {
        let pairs = self.sets.as_flattened_mut().iter_mut().zip(other.sets.as_flattened_mut());
        pairs.for_each(|(own, other)| own.merge(other));
    }

    fn conflicts_with(&mut self, other: &mut Self) -> bool {
        let hits = |writer: &mut Self, any: &mut Self| {
            writer.sets[1]
                .iter_mut()
                .any(|written| any.sets.as_flattened_mut().iter_mut().any(|set| written.overlaps(set)))
        };
        self.start == other.start && (hits(self, other) || hits(other, self))
    }

    fn into_touched(self) -> Touched {
        let [[read, read_atomically], [written, written_atomically]] =
            self.sets.map(|sets| sets.map(ByteSet::into_ranges));
        Touched { read, written, read_atomically, written_atomically }
    }
}

/// One thread's part, or several that were merged.
pub struct Footprint {
    arguments: usize,
    /// By object. The threads of a run may number those after the arguments differently.
    objects: Vec<Option<ObjectFootprint>>,
}

impl Footprint {
    pub fn new(arguments: usize) -> Self {
        Self { arguments, objects: (0..arguments).map(|_| None).collect() }
    }

    /// `None` unless the launch's caller has asked for it.
    pub fn if_requested(launch: &Launch) -> Option<Self> {
        launch.options.exact_footprint.then(|| Self::new(launch.arguments.len()))
    }

    /// Returns a function that adds a range of the region's allocation.
    #[inline(always)]
    pub fn recorder(
        &mut self,
        object: usize,
        region: &Region,
        writes: bool,
        is_atomic: bool,
    ) -> impl FnMut(Range<usize>) {
        if self.objects.len() <= object {
            self.objects.resize_with(object + 1, || None);
        }
        let new = || ObjectFootprint {
            start: region.allocation.as_ptr() as usize,
            sets: [[(); 2]; 2].map(|sets| sets.map(|()| ByteSet::new(region.allocation.size()))),
        };
        let set = &mut self.objects[object].get_or_insert_with(new).sets[usize::from(writes)][usize::from(is_atomic)];
        |range| set.add(range)
    }

    /// Whether either has written a byte that the other has touched.
    pub fn conflicts_with(&mut self, other: &mut Self) -> bool {
        let mut own = self.objects.iter_mut().flatten();
        own.any(|own| other.objects.iter_mut().flatten().any(|other| own.conflicts_with(other)))
    }

    pub fn merge(&mut self, other: Self) {
        for (index, object) in other.objects.into_iter().enumerate() {
            let Some(object) = object else { continue };
            let (arguments, others) = self.objects.split_at_mut(self.arguments);
            let is_same =
                |known: &&mut Option<ObjectFootprint>| known.as_ref().is_some_and(|it| it.start == object.start);
            match arguments.get_mut(index).or_else(|| others.iter_mut().find(is_same)) {
                Some(Some(known)) => known.merge(object),
                Some(none) => *none = Some(object),
                None => self.objects.push(Some(object)),
            }
        }
    }

    pub fn add_to(self, outcome: &mut Outcome) {
        // This leaves one entry for each allocation that is no argument.
        let mut all = Self::new(self.arguments);
        all.merge(self);
        let elsewhere = all.objects.drain(all.arguments..).flatten();
        outcome.touched_elsewhere = elsewhere.map(|object| (object.start, object.into_touched())).collect();
        let by_argument = all.objects.into_iter().map(|object| object.map(ObjectFootprint::into_touched));
        outcome.touched = Some(by_argument.map(Option::unwrap_or_default).collect());
    }
}
