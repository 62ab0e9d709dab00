//! The tokens of the text form: words, quoted names and punctuation.

use std::str::FromStr;

use crate::{Space, Type};

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$#*+->".contains(c)
}

/// Quotes a word that would not read as one.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(is_word_char) {
        return word.into();
    }
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}

/// A word with its attributes, as in `load[4, volatile]`.
pub fn with_attributes(word: &str, attributes: &[String]) -> String {
    let attributes: Vec<_> = attributes.iter().map(|attribute| quote(attribute)).collect();
    if attributes.is_empty() { word.into() } else { format!("{word}[{}]", attributes.join(", ")) }
}

pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Ptr(space) => format!("{}*", space.name()),
        _ => format!("{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits()),
    }
}

pub fn type_named(name: &str) -> Option<Type> {
    match name {
        "f32" => Some(Type::F32),
        "f64" => Some(Type::F64),
        _ => match name.strip_suffix('*') {
            Some(space) => Space::from_name(space).map(Type::Ptr),
            None => Type::int(name.strip_prefix('i')?.parse().ok()?),
        },
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Word(String),
    Punct(char),
}

/// A cursor over one line.
#[derive(Clone)]
pub struct Line {
    /// In reverse, so that the next one is last.
    tokens: Vec<Token>,
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub String);

pub type Result<T, E = SyntaxError> = std::result::Result<T, E>;

impl Line {
    pub fn lex(text: &str) -> Result<Self> {
        let mut tokens = Vec::new();
        let mut chars = text.chars().peekable();
        let unclosed = || SyntaxError("a quote is not closed".into());
        while let Some(c) = chars.next() {
            match c {
                ';' => break,
                '"' => tokens.push(Token::Word(unquote(&mut chars).ok_or_else(unclosed)?)),
                _ if is_word_char(c) => {
                    let rest = std::iter::from_fn(|| chars.next_if(|&c| is_word_char(c)));
                    tokens.push(Token::Word([c].into_iter().chain(rest).collect()));
                }
                _ if c.is_whitespace() => {}
                _ => tokens.push(Token::Punct(c)),
            }
        }
        tokens.reverse();
        Ok(Self { tokens })
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn contains(&self, punct: char) -> bool {
        self.tokens.contains(&Token::Punct(punct))
    }

    pub fn ends_with(&self, punct: char) -> bool {
        self.tokens.first() == Some(&Token::Punct(punct))
    }

    pub fn at_word(&self) -> bool {
        matches!(self.tokens.last(), Some(Token::Word(_)))
    }

    pub fn eat(&mut self, punct: char) -> bool {
        self.tokens.pop_if(|token| *token == Token::Punct(punct)).is_some()
    }

    pub fn eat_word(&mut self, wanted: &str) -> bool {
        self.tokens.pop_if(|token| matches!(token, Token::Word(word) if word == wanted)).is_some()
    }

    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        Err(SyntaxError(match self.tokens.last() {
            Some(Token::Word(word)) => format!("expected {wanted}, found `{word}`"),
            Some(Token::Punct(punct)) => format!("expected {wanted}, found `{punct}`"),
            None => format!("expected {wanted}, found the end of the line"),
        }))
    }

    pub fn expect(&mut self, punct: char) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { self.unexpected(&format!("`{punct}`")) }
    }

    pub fn finish(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { self.unexpected("the end of the line") }
    }

    /// The next word, if `read` can make `what` of it.
    pub fn read<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let Some(Token::Word(word)) = self.tokens.last() else { return self.unexpected(what) };
        let Some(value) = read(word) else { return self.unexpected(what) };
        self.tokens.pop();
        Ok(value)
    }

    pub fn word(&mut self) -> Result<String> {
        self.read("a name", |word| Some(word.into()))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a number", |word| word.parse().ok())
    }

    /// A number after its keyword.
    pub fn field(&mut self, keyword: &str) -> Result<u64> {
        if self.eat_word(keyword) { self.number() } else { self.unexpected(&format!("`{keyword}`")) }
    }

    pub fn ty(&mut self) -> Result<Type> {
        self.read("a type", type_named)
    }

    /// Any number of items with commas between them. Each starts with a word.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while if items.is_empty() { self.at_word() } else { self.eat(',') } {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list between two delimiters, which may be left out altogether.
    pub fn enclosed<T>(
        &mut self,
        [open, close]: [char; 2],
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if !self.eat(open) {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(close).map(|()| items)
    }

    pub fn attributes(&mut self) -> Result<Vec<String>> {
        self.enclosed(['[', ']'], Self::word)
    }
}

fn unquote(chars: &mut impl Iterator<Item = char>) -> Option<String> {
    let mut word = String::new();
    loop {
        word.push(match chars.next()? {
            '"' => return Some(word),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                plain => plain,
            },
            plain => plain,
        });
    }
}
