//! A result that differs between clsan and a vendor's device.

use serde::{Deserialize, Serialize};

use super::kernel::Number;
use crate::{Detail, Location, Stack};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Difference {
    pub kernel: String,
    /// `None` for memory behind a pointer that the kernel found in memory.
    pub parameter: Option<String>,
    pub facts: Detail<DifferenceFacts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DifferenceFacts {
    pub device: String,
    /// Which of the kernel's launches it was, from 1.
    pub launch: u64,
    pub bytes: u64,
    pub created: Stack,
    /// A store to the memory.
    pub store: Option<Location>,
    /// How many scalars were compared, and how many of them differ.
    pub compared: u64,
    pub differing: u64,
    pub worst: Mismatch,
    /// Whether races and uninitialised values were checked, so that they cannot be the cause.
    pub was_fully_checked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mismatch {
    pub element: Element,
    /// The path to the scalar within the element, such as `.position.y`.
    pub member: String,
    pub in_clsan: Number,
    pub on_device: Number,
    /// The greatest difference that was allowed there, if that is not 0.
    pub tolerance: Option<Number>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Element {
    /// From where the parameter points.
    Index(i64),
    /// For memory that is not used as its declared type.
    AtByte(i64),
    Pixel(Vec<u64>),
}

/// Why correct devices may give different results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unspecified {
    AtomicOrder,
    Address,
    Clock,
}
