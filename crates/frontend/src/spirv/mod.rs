//! The SPIR-V front end.
//!
//! [`read`] indexes a module, and accepts opcodes that it does not know, since real compilers emit more than any one
//! version of the grammar has. [`lower`] translates it.

mod kernel_name;
mod linkage;
mod lower;
mod read;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use linkage::Linkage;
pub(crate) use lower::link;
use read::SpirvModule;
use serde::{Deserialize, Serialize};

use crate::error::Result;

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
        let sizes = SpirvModule::new(&words, &BTreeMap::new())?.specialization_sizes;
        Ok(Self { constants: sizes.into_iter().map(|(id, size)| (id, (size, None))).collect(), words })
    }

    /// The bytes of a specialization constant.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        self.constants.get(&id).map(|&(size, _)| size)
    }

    pub fn specialize(&mut self, id: u32, value: &[u8]) -> Result<(), SpecializeError> {
        let (size, bits) = self.constants.get_mut(&id).ok_or(SpecializeError::NoSuchConstant)?;
        if value.len() != *size {
            return Err(SpecializeError::WrongSize { expected: *size });
        }
        *bits = Some(value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        Ok(())
    }

    /// The id and the bytes of each specialization constant that was set.
    pub fn specialized(&self) -> Vec<(u32, Vec<u8>)> {
        let bytes = |size, bits: u64| bits.to_le_bytes().into_iter().take(size).collect();
        self.constants.iter().filter_map(|(&id, &(size, bits))| Some((id, bytes(size, bits?)))).collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn parse(&self) -> Result<SpirvModule<'_>> {
        let chosen = self.constants.iter().filter_map(|(&id, &(_, bits))| Some((id, bits?)));
        SpirvModule::new(&self.words, &chosen.collect())
    }
}
