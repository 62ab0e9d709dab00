//! Aligns a program's tokens with a file's.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::file::{FileToken, SEED_LENGTH, Sequence};
use crate::lexer::{Symbol, symbol};
use crate::program::Program;

/// The most tokens that an alignment skips at once, on either side.
const MAX_GAP: usize = 400;
/// How many of a definition's rarest seeds are tried, and in how many places each.
const SEEDS: usize = 16;
const MAX_OCCURRENCES: usize = 256;

/// Tokens that are equal on both sides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Run {
    program: usize,
    file: usize,
    length: usize,
}

impl Run {
    fn program_end(self) -> usize {
        self.program + self.length
    }

    fn file_end(self) -> usize {
        self.file + self.length
    }

    fn overlap(self, tokens: &Range<usize>) -> usize {
        self.program_end().min(tokens.end).saturating_sub(self.program.max(tokens.start))
    }
}

/// Where a definition lies in a file.
pub struct Alignment {
    /// How many of the definition's tokens are matched.
    pub matched: usize,
    /// How many of the whole program's are, if the alignment is carried on in both directions.
    pub extent: usize,
    /// The file's tokens that it spans.
    pub span: Range<usize>,
    /// The one run that holds all of the definition, if there is one.
    exact: Option<Run>,
}

#[derive(Clone, Copy)]
pub struct Aligner<'a> {
    pub program: &'a Program,
    pub file: &'a Sequence,
    /// Whether a name in capitals counts as a placeholder.
    pub replaces_capitals: bool,
}

impl<'a> Aligner<'a> {
    /// The alignments that match at least `least` tokens of a definition, and differ from it only at placeholders.
    pub fn alignments(self, definition: &Range<usize>, least: usize) -> Vec<Alignment> {
        // A definition that is shorter than a seed borrows from its neighbours.
        let inner_end = (definition.end + 1).saturating_sub(SEED_LENGTH);
        let starts = if definition.len() < SEED_LENGTH {
            inner_end.saturating_sub(1)..definition.start + 1
        } else {
            definition.start..inner_end
        };
        let mut seeds: Vec<_> = starts.map(|start| (start, self.file.occurrences(&self.symbols()[start..]))).collect();
        seeds.retain(|(_, found)| !found.is_empty());
        seeds.sort_by_key(|(_, found)| found.len());
        // The places that are not tried might fit as well.
        if seeds.first().is_some_and(|(_, found)| found.len() > MAX_OCCURRENCES) {
            return Vec::new();
        }
        let mut tried = FxHashSet::default();
        let mut alignments = Vec::new();
        for &(start, found) in seeds.iter().take(SEEDS) {
            for &in_file in found.iter().take(MAX_OCCURRENCES) {
                let seed = self.run_through(start, in_file);
                if tried.insert(seed) {
                    alignments.extend(self.align(seed, definition, least));
                }
            }
        }
        alignments
    }

