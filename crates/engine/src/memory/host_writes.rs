//! Detects what the host wrote through a plain pointer. The host is not instrumented, so uninitialised bytes are filled
//! with a pattern, and those that no longer hold it were written.
//!
//! The host may also write a byte that equals the pattern. To make that rare, the pattern changes from byte to byte,
//! and uses 64 values that text, small numbers and the top bytes of most floats lack. A run that still holds it is a
//! *gap*, and stays uninitialised, only if the host's other data makes a coincidence unlikely. In case of doubt it
//! counts as written, which misses a gap of under 8 bytes in data that looks random.

use std::ops::Range;

use super::allocation::{Allocation, CHUNK, PARTIAL, POISONED, UNINIT, WRITTEN};

/// Even bytes are from 0x90 to 0xaf, and odd ones from 0xd0 to 0xef.
static PATTERN: [u8; CHUNK] = {
    let mut pattern = [0; CHUNK];
    let mut state: u32 = 1;
    let mut index = 0;
    while index < CHUNK {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        pattern[index] = 0x90 + 0x40 * (index % 2) as u8 + (state >> 27) as u8;
        index += 1;
    }
    pattern
};

/// A larger block maps the pattern copy-on-write, so that its untouched pages take no memory.
const MAX_FILLED: usize = 16 << 20;
/// A byte's lane is its offset modulo this, so the same byte of each number falls in the same lanes.
const LANES: usize = 8;
const WORD: usize = 4;
/// Bytes are scanned in blocks of this many, so that the loops vectorise.
const BLOCK: usize = 32;

fn is_pattern_value(byte: u8) -> bool {
    byte.wrapping_sub(0x90) & !0x5f == 0
}

/// Statistics of what the host has written, which tell how likely it is to match the pattern by chance.
#[derive(Default)]
struct WriteStats {
    /// By lane: the bytes that changed, and those of them that took one of the pattern's values.
    changed: [usize; LANES],
    lookalikes: [usize; LANES],
    /// By lane: the bytes of runs shorter than a word that still hold the pattern.
    short: [usize; LANES],
    zeros: usize,
}

impl WriteStats {
    fn add(&mut self, data: &[u8], shadow: &[u8]) {
        let [mut changed, mut lookalikes, mut zeros] = [[0u8; BLOCK]; 3];
        for ((data, shadow), pattern) in data.chunks(BLOCK).zip(shadow.chunks(BLOCK)).zip(PATTERN.chunks(BLOCK)) {
            for index in 0..data.len().min(shadow.len()).min(pattern.len()).min(BLOCK) {
                let is_changed = (data[index] ^ pattern[index]) & shadow[index] != 0;
                changed[index] = changed[index].wrapping_add(is_changed.into());
                lookalikes[index] = lookalikes[index].wrapping_add((is_changed & is_pattern_value(data[index])).into());
                zeros[index] = zeros[index].wrapping_add((is_changed & (data[index] == 0)).into());
            }
        }
        for index in 0..BLOCK {
            self.changed[index % LANES] += usize::from(changed[index]);
            self.lookalikes[index % LANES] += usize::from(lookalikes[index]);
            self.zeros += usize::from(zeros[index]);
        }
    }

    /// Whether there is enough data to tell that it has none of the pattern's values.
    fn avoids_pattern(&self) -> bool {
        self.lookalikes == [0; LANES] && self.changed.iter().sum::<usize>() >= 15
    }

    /// Whether the data avoids the pattern's values, and is text or other single bytes. Wider numbers would have more
    /// zeros, and the low byte of a single one may be anything.
    fn is_text_like(&self) -> bool {
        self.avoids_pattern() && self.zeros * 4 < self.changed.iter().sum()
    }

    /// Whether the data avoids the pattern's values in the lane of one offset.
    fn avoids_pattern_at(&self, offset: usize) -> bool {
        let lane = offset % LANES;
        self.avoids_pattern() || self.lookalikes[lane] == 0 && self.changed[lane] + self.short[lane] >= 32
    }

    /// Whether even the top bytes of its numbers take the pattern's values, as in random data.
    fn looks_random(&self) -> bool {
        self.lookalikes[WORD - 1] > 0 && self.lookalikes[LANES - 1] > 0
    }

