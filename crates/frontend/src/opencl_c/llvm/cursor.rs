//! The tokens of one line.

use crate::LowerError;
use crate::error::Result;
use crate::lowering::MAX_DEPTH;

#[derive(Clone)]
pub struct Cursor<'a> {
    rest: &'a str,
    depth: usize,
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$' | '-' | '+')
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start(), depth: 0 }
    }

    /// A cursor over other text, at the same nesting depth.
    pub fn with_text(&self, text: &'a str) -> Self {
        Self { depth: self.depth, ..Self::new(text) }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn at(&self, start: &str) -> bool {
        self.rest.starts_with(start)
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_ascii_start();
        taken
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.at(symbol);
        if found {
            self.advance(symbol.len());
        }
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn unexpected(&self) -> LowerError {
        unsupported!("LLVM syntax `{}`", self.rest.chars().take(40).collect::<String>())
    }

    /// The keyword or number that comes next, or nothing.
    pub fn peek(&self) -> &'a str {
        &self.rest[..self.rest.find(|character| !is_word(character)).unwrap_or(self.rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        self.advance(self.peek().len())
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek() == word && self.eat(word)
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let number = self.peek().parse().map_err(|_| self.unexpected())?;
        self.word();
        Ok(number)
    }

    fn quoted(&mut self) -> Result<&'a str> {
        let length = self.rest.strip_prefix('"').and_then(|rest| rest.find('"')).ok_or_else(|| self.unexpected())?;
        Ok(&self.advance(length + 2)[1..=length])
    }

    /// A name after its sigil, without quotes.
    pub fn name(&mut self, sigil: &str) -> Result<&'a str> {
        self.expect(sigil)?;
        if self.at("\"") { self.quoted() } else { Ok(self.word()) }
    }

    /// A quoted string with its escapes undone.
    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut parts = self.quoted()?.split('\\');
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        while let Some(part) = parts.next() {
            match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
                Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
                None => bytes.extend(b"\\".iter().chain(parts.next().unwrap_or_default().as_bytes())),
            }
        }
        Ok(bytes)
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    /// Takes everything up to the next comma or closing bracket that is not inside brackets or quotes.
    pub fn item(&mut self) -> &'a str {
        let mut depth = 0usize;
        let mut quoted = false;
        let end = self.rest.bytes().position(|byte| {
            match byte {
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b',' | b')' | b']' | b'}' if depth == 0 => return true,
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                _ => {}
            }
            false
        });
        self.advance(end.unwrap_or(self.rest.len()))
    }

    /// Skips `(...)` if it comes next.
    pub fn skip_parentheses(&mut self) -> Result<()> {
        if self.eat("(") {
            self.list(")", |cursor| Ok(cursor.item()))?;
        }
        Ok(())
    }

    /// Items between commas, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(limit!("a type or constant nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// The number after `key`, such as `!dbg !` or `, align `, at the end of the line.
    pub fn trailing<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        Self::new(self.rest.rsplit_once(key)?.1).number().ok()
    }
}
