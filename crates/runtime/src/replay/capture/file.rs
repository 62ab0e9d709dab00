//! The capture file format: a signature, a version, the header's length, the header as JSON, the data, and a CRC-32 of
//! everything before it. Numbers are little-endian.

use clsan_ipc::CAPTURE_SIGNATURE as SIGNATURE;

use super::Capture;
use crate::replay::ReplayError::{self, Corrupt};

const VERSION: u32 = 1;

pub fn is_capture(bytes: &[u8]) -> bool {
    bytes.starts_with(&SIGNATURE[..6])
}

pub(super) fn encode(capture: &Capture, data: &[u8]) -> serde_json::Result<Vec<u8>> {
    let header = serde_json::to_vec(capture)?;
    let mut bytes = [SIGNATURE, &VERSION.to_le_bytes(), &(header.len() as u64).to_le_bytes(), &header, data].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

pub(super) fn decode(bytes: &[u8]) -> Result<(Capture, &[u8]), ReplayError> {
    let (content, sum) = bytes.split_last_chunk().ok_or(Corrupt)?;
    let (version, rest) = content.strip_prefix(SIGNATURE).and_then(|rest| rest.split_first_chunk()).ok_or(Corrupt)?;
    let found = u32::from_le_bytes(*version);
    if found != VERSION {
        return Err(ReplayError::Version { found, supported: VERSION });
    }
    if crc32fast::hash(content) != u32::from_le_bytes(*sum) {
        return Err(Corrupt);
    }
    let (length, rest) = rest.split_first_chunk().ok_or(Corrupt)?;
    let (header, data) = rest.split_at_checked(u64::from_le_bytes(*length) as usize).ok_or(Corrupt)?;
    Ok((serde_json::from_slice(header)?, data))
}
