//! Finds out what the host wrote through a plain pointer: unwritten bytes get a pattern, and those that lose it
//! were written. Where that cannot be told, a byte counts as written.

use std::ops::Range;

use super::{Allocation, CHUNK, UNWRITTEN, WRITTEN};

const PATTERN: [u8; 4] = [0xa7, 0x5d, 0xc3, 0xe9];
/// In a larger allocation untouched pages get no pattern, which would make them take memory.
const LARGEST_PATTERNED: usize = 16 << 20;

impl Allocation {
    /// Prepares bytes that the host may write directly.
    pub fn expose_to_host(&self, range: Range<usize>) {
        if self.is_all_written() {
            return;
        }
        for (chunk, piece) in self.pieces(range) {
            let shadow = match self.state(chunk) {
                WRITTEN => continue,
                UNWRITTEN if self.size > LARGEST_PATTERNED => continue,
                UNWRITTEN => vec![u8::MAX; piece.len()],
                _ => self.read_shadow(piece.clone(), <[u8]>::to_vec),
            };
            self.edit_data(piece.clone(), |data| {
                for ((byte, unwritten), offset) in data.iter_mut().zip(shadow).zip(piece) {
                    *byte = *byte & !unwritten | PATTERN[offset % PATTERN.len()] & unwritten;
                }
            });
        }
    }

    /// Marks as written the exposed bytes that no longer hold the pattern.
    pub fn absorb_host_writes(&self, range: Range<usize>) {
        if self.is_written(range.clone()) {
            return;
        }
        let first = range.start / CHUNK;
        let touched = (self.size > LARGEST_PATTERNED)
            .then(|| self.pages.touched(Self::MARGIN + first * CHUNK..Self::MARGIN + range.end));
        for (chunk, piece) in self.pieces(range.clone()) {
            let is_untouched = touched.as_ref().is_some_and(|touched| !touched[chunk - first]);
            if self.state(chunk) == WRITTEN || self.state(chunk) == UNWRITTEN && is_untouched {
                continue;
            }
            let kept = self.pattern_runs(piece.clone(), &range);
            if kept.is_empty() {
                self.mark_written(piece);
            } else if kept[0] != piece {
                self.mix(chunk);
                let starts = [piece.start].into_iter().chain(kept.iter().map(|run| run.end));
                for (start, end) in starts.zip(kept.iter().map(|run| run.start).chain([piece.end])) {
                    self.edit_shadow(start..end, |shadow| shadow.fill(0));
                }
                self.settle(piece);
            }
        }
    }

    /// The runs of whole words in `piece` that hold the pattern. Real data holds one such word now and then, so a
    /// lone one counts only at an end of what was `exposed`, where an off-by-one leaves it.
    fn pattern_runs(&self, piece: Range<usize>, exposed: &Range<usize>) -> Vec<Range<usize>> {
        let width = PATTERN.len();
        let start = piece.start.next_multiple_of(width).min(piece.end);
        let mut runs: Vec<Range<usize>> = Vec::new();
        self.edit_data(start..piece.end, |data| {
            for (_, offset) in
                data.chunks_exact(width).zip((start..).step_by(width)).filter(|(word, _)| *word == PATTERN)
            {
                match runs.last_mut() {
                    Some(run) if run.end == offset => run.end += width,
                    _ => runs.push(offset..offset + width),
                }
            }
        });
        runs.retain(|run| run.len() > width || run.start == exposed.start || run.end == exposed.end);
        runs
    }
}
