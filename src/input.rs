//! TOML and JSON files from the user, with errors that name a line.

use std::path::{Path, PathBuf};

use clsan_os::files::input;
use serde::de::DeserializeOwned;
use toml::de::DeTable;
use toml_parser::lexer::{Token, TokenKind};

use crate::error::Error;

/// For a configuration or suppression file.
const MAX_TOML_BYTES: u64 = 4 << 20;
/// For a saved report or a compilation database.
const MAX_JSON_BYTES: u64 = 128 << 20;
/// A parsed value takes far more memory than its text. A real report of `MAX_JSON_BYTES` has fewer values than this.
const MAX_JSON_VALUES: usize = 8 << 20;

pub struct TextFile {
    pub path: PathBuf,
    /// Without a byte order mark, and with plain newlines.
    pub text: String,
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    input::read(path, limit).map_err(|reason| Error::Read(path.into(), reason.to_string()))
}

impl TextFile {
    pub fn read_toml(path: &Path) -> Result<Self, Error> {
        Ok(Self::new_toml(path, &read(path, MAX_TOML_BYTES)?))
    }

    pub fn new_toml(path: &Path, bytes: &[u8]) -> Self {
        // TOML rejects a no-break space outside quotes, and the user could not see what is wrong.
        let is_odd_space = |character: char| !character.is_ascii() && input::is_blank(character);
        let text = input::text(bytes);
        let normalise = |token: Token| {
            let written = &text[token.span().start()..token.span().end()];
            if token.kind() == TokenKind::Atom { written.replace(is_odd_space, " ") } else { written.into() }
        };
        Self { path: path.into(), text: toml_parser::Source::new(&text).lex().map(normalise).collect() }
    }

    pub fn read_json(path: &Path) -> Result<Self, Error> {
        let file = Self::new(path, &read(path, MAX_JSON_BYTES)?);
        if file.text.bytes().filter(|byte| *byte == b',').count() > MAX_JSON_VALUES {
            return Err(Error::Read(path.into(), format!("it has more than the limit of {MAX_JSON_VALUES} values")));
        }
        Ok(file)
    }

    pub fn new(path: &Path, bytes: &[u8]) -> Self {
        Self { path: path.into(), text: input::text(bytes) }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    pub fn error_at(&self, offset: usize, reason: impl Into<String>) -> Error {
        Error::Line(self.path.clone(), self.line_of(offset), reason.into())
    }

    pub fn toml(&self) -> Result<DeTable<'_>, Error> {
        let failed = |error: toml::de::Error| self.error_at(error.span().map_or(0, |span| span.start), error.message());
        Ok(DeTable::parse(&self.text).map_err(failed)?.into_inner())
    }

    /// `what` names the sort of file that was expected.
    pub fn json<T: DeserializeOwned>(&self, what: &str) -> Result<T, Error> {
        serde_json::from_str(&self.text).map_err(|error| {
            let message = error.to_string();
            let reason = message.rsplit_once(" at line ").map_or(message.as_str(), |(reason, _)| reason);
            let reason = if error.is_eof() { "it ends too early" } else { reason };
            Error::Line(self.path.clone(), error.line(), format!("not {what}: {reason}"))
        })
    }
}

#[test]
fn odd_spaces_are_plain_ones_except_between_quotes() {
    let file = TextFile::new_toml(
        "a.toml".as_ref(),
        "\u{feff}\u{feff}a\u{a0}=\u{a0}'b c'\n\u{200b}d = 'e\u{3000}f'".as_bytes(),
    );
    assert_eq!(file.text.trim_start(), "a = 'b c'\n d = 'e\u{3000}f'");
}
