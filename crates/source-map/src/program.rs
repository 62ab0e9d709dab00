//! The text that was compiled, split into its top-level definitions.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Position;
use crate::lexer::{self, Lines, Symbol, Token, is_word};

pub struct Program {
    text: String,
    pub(crate) symbols: Vec<Symbol>,
    offsets: Vec<usize>,
    positions: Vec<Position>,
    /// The first token of each definition.
    starts: Vec<usize>,
}

/// A function, a type, a variable or a directive, as the indices of its tokens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition(pub(crate) Range<usize>);

/// The tokens that a place stands for: one, or all of a line if the place has no column.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub(crate) first: usize,
    pub(crate) last: usize,
}

impl Program {
    pub fn new(text: String) -> Self {
        let tokens = lexer::tokens(text.as_bytes());
        let lines = Lines::of(&text);
        Self {
            symbols: tokens.iter().map(|token| lexer::symbol(token.text)).collect(),
            offsets: tokens.iter().map(|token| token.offset).collect(),
            positions: tokens.iter().map(|token| lines.position(token.offset)).collect(),
            starts: definition_starts(&tokens),
            text,
        }
    }

    /// A column of 0 is unknown. Then the name of the place's `function` helps, where a whole program is one line.
    pub fn anchor(&self, Position { line, column }: Position, function: Option<&str>) -> Option<Anchor> {
        let first = self.positions.partition_point(|at| at.line < line);
        let end = self.positions.partition_point(|at| at.line <= line);
        let last = end.checked_sub(1).filter(|&last| last >= first)?;
        let only = |token| Anchor { first: token, last: token };
        if column > 0 {
            // A quote is no token, so a literal's column leads to the first token inside it.
            return Some(only(self.positions.partition_point(|&at| at < Position { line, column }).min(last)));
        }
        let name = function.map(|name| lexer::symbol(name.as_bytes()));
        let is_declarator = |&token: &usize| Some(self.symbols[token]) == name && self.word(token + 1) == "(";
        Some((first..last).find(is_declarator).map_or(Anchor { first, last }, only))
    }

    pub fn definition(&self, anchor: Anchor) -> Definition {
        let next = self.starts.partition_point(|&start| start <= anchor.first);
        Definition(self.starts[next - 1]..self.starts.get(next).copied().unwrap_or(self.symbols.len()))
    }

    /// Some of a definition's longest words. A file that lacks most of them need not be parsed.
    pub fn distinctive_words(&self, definition: &Definition) -> Vec<&str> {
        const COUNT: usize = 8;
        let mut words: Vec<_> = definition.0.clone().map(|token| self.word(token)).collect();
        words.sort_unstable_by_key(|word| (Reverse(word.len()), *word));
        words.dedup();
        words.truncate(COUNT);
        words
    }

    /// The name of the first kernel, unless a macro hides it.
    pub fn first_kernel(&self) -> Option<&str> {
        let count = self.symbols.len();
        let qualifier = (0..count).find(|&token| matches!(self.word(token), "kernel" | "__kernel"))?;
        (qualifier..count - 1).find(|&token| self.word(token) == "void").map(|void| self.word(void + 1))
    }

    /// The token that names a definition and the one that opens its body, if that is a function.
    pub(crate) fn declarator(&self, definition: &Range<usize>) -> Option<(usize, usize)> {
        let body = definition.clone().find(|&token| self.word(token) == "{")?;
        let mut depth = 0;
        let parameters = (definition.start + 1..body).rfind(|&token| {
            depth += i32::from(self.word(token) == ")") - i32::from(self.word(token) == "(");
            depth == 0
        });
        parameters.filter(|&token| self.word(token) == "(").map(|token| (token - 1, body))
    }

    /// The tokens of the statement that holds a token, or of its line if that is less.
    pub(crate) fn statement(&self, token: usize) -> Range<usize> {
        let is_last = |&other: &usize| {
            matches!(self.word(other), ";" | "{" | "}")
                || self.positions.get(other + 1).is_none_or(|next| next.line != self.positions[other].line)
        };
        let start = (0..token).rfind(is_last).map_or(0, |last| last + 1);
        start..(token..self.symbols.len()).find(is_last).unwrap_or(token) + 1
    }

    fn word(&self, token: usize) -> &str {
        let rest = &self.text[self.offsets[token]..];
        &rest[..rest.bytes().take_while(|&byte| is_word(byte)).count().max(1)]
    }
}

/// A file ends between definitions, so none holds parts of two. Splitting one in two does little harm.
fn definition_starts(tokens: &[Token]) -> Vec<usize> {
    let mut starts = vec![0];
    let mut depth = 0_usize;
    // The depth at each open `#if`. Its branches often open one brace each.
    let mut conditions = Vec::new();
    let mut is_in_directive = false;
    for (index, pair) in tokens.windows(2).enumerate() {
        let [token, next] = [pair[0], pair[1]];
        if token.starts_line {
            is_in_directive = token.text == b"#";
        }
        let is_code = !is_in_directive && !token.is_quoted;
        match (token.text, next.text) {
            (b"#", b"if" | b"ifdef" | b"ifndef") if token.starts_line => conditions.push(depth),
            (b"#", b"else" | b"elif") if token.starts_line => depth = conditions.last().copied().unwrap_or(depth),
            (b"#", b"endif") if token.starts_line => drop(conditions.pop()),
            (b"{" | b"(", _) if is_code => depth += 1,
            (b"}" | b")", _) if is_code => depth = depth.saturating_sub(1),
            _ => {}
        }
        let ends = match (token.text, next.text) {
            _ if is_in_directive => next.starts_line,
            (_, b"#") => next.starts_line,
            (_, b";") => false,
            (b";" | b"}", _) => is_code,
            // A macro that defines functions needs no semicolon.
            (b")", following) => is_code && next.starts_line && following != b"{",
            _ => false,
        };
        if ends && depth == 0 {
            starts.push(index + 1);
        }
    }
    starts
}

#[test]
fn definitions_end_at_the_top_level() {
    let parts = [
        "#define OPEN {\\\n (",
        "struct a { int b; };",
        "MAKE(float)",
        "void f(int a,\n#if A\nint b) {\n#else\nint c) {\n#endif\nputs(\"}\"); /* } */ }",
        "kernel void g()\n{}",
    ];
    let program = Program::new(parts.join("\n"));
    let lines: Vec<_> = program.starts.iter().map(|&start| program.positions[start].line).collect();
    assert_eq!(lines, [1, 3, 4, 5, 12]);
    assert_eq!(program.first_kernel(), Some("g"));
}
