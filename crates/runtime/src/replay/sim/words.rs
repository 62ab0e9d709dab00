//! The words of a `.sim` file, each with its line.

use clsan_os::files::input::is_blank;

/// No path or number is longer, and a wrong word is quoted to the user.
const MAX_WORD: usize = 4096;

#[derive(Debug)]
pub struct Mistake {
    pub line: u32,
    pub reason: String,
}

pub struct Words<'a> {
    rest: &'a str,
    /// The line of the latest word.
    pub line: u32,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    /// `<` and `>` are words of their own.
    fn next(&mut self) -> Option<&'a str> {
        let mut rest = self.rest;
        let mut line = self.line;
        while let Some(first) = rest.chars().next().filter(|c| is_blank(*c) || *c == '#') {
            line += u32::from(first == '\n');
            rest = &rest[if first == '#' { rest.find('\n').unwrap_or(rest.len()) } else { first.len_utf8() }..];
        }
        let longest = &rest[..rest.floor_char_boundary(MAX_WORD)];
        let end = longest.find(|c: char| is_blank(c) || "<>#".contains(c)).unwrap_or(longest.len());
        let (word, rest) = rest.split_at_checked(end.max(1))?;
        (self.rest, self.line) = (rest, line);
        Some(word)
    }
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn blame(&self, reason: impl ToString) -> Mistake {
        Mistake { line: self.line, reason: reason.to_string() }
    }

    pub fn expect(&mut self, what: &str) -> Result<&'a str, Mistake> {
        self.next().ok_or_else(|| self.blame(format!("the file ends before {what}")))
    }

    pub fn sizes(&mut self, which: &str) -> Result<[u64; 3], Mistake> {
        let mut size = || {
            let word = self.expect(&format!("the three {which} sizes"))?;
            word.parse()
                .ok()
                .filter(|size| *size > 0)
                .ok_or_else(|| self.blame(format!("`{word}` is not a {which} size; there are three, each at least 1")))
        };
        Ok([size()?, size()?, size()?])
    }
}
