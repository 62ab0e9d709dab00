//! Maps places in a program's text to the files that the text was made from. This crate does no I/O.
//!
//! Hosts join files, add generated lines, strip comments and indentation, and keep kernels in string literals. All that
//! leaves the tokens of a function as they were, so a [`Program`] is mapped one top-level definition at a time:
//!
//! 1. A [`File`] gives two sequences of tokens: those of its code, and those inside its string literals.
//! 2. The definition is aligned with each by seed and extend, as in the search of a sequence database. The two may
//!    differ only where the file has a placeholder.
//! 3. The alignment is extended over the definition's neighbours, which tells apart the files that share a function.
//! 4. An [`Origin`] keeps the best alignments, and gives a position only if they agree on it.
//!
//! A mapped token is always the same token in the file. What can go unnoticed is a copy: if the true file is not among
//! the candidates, one that holds the same definition in the same surroundings is taken for it.

#![forbid(unsafe_code)]

mod align;
mod file;
mod lexer;
mod literals;
mod origin;
mod program;

pub use file::{File, Language};
pub use origin::{Candidate, Evidence, Origin};
pub use program::{Anchor, Definition, Program};

/// Both count from 1, and the column counts bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}
