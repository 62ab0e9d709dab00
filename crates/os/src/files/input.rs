//! Reads users' files, in any common encoding and with any line ends.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Why a file could not be read. The caller adds the path.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    WrongSort(&'static str),
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error("there is no memory for it")]
    NoMemory,
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    read_by_start(path, |_| Ok(limit))
}

/// Passes the file's first bytes to `limit_for`, so that a file of the wrong kind is refused before it is read.
pub fn read_by_start(
    path: &Path,
    limit_for: impl FnOnce(&[u8]) -> Result<u64, ReadError>,
) -> Result<Vec<u8>, ReadError> {
    const START: u64 = 4096;
    let file = File::open(path)?;
    let read_up_to =
        |end: u64, bytes: &mut Vec<u8>| (&file).take(end.saturating_sub(bytes.len() as u64)).read_to_end(bytes);
    let mut bytes = Vec::new();
    read_up_to(START, &mut bytes)?;
    let limit = limit_for(&bytes)?;
    // A pipe or a device has the length 0.
    let length = file.metadata().map_or(0, |file| file.len());
    if length > limit {
        return Err(ReadError::TooLarge(limit));
    }
    bytes.try_reserve_exact(length as usize).map_err(|_| ReadError::NoMemory)?;
    read_up_to(limit + 1, &mut bytes)?;
    if bytes.len() as u64 > limit { Err(ReadError::TooLarge(limit)) } else { Ok(bytes) }
}

/// From UTF-8 or UTF-16 to text without a byte order mark, and with plain newlines.
pub fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// White space, or an invisible character from text that was pasted from a web page or joined from several files.
pub fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let windows = "\u{feff}a = 'é'\r\nb = 2\r\n";
    let wide = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    for bytes in [windows.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), Vec::from("a = 'é'\rb = 2\r")] {
        assert_eq!(text(&bytes), "a = 'é'\nb = 2\n");
    }
}
