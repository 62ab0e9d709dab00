//! Memory that is used as another type than the one that it has.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Detail, Kind, Location, NumberType, Stack};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TypeProblem {
    /// A kernel computes with memory, or with an argument that is passed by value, as `read`.
    Computed { content: Content, read: NumberType, reader: Detail<KernelUse>, example: Detail<Example> },
    /// What a kernel wrote is copied into the host's `target`, which has another type.
    ReadBack { content: Content, target: Content, example: Detail<Example> },
    /// A variable is accessed as a type that the aliasing rules forbid, and as `other` too.
    Aliased {
        variable: String,
        declared: Detail<Declaration>,
        cast: VariableAccess,
        other: Detail<(VariableAccess, Location)>,
    },
    /// An access needs more alignment than its variable is declared with.
    UnderAligned { variable: String, declared: Detail<Declaration>, needed: u32 },
    /// A kernel writes through one argument and reads the same bytes through another, which it may assume it does not.
    Overlap { write: Detail<KernelUse>, read: Detail<KernelUse>, names: [String; 2], is_constant: bool },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub type_name: String,
    pub align: u64,
    pub place: Location,
}

/// An integer has no known signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VariableAccess {
    pub writes: bool,
    pub is_float: bool,
    pub size: u64,
}

impl TypeProblem {
    pub fn kind(&self) -> Kind {
        match self {
            Self::UnderAligned { .. } => Kind::Portability,
            Self::Overlap { .. } => Kind::ArgumentMismatch,
            _ => Kind::TypeMismatch,
        }
    }
}

/// The numbers that some memory holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    pub number: NumberType,
    pub source: ContentSource,
    /// The call that passed the host's memory, or that launched the kernel.
    pub call: Detail<Stack>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ContentSource {
    /// A host variable that holds the numbers or points to them.
    Variable {
        name: Arc<str>,
        declared: Detail<Option<Arc<Location>>>,
    },
    /// A Python object, such as a NumPy array.
    Python,
    Kernel(Detail<Arc<KernelUse>>),
}

/// A kernel's read or write through one of its parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelUse {
    pub kernel: String,
    pub parameter: String,
    pub is_by_value: bool,
    /// As the parameter's declaration spells it, such as `float4`.
    pub type_name: Option<String>,
    pub place: Location,
}

/// The bits of one value as it was written, and those that are read at the same address.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Example {
    pub written: u64,
    pub read: u64,
}

impl Example {
    /// The first of the words that [`NumberType::is_evident`] has seen whose value does not survive.
    pub fn among(words: &[u64], written: NumberType, read: NumberType) -> Self {
        let mut misread = words.iter().filter(|&&word| written.value(word) != read.value(word));
        // A small integer survives in the low half of a wider one, and it is the high half that is wrong.
        let first = words.iter().copied().find(|&word| word != 0).unwrap_or(0);
        misread.next().map_or(Self { written: first, read: first >> 32 }, |&word| Self { written: word, read: word })
    }
}
