//! The file: a signature, a version, the length of the head, the head as JSON, the data, and a CRC-32 of it all.

use std::io::{
    Write, {self},
};

use clsan_os::files::output::CAPTURE_SIGNATURE as SIGNATURE;

use super::Capture;
use crate::replay::ReplayError;

const VERSION: u32 = 1;

pub fn is_capture(bytes: &[u8]) -> bool {
    bytes.starts_with(&SIGNATURE[..6])
}

pub(super) fn write(file: &mut impl Write, capture: &Capture, data: &[u8]) -> io::Result<()> {
    let head = serde_json::to_vec(capture)?;
    let mut sum = crc32fast::Hasher::new();
    for part in [SIGNATURE, &VERSION.to_le_bytes(), &(head.len() as u64).to_le_bytes(), &head, data] {
        sum.update(part);
        file.write_all(part)?;
    }
    file.write_all(&sum.finalize().to_le_bytes())
}

pub(super) fn read(bytes: &[u8]) -> Result<(Capture, &[u8]), ReplayError> {
    let damaged = || ReplayError::invalid("it is cut short or damaged");
    let (content, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
    let (version, rest) =
        content.strip_prefix(SIGNATURE).and_then(|rest| rest.split_first_chunk()).ok_or_else(damaged)?;
    if u32::from_le_bytes(*version) != VERSION {
        return Err(ReplayError::Unsupported(format!(
            "it has version {}, and this clsan reads version {VERSION}",
            u32::from_le_bytes(*version)
        )));
    }
    let (length, rest) = rest
        .split_first_chunk()
        .filter(|_| crc32fast::hash(content) == u32::from_le_bytes(*sum))
        .ok_or_else(damaged)?;
    let (head, data) = rest.split_at_checked(u64::from_le_bytes(*length) as usize).ok_or_else(damaged)?;
    Ok((serde_json::from_slice(head).map_err(|error| ReplayError::Invalid(format!("it is damaged: {error}")))?, data))
}
