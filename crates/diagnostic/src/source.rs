//! The text of programs in OpenCL C.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// What a program was compiled from. Program binaries store these fields by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramSource {
    pub text: String,
    pub options: String,
    /// The headers given to `clCompileProgram`: include names with their text.
    pub headers: Vec<(String, String)>,
}

/// The lines that the compiler saw under one file name. No file need have that name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceText {
    pub id: TextId,
    pub name: String,
    pub text: String,
}

impl SourceText {
    pub fn new(name: String, text: String) -> Self {
        Self { id: TextId::of(&name, &text), name, text }
    }
}

/// Stands for a [`SourceText`] within one process. Another process may have the same text from another file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextId(NonZeroU64);

impl TextId {
    pub fn of(name: &str, text: &str) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((std::process::id(), name, text));
        Self(NonZeroU64::MIN | hash)
    }
}