    /// Whether a lane keeps the pattern too often for chance, as a member that is skipped in each struct does.
    fn is_skipped_at(&self, offset: usize) -> bool {
        let lane = offset % LANES;
        self.short[lane] >= 4 + self.lookalikes[lane] / 4 && self.avoids_pattern_at(offset)
    }

    /// The part of a run of the pattern that surely was not written. `borders_write` tells which of its ends touch a
    /// byte that the host has just written, and so could have been written too.
    fn gap_in(&self, run: Range<usize>, borders_write: [bool; 2], size: usize) -> Range<usize> {
        /// One in 2^30 of such bytes starts a whole word of the pattern by chance.
        const MAX_LOOKALIKES: usize = 1 << 14;
        let word = run.start.next_multiple_of(WORD);
        let has_word = word + WORD <= run.end
            && (run.start == 0
                || run.end == size
                || (word..word + WORD).any(|offset| self.lookalikes[offset % LANES] < MAX_LOOKALIKES));
        if run.len() < LANES && !has_word {
            let is_sure = |offset: &usize| {
                self.is_skipped_at(*offset)
                    || self.is_text_like()
                    || (run.len() > 1 || run.end == size) && run.clone().all(|offset| self.avoids_pattern_at(offset))
            };
            let start = run.clone().find(is_sure).unwrap_or(run.end);
            return start..(start..run.end).find(|offset| !is_sure(offset)).unwrap_or(run.end);
        }
        // Gaps mostly start and end with a word. In noise, a byte or two at each end could still be chance.
        let margin = if self.looks_random() { ((run.len() - 1) / 2).min(2) } else { 0 };
        let is_sure_end = |edge: usize, byte: usize, dropped: usize| {
            let avoids_pattern = self.avoids_pattern_at(byte) && (self.is_text_like() || !byte.is_multiple_of(WORD));
            avoids_pattern || dropped >= margin && (edge.is_multiple_of(WORD) || self.looks_random())
        };
        let start = run.clone().find(|&start| !borders_write[0] || is_sure_end(start, start, start - run.start));
        let last = run.clone().rfind(|&last| !borders_write[1] || is_sure_end(last + 1, last, run.end - 1 - last));
        start.unwrap_or(run.end)..last.map_or(run.start, |last| last + 1)
    }
}

impl Allocation {
    /// Prepares bytes that the host may write directly.
    pub fn expose_to_host(&self, range: Range<usize>) {
        if self.is_all_written() {
            return;
        }
        for (chunk, piece) in self.chunks_in(range) {
            let within_chunk = piece.start % CHUNK..piece.end - chunk * CHUNK;
            match self.state(chunk) {
                WRITTEN => {}
                UNINIT => self.data(piece).write(&PATTERN[within_chunk]),
                _ => self.inspect(chunk, |data, shadow| {
                    let mut blended = PATTERN;
                    for ((blended, byte), uninit) in blended.iter_mut().zip(data).zip(shadow) {
                        *blended = byte & !uninit | *blended & uninit;
                    }
                    self.data(piece).write(&blended[within_chunk]);
                }),
            }
        }
    }

    /// The same for all of an allocation that nothing has touched yet.
    pub fn expose_new_to_host(&self) {
        let data = self.offset..self.offset + self.size();
        let tiled = if self.size() > MAX_FILLED { self.pages.tile(data, &PATTERN) } else { 0 };
        self.expose_to_host(tiled..self.size());
    }

