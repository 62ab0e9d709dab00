//! SPIR-V kernels to clsan's IR.
//!
//! [`read`] indexes a module without judging what it does not know, since real compilers emit more than any one
//! grammar holds. [`lower`] translates it. An instruction that cannot be translated becomes a stop that names it, so
//! it matters only to a kernel that reaches it.

mod kernel_name;
mod lower;
mod read;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use lower::link;
use read::Document;
use serde::{Deserialize, Serialize};

use crate::LowerError;

type Result<T> = std::result::Result<T, LowerError>;

/// The minor versions of SPIR-V 1 that are read.
pub const MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 0..=6;

/// A SPIR-V module, and the values chosen for its specialization constants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spirv {
    words: Arc<[u32]>,
    /// By `SpecId`: the size in bytes, and the bits if they were set.
    constants: BTreeMap<u32, (usize, Option<u64>)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum SpecializeError {
    NoSuchConstant,
    WrongSize { expected: usize },
}

impl Spirv {
    /// Takes a module in either byte order. The error says what is wrong with it.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let words: Arc<[u32]> = read::words(bytes)?.into();
        let sizes = Document::new(&words, &BTreeMap::new())?.specialization_sizes;
        Ok(Self { constants: sizes.into_iter().map(|(id, size)| (id, (size, None))).collect(), words })
    }

    pub fn specialize(&mut self, id: u32, value: &[u8]) -> std::result::Result<(), SpecializeError> {
        let (size, bits) = self.constants.get_mut(&id).ok_or(SpecializeError::NoSuchConstant)?;
        if value.len() != *size {
            return Err(SpecializeError::WrongSize { expected: *size });
        }
        *bits = Some(value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        Ok(())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn document(&self) -> Result<Document<'_>> {
        let chosen = self.constants.iter().filter_map(|(&id, &(_, bits))| Some((id, bits?)));
        Document::new(&self.words, &chosen.collect())
    }
}