    fn symbols(self) -> &'a [Symbol] {
        &self.program.symbols
    }

    fn align(self, seed: Run, definition: &Range<usize>, least: usize) -> Option<Alignment> {
        let runs = self.extend(seed, definition);
        let [first, last] = [runs[0], runs[runs.len() - 1]];
        let matched = runs.iter().map(|run| run.overlap(definition)).sum();
        let tokens = &self.file.tokens;
        let starts_well = first.program <= definition.start
            || tokens[first.file].follows_break
            || tokens[..first.file].last().is_none_or(|before| self.is_replaceable(before));
        let ends_well = last.program_end() >= definition.end
            || tokens.get(last.file_end()).is_none_or(|after| after.follows_break || self.is_replaceable(after));
        (matched >= least && starts_well && ends_well && self.has_name(&runs, definition)).then(|| Alignment {
            matched,
            extent: self.extend(seed, &(0..self.symbols().len())).iter().map(|run| run.length).sum(),
            span: first.file + definition.start.saturating_sub(first.program).min(first.length - 1)
                ..last.file_end() - last.program_end().saturating_sub(definition.end).min(last.length - 1),
            exact: Some(seed).filter(|seed| seed.overlap(definition) == definition.len()),
        })
    }

    /// Whether the file has a function's name, or a placeholder for it. Templates of two functions may differ in little else.
    fn has_name(self, runs: &[Run], definition: &Range<usize>) -> bool {
        const REACH: usize = 32;
        let Some((name, body)) = self.program.declarator(definition) else { return true };
        let Some(after) = runs.iter().find(|run| run.program_end() > name) else { return false };
        let is_name = |index: usize| {
            let [token, next] = [index, index + 1].map(|index| &self.file.tokens[index]);
            let is_open = token.follows_break || next.follows_break || self.is_replaceable(token);
            self.file.symbols[index] == self.symbols()[name] || is_open && self.file.symbols[index + 1] == symbol(b"(")
        };
        let is_in_head = |&index: &usize| {
            self.file.tokens[index].is_placeholder || ![symbol(b";"), symbol(b"}")].contains(&self.file.symbols[index])
        };
        // A file may also hold just a function's body.
        after.program <= name
            || after.file == 0
            || after.program <= body && (0..after.file).rev().take(REACH).take_while(is_in_head).any(is_name)
    }

    /// The runs around a seed, in order, until they cover these tokens or a gap has no placeholder.
    fn extend(self, seed: Run, tokens: &Range<usize>) -> Vec<Run> {
        let is_explained = |before: Run, after: Run| self.has_placeholder(before.file_end() - 1..after.file + 1);
        let earlier = |&run: &Run| {
            (run.program > tokens.start).then(|| self.previous(run))?.filter(|&other| is_explained(other, run))
        };
        let later = |&run: &Run| {
            (run.program_end() < tokens.end).then(|| self.next(run))?.filter(|&other| is_explained(run, other))
        };
        let mut runs: Vec<_> = std::iter::successors(Some(seed), earlier).collect();
        runs.reverse();
        runs.extend(std::iter::successors(Some(seed), later).skip(1));
        runs
    }

    fn has_placeholder(self, tokens: Range<usize>) -> bool {
        let mut tokens = self.file.tokens[tokens.start..].iter().take(tokens.len());
        tokens.any(|token| token.follows_break || self.is_replaceable(token))
    }

    fn is_replaceable(self, token: &FileToken) -> bool {
        token.is_placeholder || self.replaces_capitals && token.is_capitals
    }

    fn equal_from(self, program: usize, file: usize) -> usize {
        self.symbols()[program..].iter().zip(&self.file.symbols[file..]).take_while(|(a, b)| a == b).count()
    }

    fn equal_before(self, program: usize, file: usize) -> usize {
        let pairs = self.symbols()[..program].iter().rev().zip(self.file.symbols[..file].iter().rev());
        pairs.take_while(|(a, b)| a == b).count()
    }

    fn run_through(self, program: usize, file: usize) -> Run {
        let before = self.equal_before(program, file);
        Run { program: program - before, file: file - before, length: before + self.equal_from(program, file) }
    }

    /// The run behind this one that skips the fewest tokens.
    fn next(self, run: Run) -> Option<Run> {
        let [program_skip, file_skip] = shortest_gap(|skip| {
            let found = self.file.occurrences(self.symbols().get(run.program_end() + skip..)?);
            Some(found.get(found.partition_point(|&start| start < run.file_end()))? - run.file_end())
        })?;
        let [program, file] = [run.program_end() + program_skip, run.file_end() + file_skip];
        Some(Run { program, file, length: self.equal_from(program, file) })
    }

    fn previous(self, run: Run) -> Option<Run> {
        let [program_skip, file_skip] = shortest_gap(|skip| {
            let found = self.file.occurrences(&self.symbols()[run.program.checked_sub(skip + SEED_LENGTH)?..]);
            let before = found.partition_point(|&start| start + SEED_LENGTH <= run.file);
            found[..before].last().map(|start| run.file - SEED_LENGTH - start)
        })?;
        let [program_end, file_end] = [run.program - program_skip, run.file - file_skip];
        let length = self.equal_before(program_end, file_end);
        Some(Run { program: program_end - length, file: file_end - length, length })
    }

    /// The file's token for a token of the aligned definition.
    ///
    /// The runs of an inexact alignment are not trusted for this, since one may have strayed into the other branch of
    /// a template. The token's own surroundings must single out one place.
    pub fn counterpart(self, alignment: &Alignment, token: usize) -> Option<usize> {
        if let Some(run) = alignment.exact {
            return (run.program..run.program_end()).contains(&token).then(|| run.file + token - run.program);
        }
        let statement = self.program.statement(token);
        let end = (alignment.span.end + MAX_GAP).min(self.file.symbols.len());
        let places = (alignment.span.start.saturating_sub(MAX_GAP)..end)
            .filter(|&place| self.file.symbols[place] == self.symbols()[token]);
        let mut runs: Vec<_> = places.map(|place| self.run_through(token, place)).collect();
        // The true run ends only at a placeholder, or where the definition's neighbour is another.
        let is_cut = |run: &Run| {
            let near = |edge: usize| self.has_placeholder(edge.saturating_sub(2)..edge + 2);
            (run.program <= statement.start || near(run.file))
                && (run.program_end() >= statement.end || near(run.file_end()))
        };
        runs.retain(is_cut);
        let longest = *runs.iter().max_by_key(|run| run.length)?;
        let is_within = |other: &Run| {
            other.length < longest.length
                && other.program >= longest.program
                && other.program_end() <= longest.program_end()
        };
        let place = longest.file + token - longest.program;
        let is_alone = runs.iter().all(|other| *other == longest || is_within(other));
        (is_alone && longest.length >= SEED_LENGTH && alignment.span.contains(&place)).then_some(place)
    }
}

/// How many tokens to skip in the program and in the file. `file_skip` gives the second for the first.
fn shortest_gap(file_skip: impl Fn(usize) -> Option<usize>) -> Option<[usize; 2]> {
    let mut best = None;
    let mut limit = MAX_GAP;
    let mut skip = 0;
    while skip < limit {
        if let Some(in_file) = file_skip(skip).filter(|in_file| skip + in_file < limit) {
            best = Some([skip, in_file]);
            limit = skip + in_file;
        }
        skip += 1;
    }
    best
}
