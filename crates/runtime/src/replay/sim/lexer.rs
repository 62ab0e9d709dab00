//! Splits a `.sim` file into words, and tracks the line for error messages.

use clsan_os::files::input::is_blank;

/// Longer than any path or number. Error messages quote the word, so it needs a bound.
const MAX_WORD_BYTES: usize = 4096;

/// An error at a line of the file.
#[derive(Debug)]
pub struct LineError {
    pub line: u32,
    pub reason: String,
}

pub struct Lexer<'a> {
    rest: &'a str,
    /// The line of the latest word.
    pub line: u32,
}

impl<'a> Iterator for Lexer<'a> {
    type Item = &'a str;

    /// `<` and `>` are words of their own.
    fn next(&mut self) -> Option<&'a str> {
        let mut rest = self.rest;
        let mut line = self.line;
        while let Some(first) = rest.chars().next().filter(|c| is_blank(*c) || *c == '#') {
            line += u32::from(first == '\n');
            rest = &rest[if first == '#' { rest.find('\n').unwrap_or(rest.len()) } else { first.len_utf8() }..];
        }
        let longest = &rest[..rest.floor_char_boundary(MAX_WORD_BYTES)];
        let end = longest.find(|c: char| is_blank(c) || "<>#".contains(c)).unwrap_or(longest.len());
        let (word, rest) = rest.split_at_checked(end.max(1))?;
        self.rest = rest;
        self.line = line;
        Some(word)
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn error(&self, reason: impl ToString) -> LineError {
        LineError { line: self.line, reason: reason.to_string() }
    }

    pub fn expect(&mut self, what: &str) -> Result<&'a str, LineError> {
        self.next().ok_or_else(|| self.error(format!("the file ends before {what}")))
    }

    pub fn sizes(&mut self, which: &str) -> Result<[u64; 3], LineError> {
        let mut size = || {
            let word = self.expect(&format!("the three {which} sizes"))?;
            let size = word.parse().ok().filter(|size| *size > 0);
            size.ok_or_else(|| self.error(format!("`{word}` is not a {which} size; there are three, each at least 1")))
        };
        Ok([size()?, size()?, size()?])
    }
}
