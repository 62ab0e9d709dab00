//! Uninitialised values and undefined arithmetic.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{MemoryObject, ObjectName, Part};
use crate::{Detail, Location};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UninitOrigin {
    /// The name is that of the part that was read.
    Variable(ObjectName, Detail<MemoryObject>),
    Memory(ObjectName, Detail<MemoryObject>, Detail<UninitRead>),
    /// The function of this name ended without a `return`.
    MissingReturn(String, Detail<Location>),
    /// The fourth lane of a vector of three, or in ESIMD any lane that was never set.
    SpareLane,
    /// This lane of the read at this place was switched off by its mask.
    MaskedLane(Detail<(u64, Location)>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UninitRead {
    pub part: Part,
    /// The offsets of the uninitialised bytes around it.
    pub run: Range<u64>,
    /// `None` on the line of the use.
    pub place: Option<Location>,
}

/// A use that is reported when its value is uninitialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Decision {
    Branch,
    Address,
    Divisor,
    Coordinate,
    /// A size, stride or index that is passed to a copy or a collective function.
    Extent,
    /// An argument of `printf`.
    Output,
}

/// How an undefined value came to matter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueUse {
    Decides(Decision),
    StoredIn(ObjectName),
    /// Stored in the object that it came from.
    Updated,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArithmeticFault {
    /// An integer was divided by zero.
    DivisionByZero { is_remainder: bool },
    /// The least integer of this many bits was divided by -1.
    DivisionOverflow { is_remainder: bool, bits: u32, operands: Detail<[i64; 2]> },
    /// An operand of `mul24` or `mad24` needs more than 24 bits.
    Mul24Overflow(Detail<[i64; 2]>),
    /// A float was converted to an integer type that cannot hold it.
    Conversion { bits: u32, signed: bool, result: ValueUse },
}
