//! The files that users hand to clsan, however their editors saved them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The error says why, without the path.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let too_large = || format!("it is larger than the limit of {} MiB", limit >> 20);
    let file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|file| file.len() > limit) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let length = file.take(limit + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if length as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// From UTF-8 or UTF-16 to text without a byte order mark, and with plain newlines.
pub fn text(bytes: &[u8]) -> String {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned(),
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let windows = "\u{feff}a = 'é'\r\nb = 2\r\n";
    let wide = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    for bytes in [windows.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), Vec::from("a = 'é'\rb = 2\r")] {
        assert_eq!(text(&bytes), "a = 'é'\nb = 2\n");
    }
}
