//! Remembers which commands have filled or discarded parts of a storage, while some of it is uninitialised.
//!
//! A transfer knows its bytes. Those of a launch or a mapping are found by comparing what was written before and after,
//! so kernels pay nothing. Both the comparisons and their number are bounded, for storage that is never written whole.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::Group;
use clsan_diagnostic::problem::kernel::{EarlierWrite, WriteEffect};
use clsan_engine::{Allocation, Region};

use super::{Span, Storage};
use crate::{Call, settings};

const MAX_WRITES: usize = 32;
/// After this many comparisons that show no change, a storage gets no more.
const MAX_IDLE_COMPARISONS: u32 = 16;
/// A comparison goes from the start in steps of this many bytes, and ends once it has met this many runs.
const STEP: usize = 16 << 10;
const MAX_RUNS: usize = 64;

struct Write {
    call: Call,
    effect: WriteEffect,
    bytes: Range<usize>,
    is_whole: bool,
}

#[derive(Default)]
pub struct Writers {
    /// From the oldest.
    writes: VecDeque<Write>,
    idle_comparisons: u32,
}

impl Writers {
    fn add(&mut self, mut new: Write) {
        // A loop that fills memory piece by piece is one writer.
        let is_same_line = |last: &mut Write| last.call.stack == new.call.stack && last.effect == new.effect;
        if let Some(last) = self.writes.pop_back_if(|last| is_same_line(last) && !new.effect.discards()) {
            new.is_whole &= last.is_whole && last.bytes.start <= new.bytes.end && new.bytes.start <= last.bytes.end;
            new.bytes = last.bytes.start.min(new.bytes.start)..last.bytes.end.max(new.bytes.end);
        }
        if new.is_whole {
            self.writes.retain(|old| old.bytes.start < new.bytes.start || new.bytes.end < old.bytes.end);
        }
        if self.writes.len() == MAX_WRITES {
            self.writes.remove(self.writes.iter().position(|old| !old.effect.discards()).unwrap_or(0));
        }
        self.writes.push_back(new);
    }

    /// The command that has made the gap, or else those that have come nearest to it from either side.
    fn around(&self, gap: &Range<usize>) -> Vec<&Write> {
        let latest_first = || self.writes.iter().rev();
        let overlaps = |write: &&Write| write.bytes.start < gap.end && gap.start < write.bytes.end;
        if let Some(cause) = latest_first().filter(overlaps).find(|write| write.is_whole || write.effect.discards()) {
            // Bytes that were filled are unwritten again only if a kernel has copied unwritten ones there.
            let is_cause = cause.effect.discards() || cause.effect == WriteEffect::CopyOfUnwritten;
            return is_cause.then_some(cause).into_iter().collect();
        }
        let fills = || latest_first().filter(|write| !write.effect.discards());
        let before =
            fills().filter(|it| it.bytes.start < gap.start).min_by_key(|it| gap.start.saturating_sub(it.bytes.end));
        let after = fills().filter(|it| it.bytes.end > gap.end).min_by_key(|it| it.bytes.start.saturating_sub(gap.end));
        let mut both: Vec<&Write> = before.into_iter().chain(after).collect();
        both.dedup_by_key(|write| write.call.stack);
        both
    }
}

fn steps(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    bytes.clone().step_by(STEP).map(move |start| start..bytes.end.min(start + STEP))
}

/// The first runs of written bytes in an allocation.
struct WrittenRuns {
    runs: Vec<Range<usize>>,
    /// Nothing is known from here on.
    end: usize,
}

impl WrittenRuns {
    fn of(allocation: &Allocation) -> Self {
        let size = allocation.size();
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut end = 0;
        while end < size && runs.len() < MAX_RUNS {
            for run in allocation.written_runs(end..size.min(end + STEP)) {
                let joined = runs.pop_if(|last| last.end == run.start);
                runs.push(joined.map_or(run.start, |last| last.start)..run.end);
            }
            end = size.min(end + STEP);
        }
        Self { runs, end }
    }

    /// The runs that `earlier` lacks, as far as both reach.
    fn without(&self, earlier: &Self) -> Vec<Range<usize>> {
        let mut new = Vec::new();
        for run in &self.runs {
            let end = run.end.min(earlier.end);
            let mut start = run.start;
            let old = &earlier.runs[earlier.runs.partition_point(|old| old.end <= run.start)..];
            for old in old.iter().take_while(|old| old.start < end) {
                new.push(start..old.start);
                start = old.end;
            }
            new.push(start..end);
        }
        new.retain(|run| !run.is_empty());
        new
    }
}

