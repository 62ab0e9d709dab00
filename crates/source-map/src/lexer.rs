//! Splits C into words and single punctuation characters.
//!
//! Quotes and backslashes are no tokens, and the text of a literal is split like code. So a kernel reads the same
//! however often it was quoted.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::Position;

/// The hash of a token's text.
pub type Symbol = u64;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a [u8],
    pub offset: usize,
    pub is_quoted: bool,
    /// Whether it is the first of its line, once continued lines are joined.
    pub starts_line: bool,
}

pub fn symbol(text: &[u8]) -> Symbol {
    FxBuildHasher.hash_one(text)
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The offset of `wanted`, at or after `start`.
pub fn find(text: &[u8], start: usize, wanted: &[u8]) -> Option<usize> {
    Some(start + text.get(start..)?.windows(wanted.len()).position(|window| window == wanted)?)
}

/// The length of the comment at the start of `rest`, if there is one.
pub fn comment_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'/', b'/', ..] => Some(find(rest, 2, b"\n").unwrap_or(rest.len())),
        // A pattern such as `kernels/*.cl` would hide all up to the end of the next comment.
        [b'/', b'*', b'.', letter, ..] if letter.is_ascii_alphabetic() => None,
        [b'/', b'*', ..] => Some(find(rest, 2, b"*/").map_or(2, |end| end + 2)),
        _ => None,
    }
}

pub fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut quote = None;
    let mut starts_line = true;
    let mut offset = 0;
    while offset < text.len() {
        let rest = &text[offset..];
        if let (b'/', None) = (rest[0], quote)
            && let Some(length) = comment_length(rest)
        {
            offset += length;
            continue;
        }
        offset += match *rest {
            [b'\\', b'\n' | b'\\' | b'"' | b'\'', ..] => 2,
            [b'\n', ..] => {
                quote = None;
                starts_line = true;
                1
            }
            [mark @ (b'"' | b'\''), ..] => {
                quote = if quote == Some(mark) { None } else { quote.or(Some(mark)) };
                1
            }
            [b'\\' | 0..=b' ', ..] => 1,
            _ => {
                let length = rest.iter().take_while(|&&byte| is_word(byte)).count().max(1);
                let starts_line = std::mem::take(&mut starts_line);
                tokens.push(Token { text: &rest[..length], offset, is_quoted: quote.is_some(), starts_line });
                length
            }
        };
    }
    tokens
}

/// Where each line of a text starts.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self([0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect())
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.0.partition_point(|&start| start <= offset);
        Position { line: line as u32, column: (offset - self.0[line - 1]) as u32 + 1 }
    }

    pub fn start(&self, line: u32) -> Option<usize> {
        self.0.get(line.checked_sub(1)? as usize).copied()
    }
}
