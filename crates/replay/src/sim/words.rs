//! The words of a `.sim` file, each with its line.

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
        let (mut rest, mut line) = (self.rest, self.line);
        while let Some(first) = rest.chars().next().filter(|c| c.is_whitespace() || *c == '#') {
            line += u32::from(first == '\n');
            rest = &rest[if first == '#' { rest.find('\n').unwrap_or(rest.len()) } else { first.len_utf8() }..];
        }
        let end = rest.find(|c: char| c.is_whitespace() || "<>#".contains(c)).unwrap_or(rest.len());
        let (word, rest) = rest.split_at_checked(end.max(1))?;
        (self.rest, self.line) = (rest, line);
        Some(word)
    }
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn blame(&self, reason: impl Into<String>) -> Mistake {
        Mistake { line: self.line, reason: reason.into() }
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
