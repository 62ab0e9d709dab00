//! The files that users hand to clsan, however their editors saved them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::error::Error;

/// The most bytes in a configuration or suppression file.
pub const SETTINGS_LIMIT: u64 = 4 << 20;
/// The most bytes in a saved report, a compilation database or a `.sim` file.
pub const DATA_LIMIT: u64 = 128 << 20;

pub struct TextFile {
    pub path: PathBuf,
    /// Without a byte order mark, and with plain newlines.
    pub text: String,
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let failed = |reason: String| Error::Read(path.into(), reason);
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    match read.map_err(|error| failed(error.to_string()))? as u64 > limit {
        true => Err(failed(format!("it is larger than the limit of {} MiB", limit >> 20))),
        false => Ok(bytes),
    }
}

impl TextFile {
    pub fn read(path: &Path, limit: u64) -> Result<Self, Error> {
        Ok(Self::new(path, &read_bytes(path, limit)?))
    }

    pub fn new(path: &Path, bytes: &[u8]) -> Self {
        let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
        };
        let text = match bytes {
            [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
            _ => String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned(),
        };
        Self { path: path.into(), text: text.replace("\r\n", "\n").replace('\r', "\n") }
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
fn every_way_of_saving_reads_the_same() {
    let windows = "\u{feff}a = 'é'\r\nb = 2\r\n";
    let wide = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    for bytes in [windows.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), Vec::from("a = 'é'\rb = 2\r")] {
        assert_eq!(TextFile::new(Path::new("x"), &bytes).text, "a = 'é'\nb = 2\n");
    }
}