    /// Marks as written the exposed bytes that the host has written, in all chunks that overlap a range.
    pub fn absorb_host_writes(&self, range: Range<usize>) {
        if self.is_written(range.clone()) {
            return;
        }
        let first = range.start / CHUNK;
        let range = first * CHUNK..range.end.next_multiple_of(CHUNK).min(self.size());
        let copied = (self.size() > MAX_FILLED && range.len() > CHUNK)
            .then(|| self.pages.private_copies(self.offset + range.start..self.offset + range.end, CHUNK));
        let may_be_changed = |&chunk: &usize| match self.state(chunk) {
            UNINIT => copied.as_ref().is_none_or(|copied| copied[chunk - first]),
            state => state == PARTIAL,
        };
        let is_changed = |&chunk: &usize| {
            self.inspect(chunk, |data, shadow| {
                let changes =
                    data.iter().zip(shadow).zip(&PATTERN).map(|((byte, bits), pattern)| (byte ^ pattern) & bits);
                changes.fold(0, |all, change| all | change) != 0
            })
        };
        let changed: Vec<_> = (first..range.end.div_ceil(CHUNK)).filter(may_be_changed).filter(is_changed).collect();
        // A single byte has no other data to be judged by.
        if self.size() == 1 {
            return self.mark_written(range);
        }

        let mut stats = WriteStats::default();
        let mut runs = Vec::new();
        for &chunk in &changed {
            self.inspect(chunk, |data, shadow| stats.add(data, shadow));
            self.pattern_runs(chunk, &range, &mut runs);
            for offset in runs.iter().filter(|(run, _)| run.len() < WORD).flat_map(|(run, _)| run.clone()) {
                stats.short[offset % LANES] += 1;
            }
        }
        for &chunk in &changed {
            self.pattern_runs(chunk, &range, &mut runs);
            let Range { start: mut done, end } = self.chunk_range(chunk);
            for (run, borders_write) in runs.drain(..).filter(|(run, _)| !self.repeats_neighbour(run, &range)) {
                let gap = stats.gap_in(run, borders_write, self.size());
                if gap.start.max(done) < gap.end.min(end) {
                    self.make_partial(chunk);
                    self.shadow(done..gap.start.max(done)).fill(0);
                    done = gap.end.min(end);
                }
            }
            self.mark_written(done..end);
        }
    }

    /// Passes `look` a copy of a chunk's bytes and of their shadow.
    fn inspect<T>(&self, chunk: usize, look: impl FnOnce(&[u8], &[u8]) -> T) -> T {
        let range = self.chunk_range(chunk);
        let data = &mut [0; CHUNK][..range.len()];
        let shadow = &mut [POISONED; CHUNK][..range.len()];
        self.data(range.clone()).read(data);
        if self.state(chunk) != UNINIT {
            self.shadow(range).read(shadow);
        }
        look(data, shadow)
    }

    /// `None` for an initialised byte, and otherwise whether it holds the pattern.
    fn holds_pattern(&self, offset: usize) -> Option<bool> {
        let [byte] = self.bytes().load(offset);
        let [bits] =
            if self.state(offset / CHUNK) == UNINIT { [POISONED] } else { self.shadow(offset..offset + 1).load(0) };
        (bits != 0).then(|| (byte ^ PATTERN[offset % CHUNK]) & bits == 0)
    }

    /// The runs of uninitialised bytes in a chunk that hold the pattern, each with whether the host has just written
    /// the byte before it and the byte after it. A run is followed up to 8 bytes into adjacent chunks that are
    /// `within`.
    fn pattern_runs(&self, chunk: usize, within: &Range<usize>, runs: &mut Vec<(Range<usize>, [bool; 2])>) {
        runs.clear();
        let base = chunk * CHUNK;
        self.inspect(chunk, |data, shadow| {
            let holds = |((byte, bits), pattern): ((&u8, &u8), &u8)| (*bits != 0) & ((byte ^ pattern) & bits == 0);
            for (index, (data, shadow)) in data.chunks(BLOCK).zip(shadow.chunks(BLOCK)).enumerate() {
                let bytes = data.iter().zip(shadow).zip(&PATTERN[index * BLOCK..]).map(holds);
                if !bytes.clone().fold(false, |any, holds| any | holds) {
                    continue;
                }
                for (offset, _) in (base + index * BLOCK..).zip(bytes).filter(|(_, holds)| *holds) {
                    match runs.last_mut() {
                        Some((run, _)) if run.end == offset => run.end += 1,
                        _ => runs.push((offset..offset + 1, [false; 2])),
                    }
                }
            }
        });
        let state = |offset: usize| within.contains(&offset).then(|| self.holds_pattern(offset)).flatten();
        for (run, borders_write) in runs {
            run.start -= (1..=LANES).take_while(|&back| state(run.start.wrapping_sub(back)) == Some(true)).count();
            run.end += (0..LANES).take_while(|&ahead| state(run.end + ahead) == Some(true)).count();
            *borders_write = [run.start.wrapping_sub(1), run.end].map(|offset| state(offset) == Some(false));
        }
    }

