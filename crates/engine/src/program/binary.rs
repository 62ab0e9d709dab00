//! Program binaries: the magic bytes, then in little-endian a `u32` each for the format's version, the kind and the
//! body's CRC-32, and a `u64` for the body's length. The body is the units as a JSON array.

use std::sync::Arc;

use super::Unit;

const MAGIC: &[u8] = b"clsanbin";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryKind {
    Object = 0,
    Library = 1,
    Executable = 2,
}

pub fn encode_binary(kind: BinaryKind, units: &[Unit]) -> Vec<u8> {
    let units: Vec<_> = units.iter().map(|unit| &*unit.0).collect();
    let body = serde_json::to_vec(&units).expect("units are plain data");
    let words = [VERSION, kind as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
    [MAGIC, words.as_flattened(), &(body.len() as u64).to_le_bytes(), &body].concat()
}

#[derive(Debug, thiserror::Error)]
pub enum BinaryError {
    #[error("the binary was not made by clsan")]
    Foreign,
    #[error("the binary is cut short")]
    CutShort,
    #[error("the binary has format version {0}, and this clsan reads version {VERSION}")]
    OtherVersion(u64),
    #[error("the binary is damaged")]
    Damaged,
    #[error("the binary is damaged: {0}")]
    Unreadable(#[from] serde_json::Error),
}

pub fn decode_binary(bytes: &[u8]) -> Result<(BinaryKind, Vec<Unit>), BinaryError> {
    let mut rest = bytes.strip_prefix(MAGIC).ok_or(BinaryError::Foreign)?;
    let mut number = |size: usize| {
        let bytes = rest.split_off(..size).ok_or(BinaryError::CutShort)?;
        Ok::<_, BinaryError>(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let version = number(4)?;
    let kind = number(4)?;
    let checksum = number(4)?;
    let length = number(8)?;
    if version != u64::from(VERSION) {
        return Err(BinaryError::OtherVersion(version));
    }
    let body = rest.get(..length as usize).ok_or(BinaryError::CutShort)?;
    let kinds = [BinaryKind::Object, BinaryKind::Library, BinaryKind::Executable];
    let kind = kinds.into_iter().find(|&known| known as u64 == kind && checksum == u64::from(crc32fast::hash(body)));
    let kind = kind.ok_or(BinaryError::Damaged)?;
    let units: Vec<_> = serde_json::from_slice(body)?;
    Ok((kind, units.into_iter().map(|unit| Unit(Arc::new(unit))).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Vec<u8> {
        encode_binary(BinaryKind::Library, &[Unit(Arc::default()), Unit(Arc::default())])
    }

    #[test]
    fn a_binary_comes_back_even_with_padding() {
        let (kind, units) = decode_binary(&[sample(), vec![0]].concat()).unwrap();
        assert_eq!((kind, units.len()), (BinaryKind::Library, 2));
    }

    #[test]
    fn every_cut_and_every_damaged_byte_is_refused() {
        for position in 0..sample().len() {
            let mut damaged = sample();
            damaged[position] ^= 0x10;
            assert!(decode_binary(&damaged).is_err() && decode_binary(&sample()[..position]).is_err(), "{position}");
        }
    }
}