/// What was written in a storage before a command.
pub struct BeforeCommand {
    storage: Arc<Storage>,
    written: WrittenRuns,
}

impl BeforeCommand {
    /// Notes the bytes that the command has written for the first time.
    pub fn finish(self, call: Call, effect: impl FnOnce() -> WriteEffect) {
        let Self { storage, written: before } = self;
        let Some(mut writers) = storage.writers_if_needed() else { return };
        let after = WrittenRuns::of(storage.allocation());
        let new = after.without(&before);
        let (Some(first), Some(last)) = (new.first(), new.last()) else {
            writers.idle_comparisons += 1;
            return;
        };
        let size = storage.allocation().size();
        let is_complete = before.end.min(after.end) == size;
        let bytes = first.start..if is_complete { last.end } else { size };
        writers.add(Write { call, effect: effect(), bytes, is_whole: is_complete && new.len() == 1 });
    }
}

impl Storage {
    /// `None` while no byte can be found uninitialised.
    fn writers_if_needed(&self) -> Option<parking_lot::MutexGuard<'_, Writers>> {
        let mut writers = settings().checks.has(Group::Uninit).then(|| self.writers.lock())?;
        if self.allocation().is_all_written() {
            *writers = Writers::default();
            return None;
        }
        Some(writers)
    }

    /// Call before a command whose writes are not known, once the storage is open.
    pub fn before_command(self: &Arc<Self>) -> Option<BeforeCommand> {
        let is_wanted = self.writers_if_needed()?.idle_comparisons < MAX_IDLE_COMPARISONS;
        is_wanted.then(|| BeforeCommand { storage: self.clone(), written: WrittenRuns::of(self.allocation()) })
    }

    /// Call after a transfer to the span.
    pub fn note_transfer(&self, call: Call, span: Span) {
        let bytes = span.start..span.hull().end.min(self.allocation().size());
        if let Some(mut writers) = self.writers_if_needed().filter(|_| !bytes.is_empty()) {
            let is_whole = span.is_contiguous();
            let has_gap =
                is_whole && steps(bytes.clone()).any(|step| self.allocation().written_runs(step.clone()) != [step]);
            let effect = if has_gap { WriteEffect::CopyOfUnwritten } else { WriteEffect::Transfer };
            writers.add(Write { call, effect, bytes, is_whole });
        }
    }

    /// Call before a command discards the span. Bytes that were never written lose nothing.
    pub fn note_discard(&self, call: Call, effect: WriteEffect, span: Span) {
        let bytes = span.hull();
        let has_value = |step| !self.allocation().written_runs(step).is_empty();
        if settings().checks.has(Group::Uninit) && steps(bytes.clone()).any(has_value) {
            let mut writers = self.writers.lock();
            writers.idle_comparisons = 0;
            writers.add(Write { call, effect, bytes, is_whole: span.is_contiguous() });
        }
    }

    /// As [`clsan_engine::AddressMap::writers_around`].
    pub fn writers_around(&self, region: &Region, gap: Range<u64>) -> Vec<EarlierWrite> {
        let gap = region.offset + gap.start as usize..region.offset + gap.end as usize;
        let in_region = |offset: usize| offset.saturating_sub(region.offset).min(region.size) as u64;
        let writers = self.writers.lock();
        let writes = writers.around(&gap).into_iter().map(|Write { call, effect, bytes, is_whole }| EarlierWrite {
            call: call.info(),
            effect: effect.clone(),
            bytes: in_region(bytes.start)..in_region(bytes.end),
            is_whole: *is_whole,
        });
        writes.filter(|write| !write.bytes.is_empty()).collect()
    }
}

#[test]
fn new_runs_are_those_that_were_not_written_before() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let size = rng.usize(1..3 * STEP);
        let allocation = Allocation::new(size).unwrap();
        let mut write = || {
            let start = rng.usize(..size);
            let range = start..rng.usize(start..=size.min(start + STEP));
            allocation.mark_written(range.clone());
            range
        };
        let old = [write(), write(), write()];
        let before = WrittenRuns::of(&allocation);
        let new = [write(), write()];
        let is_in = |runs: &[Range<usize>], at: &usize| runs.iter().any(|run| run.contains(at));
        let expected = (0..size).filter(|at| is_in(&new, at) && !is_in(&old, at));
        assert!(WrittenRuns::of(&allocation).without(&before).into_iter().flatten().eq(expected));
    }
}
