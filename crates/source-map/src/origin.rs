//! Chooses the file that a definition came from.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::rc::Rc;

use crate::Position;
use crate::align::{Aligner, Alignment};
use crate::file::{File, Language};
use crate::program::{Anchor, Definition, Program};

/// What speaks for a file besides its text, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// A search of directories found it.
    Nearby,
    /// The process opened it, the program names it, or it is the source of a call that led to the build.
    Involved,
    /// The process opened it since its previous build.
    JustRead,
}

#[derive(Clone)]
pub struct Candidate {
    pub path: PathBuf,
    pub file: Rc<File>,
    pub evidence: Evidence,
    /// How far the search went for it. Of two files that are equal in all else, the nearer is chosen.
    pub distance: usize,
}

/// How well an alignment fits. The fields are compared in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_whole_and_involved: bool,
    /// Nearly all of the file is in the program, or nearly all of the program in the file.
    is_whole: bool,
    /// Such a file beats the host source that a build generated from it.
    is_whole_kernel_file: bool,
    extent: usize,
    evidence: Evidence,
    nearness: Reverse<usize>,
}

struct Fit {
    candidate: Candidate,
    /// The index of the file's sequence.
    sequence: usize,
    alignment: Alignment,
    rank: Rank,
}

/// The places where a definition fits best. There may be none.
pub struct Origin {
    fits: Vec<Fit>,
    is_conclusive: bool,
}

fn aligner<'a>(program: &'a Program, candidate: &'a Candidate, sequence: usize) -> Aligner<'a> {
    Aligner {
        program,
        file: &candidate.file.sequences[sequence],
        replaces_capitals: candidate.evidence > Evidence::Nearby,
    }
}

impl Origin {
    /// No file may be listed twice.
    pub fn among(candidates: &[Candidate], program: &Program, definition: &Definition) -> Self {
        let mut fits: Vec<_> = candidates.iter().flat_map(|candidate| fits(candidate, program, definition)).collect();
        let merits: Vec<_> = fits.iter().map(Fit::merits).collect();
        // A template matches less of a definition than a copy does, and needs something else to speak for it.
        fits.retain(|fit| {
            let (matched, extent, is_involved) = fit.merits();
            !merits.iter().any(|other| other.0 > matched && other.1 >= extent && other.2 >= is_involved)
        });
        let best = fits.iter().map(|fit| fit.rank).max();
        fits.retain(|fit| Some(fit.rank) == best);
        let is_conclusive = fits
            .first()
            .is_some_and(|fit| fit.alignment.matched == definition.0.len() && fit.rank.is_whole_and_involved);
        Self { fits, is_conclusive }
    }

    /// Whether no file that is only [`Evidence::Nearby`] could fit better.
    pub fn is_conclusive(&self) -> bool {
        self.is_conclusive
    }

    /// Where a place in the definition is, if the best fits leave no doubt.
    pub fn locate(&self, program: &Program, anchor: Anchor) -> Option<(&Candidate, Position)> {
        let mut places = self.fits.iter().map(|fit| Some((&fit.candidate, fit.position(program, anchor)?)));
        let (candidate, position) = places.next()??;
        let agree = places.all(|other| other.is_some_and(|(other, at)| other.path == candidate.path && at == position));
        agree.then_some((candidate, position))
    }
}

impl Fit {
    fn merits(&self) -> (usize, usize, bool) {
        (self.alignment.matched, self.alignment.extent, self.candidate.evidence > Evidence::Nearby)
    }

    fn position(&self, program: &Program, anchor: Anchor) -> Option<Position> {
        let aligner = aligner(program, &self.candidate, self.sequence);
        let position = |token| {
            let counterpart = aligner.counterpart(&self.alignment, token)?;
            Some(self.candidate.file.position(aligner.file.tokens[counterpart].offset))
        };
        let mut positions = (anchor.first..=anchor.last).filter_map(position);
        positions.next().filter(|first| positions.all(|other| other.line == first.line))
    }
}

fn fits(candidate: &Candidate, program: &Program, Definition(tokens): &Definition) -> Vec<Fit> {
    let is_involved = candidate.evidence > Evidence::Nearby;
    let is_kernel_file = candidate.file.language == Language::OpenCl;
    let least_matched = if is_involved { tokens.len().div_ceil(2) } else { (tokens.len() * 3).div_ceil(4) };
    // Short definitions recur in unrelated files. Hosts that take only a part of a kernel file read it to do so.
    let least_extent = match (is_involved, is_kernel_file) {
        (true, _) => 12,
        (false, false) => 24,
        (false, true) => 100,
    };
    let mut fits = Vec::new();
    for (index, sequence) in candidate.file.sequences.iter().enumerate() {
        for alignment in aligner(program, candidate, index).alignments(tokens, least_matched) {
            let is_most_of = |count: usize| alignment.extent * 10 >= count * 9;
            let is_whole = is_most_of(sequence.symbols.len()) || is_most_of(program.symbols.len());
            // A host's own version of a function is no kernel code.
            let is_compiled_for_host = sequence.is_host_code
                && !sequence.tokens[alignment.span.start].is_in_parentheses
                && candidate.evidence != Evidence::JustRead;
            if !is_whole && (is_compiled_for_host || alignment.extent < least_extent) {
                continue;
            }
            let rank = Rank {
                is_whole_and_involved: is_whole && is_involved,
                is_whole,
                is_whole_kernel_file: is_whole && is_kernel_file,
                extent: alignment.extent,
                evidence: candidate.evidence,
                nearness: Reverse(candidate.distance),
            };
            fits.push(Fit { candidate: candidate.clone(), sequence: index, alignment, rank });
        }
    }
    fits
}