    /// Whether a short run is part of a fill with one value, which happens to be the pattern's there.
    fn repeats_neighbour(&self, run: &Range<usize>, within: &Range<usize>) -> bool {
        let equals_run = |start: usize| {
            let is_within = within.contains(&start) && start + run.len() <= within.end;
            is_within && self.data(start..start + run.len()).iter().eq(self.data(run.clone()).iter())
        };
        (WORD..LANES).contains(&run.len())
            && [run.start.wrapping_sub(LANES), run.start + LANES].into_iter().any(equals_run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The runs that stay uninitialised when the host writes `value(offset)` wherever that returns one.
    fn gaps(size: usize, mut value: impl FnMut(usize) -> Option<u8>) -> Vec<(usize, usize)> {
        let allocation = Allocation::new(size).unwrap();
        allocation.expose_new_to_host();
        for offset in 0..size {
            value(offset).into_iter().for_each(|byte| allocation.data(offset..offset + 1).write(&[byte]));
        }
        allocation.absorb_host_writes(0..size);
        let written = allocation.written_runs(0..size);
        let starts = [0].into_iter().chain(written.iter().map(|run| run.end));
        starts.zip(written.iter().map(|run| run.start).chain([size])).filter(|(start, end)| start < end).collect()
    }

    fn counting(offset: usize) -> u8 {
        (offset as u32 / 4).to_le_bytes()[offset % 4]
    }

    fn floats(offset: usize) -> u8 {
        ((offset / 4) as f32 * 0.37 - 50.0).to_le_bytes()[offset % 4]
    }

    fn text(offset: usize) -> u8 {
        b'a' + (offset % 26) as u8
    }

    #[test]
    fn gaps_of_every_size_are_found_exactly() {
        let size = 3 * CHUNK + 40;
        for (data, width) in [(counting as fn(usize) -> u8, 4), (floats, 4), (text, 1)] {
            for length in [1, 2, 3, 7, 1500].map(|elements| elements * width) {
                for start in [0, 101 * width, CHUNK - width, CHUNK, size - length] {
                    let gap = start..start + length;
                    let found = gaps(size, |offset| (!gap.contains(&offset)).then(|| data(offset)));
                    assert_eq!(found, [(gap.start, gap.end)]);
                }
            }
        }
    }

    #[test]
    fn a_channel_that_is_skipped_in_noise_is_found() {
        let mut random = fastrand::Rng::with_seed(1);
        let found = gaps(2 * CHUNK, |offset| (offset % 4 != 3).then(|| random.u8(..)));
        assert!(found.iter().all(|&(start, end)| start % 4 == 3 && end == start + 1));
        assert!(found.len() > 2 * CHUNK / 4 - 8, "{}", found.len());
    }

    #[test]
    fn bytes_that_equal_the_pattern_by_chance_count_as_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in (1..64).chain([1 << 20]) {
            assert_eq!(gaps(size, |_| Some(random.u8(..))), [], "{size}");
        }
        for value in 0..=u8::MAX {
            for size in [1, 2, 13, 600] {
                assert_eq!(gaps(size, |_| Some(value)), [], "{size} of {value}");
            }
            assert_eq!(gaps(256, |offset| Some(if offset == 40 { value } else { 0 })), [], "{value}");
            assert!(gaps(64, |offset| (offset < 13).then_some(value))[0].0 >= 13, "{value}");
        }
        assert_eq!(gaps(600, |offset| Some(PATTERN[offset % 4])), []);
        for written in 32..600 {
            assert!(gaps(1024, |offset| (offset < written).then(|| random.u8(..)))[0].0 >= written, "{written}");
        }
    }

    #[test]
    fn a_large_block_gets_its_pattern_as_it_is_touched() {
        for size in [MAX_FILLED, 3 * MAX_FILLED + 24] {
            let allocation = Allocation::new(size).unwrap();
            allocation.expose_new_to_host();
            let copies = allocation.pages.private_copies(allocation.offset..allocation.offset + size, CHUNK);
            assert_eq!(
                copies.iter().filter(|&&is_copy| is_copy).count(),
                if size > MAX_FILLED { 1 } else { size / CHUNK }
            );
            allocation.data(CHUNK..CHUNK + 400).fill(0);
            allocation.data(size - 8..size).fill(1);
            allocation.absorb_host_writes(0..size);
            assert_eq!(allocation.written_runs(0..size), [CHUNK..CHUNK + 400, size - 8..size]);
        }
    }
}
