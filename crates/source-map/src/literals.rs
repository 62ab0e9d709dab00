//! The text inside the string literals of a host source file, with escapes undone.

use crate::lexer::{comment_length, find, is_word};

#[derive(Default)]
pub struct Literals {
    pub text: Vec<u8>,
    /// For each byte of `text`, its offset in the file.
    pub offsets: Vec<usize>,
    /// The offsets in `text` at which code stood between two literals, and may have inserted something.
    pub breaks: Vec<usize>,
}

/// How a literal is delimited.
struct Quoting {
    opening_length: usize,
    closing: Vec<u8>,
    backslash: Backslash,
}

#[derive(PartialEq)]
enum Backslash {
    Escapes,
    /// As in Python's raw strings: it stays, but a quote behind it does not end the literal.
    Protects,
    Plain,
}

impl Literals {
    /// `is_script` stands for Python's rules: `#` starts a comment, and single quotes hold strings.
    pub fn of(file: &[u8], is_script: bool) -> Self {
        let mut literals = Self::default();
        let mut follows_code = false;
        let mut offset = 0;
        while offset < file.len() {
            let rest = &file[offset..];
            let comment = match is_script {
                true => (rest[0] == b'#').then(|| find(rest, 0, b"\n").unwrap_or(rest.len())),
                false => comment_length(rest),
            };
            if let Some(length) = comment {
                offset += length;
            } else if let Some(quoting) = quoting(rest, is_script) {
                if std::mem::take(&mut follows_code) {
                    literals.breaks.push(literals.text.len());
                    // The code may join lines, and a `//` comment must not run on into the next.
                    literals.push(b'\n', offset);
                }
                offset = literals.read(file, offset + quoting.opening_length, &quoting);
            } else {
                follows_code |= !rest[0].is_ascii_whitespace() && rest[0] != b'\\';
                offset += match rest {
                    [b'\'', b'\\', _, b'\'', ..] => 4,
                    [b'\'', _, b'\'', ..] => 3,
                    _ => rest.iter().take_while(|&&byte| is_word(byte)).count().max(1),
                };
            }
        }
        literals
    }

    fn push(&mut self, byte: u8, offset: usize) {
        self.text.push(byte);
        self.offsets.push(offset);
    }

    /// Reads a literal's contents from `offset`, and returns the offset behind its end.
    fn read(&mut self, file: &[u8], mut offset: usize, quoting: &Quoting) -> usize {
        while offset < file.len() && !file[offset..].starts_with(&quoting.closing) {
            match (&file[offset..], &quoting.backslash) {
                (&[b'\\', escaped, ..], Backslash::Escapes) => {
                    match escaped {
                        b'\n' => {}
                        b'n' => self.push(b'\n', offset),
                        b't' | b'r' | b'0' => self.push(b' ', offset),
                        other => self.push(other, offset + 1),
                    }
                    offset += 1;
                }
                (&[b'\\', protected, ..], Backslash::Protects) => {
                    self.push(b'\\', offset);
                    offset += 1;
                    self.push(protected, offset);
                }
                // This quote was no literal's, as in a regular expression or a transposition.
                ([b'\n', ..], _) if quoting.closing == b"'" => break,
                _ => self.push(file[offset], offset),
            }
            offset += 1;
        }
        offset + quoting.closing.len()
    }
}

/// The quoting of the literal that starts `rest`, with its prefix, if one does.
fn quoting(rest: &[u8], is_script: bool) -> Option<Quoting> {
    const MAX_PREFIX: usize = 3;
    const MAX_DELIMITER: usize = 16;
    let (prefix, quoted) = rest.split_at(rest.iter().take(MAX_PREFIX).take_while(|&&byte| is_word(byte)).count());
    let raw = |length: usize, closing| {
        Some(Quoting { opening_length: prefix.len() + length, closing, backslash: Backslash::Plain })
    };
    let closing = match (prefix, quoted) {
        (b"R" | b"u8R", [b'"', after @ ..]) if !is_script => {
            let length = after.iter().take(MAX_DELIMITER + 1).position(|&byte| byte == b'(')?;
            return raw(length + 2, [b")", &after[..length], b"\""].concat());
        }
        (b"r" | b"br" | b"cr", [b'"' | b'#', ..]) if !is_script => {
            let hashes = quoted.iter().take_while(|&&byte| byte == b'#').count();
            quoted.get(hashes).filter(|&&byte| byte == b'"')?;
            return raw(hashes + 1, [b"\"", &quoted[..hashes]].concat());
        }
        (_, [b'`', ..]) if !is_script => return raw(1, b"`".into()),
        (_, [b'"', b'"', b'"', ..]) => &quoted[..3],
        (_, [b'\'', b'\'', b'\'', ..]) if is_script => &quoted[..3],
        (_, [b'"', ..]) => &quoted[..1],
        (_, [b'\'', ..]) if is_script => &quoted[..1],
        _ => return None,
    };
    let is_raw = is_script && prefix.iter().any(|letter| letter.eq_ignore_ascii_case(&b'r'));
    let backslash = if is_raw { Backslash::Protects } else { Backslash::Escapes };
    Some(Quoting { opening_length: prefix.len() + closing.len(), closing: closing.into(), backslash })
}

#[test]
fn each_sort_of_literal_gives_its_text() {
    for (file, is_script, text) in [
        (r#""a\n" /* "no" */ "\"b\"" // "no""#, false, "a\n\"b\""),
        (r#"f('"', "a", R"x(b)"\n)x")"#, false, "\na\nb)\"\\n"),
        (r##"fn f<'a>() { r#"a"b"# }"##, false, "\na\"b"),
        ("'a' # 'no'\n\"\"\"b\n\"c\" \"\"\" r'\\'d'", true, "ab\n\"c\" \\'d"),
    ] {
        assert_eq!(String::from_utf8_lossy(&Literals::of(file.as_bytes(), is_script).text), text, "{file}");
    }
}
