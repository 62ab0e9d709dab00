//! A file that a program's text may have come from.

use rustc_hash::FxHashMap;

use crate::Position;
use crate::lexer::{self, Lines, Symbol, is_word};
use crate::literals::Literals;

/// How many tokens in a row must agree before they count as a match.
pub const SEED_LENGTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpenCl,
    /// C, C++, Rust, Java and others whose comments are those of C.
    Host,
    /// Python, and others whose comments start with `#`.
    Script,
}

pub struct File {
    text: String,
    lines: Lines,
    pub(crate) language: Language,
    /// The file as code, and the contents of its string literals.
    pub(crate) sequences: [Sequence; 2],
}

impl File {
    pub fn new(text: String, language: Language) -> Self {
        let literals = Literals::of(text.as_bytes(), language == Language::Script);
        let code = if language == Language::Script { &[] } else { text.as_bytes() };
        let mut sequences = [
            Sequence::new(code, &[], |offset| offset),
            Sequence::new(&literals.text, &literals.breaks, |offset| literals.offsets[offset]),
        ];
        sequences[0].is_host_code = language == Language::Host;
        Self { lines: Lines::of(&text), text, language, sequences }
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.text[self.lines.start(number)?..].lines().next()
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        self.lines.position(offset)
    }
}

/// Tokens that may be kernel code.
pub struct Sequence {
    pub symbols: Vec<Symbol>,
    pub tokens: Vec<FileToken>,
    /// Such code becomes a kernel only as the argument of a macro, or when the whole file does.
    pub is_host_code: bool,
    /// Where each run of [`SEED_LENGTH`] symbols starts, in order.
    seeds: FxHashMap<[Symbol; SEED_LENGTH], Vec<usize>>,
}

pub struct FileToken {
    pub offset: usize,
    /// Whether it is part of what a host may replace: `${type}`, `%s`, `{n}`, `@N@` or `#include`.
    pub is_placeholder: bool,
    /// Whether code stands between the previous literal and this token.
    pub follows_break: bool,
    /// Hosts also replace such names, and the preprocessor does in a macro's argument.
    pub is_capitals: bool,
    pub is_in_parentheses: bool,
}

impl Sequence {
    fn new(text: &[u8], breaks: &[usize], offset_in_file: impl Fn(usize) -> usize) -> Self {
        let mut symbols = Vec::new();
        let mut tokens = Vec::new();
        let mut breaks = breaks.iter().peekable();
        let mut depth = 0_usize;
        let mut placeholder_end = None;
        for token in lexer::tokens(text) {
            let follows_break = std::iter::from_fn(|| breaks.next_if(|&&offset| offset <= token.offset)).count() > 0;
            let is_marked = match text[token.offset..] {
                [b'$' | b'@' | b'#', ..]
                | [b'%', b'(' | b'%', ..]
                | [b'{', b'{' | b'}' | b'%', ..]
                | [b'}', b'}', ..] => true,
                [b'%' | b'{', next, ..] => is_word(next),
                _ => false,
            };
            let continues = is_word(token.text[0]) || b"{})".contains(&token.text[0]);
            let is_placeholder =
                is_marked || placeholder_end == Some(token.offset) && (continues || text[token.offset - 1] == b'%');
            placeholder_end = is_placeholder.then_some(token.offset + token.text.len());
            match token.text {
                b"(" if !token.is_quoted => depth += 1,
                b")" if !token.is_quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            symbols.push(lexer::symbol(token.text));
            tokens.push(FileToken {
                offset: offset_in_file(token.offset),
                is_placeholder,
                follows_break,
                is_capitals: token.text.iter().any(u8::is_ascii_uppercase)
                    && !token.text.iter().any(u8::is_ascii_lowercase),
                is_in_parentheses: depth > 0,
            });
        }
        let mut seeds = FxHashMap::<_, Vec<_>>::default();
        for start in 0..symbols.len() {
            if let Some(seed) = symbols[start..].first_chunk() {
                seeds.entry(*seed).or_default().push(start);
            }
        }
        Self { symbols, tokens, is_host_code: false, seeds }
    }

    /// The indices at which the first [`SEED_LENGTH`] of these symbols occur.
    pub fn occurrences(&self, symbols: &[Symbol]) -> &[usize] {
        symbols.first_chunk::<SEED_LENGTH>().and_then(|seed| self.seeds.get(seed)).map_or(&[], Vec::as_slice)
    }
}
