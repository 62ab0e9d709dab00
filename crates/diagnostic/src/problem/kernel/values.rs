//! Uninitialised values and undefined arithmetic.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{MemoryObject, ObjectName, Part, Scope};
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
    /// The commands that have written next to those, or have discarded them.
    pub writers: Vec<super::EarlierWrite>,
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
    /// What is written to an image.
    Colour,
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
    /// The exact result of a signed operation does not fit in this many bits.
    Overflow { operator: Operator, bits: u32, operands: Detail<[i64; 2]>, result: ValueUse },
    /// The count of a shift is not less than the width.
    Shift { bits: u32, count: Detail<i64>, result: ValueUse },
    /// A builtin function has arguments for which it is not defined.
    Arguments { fault: ArgumentFault, numbers: Detail<[Number; 2]>, result: ValueUse },
    /// The source of a broadcast is not among the `size` work-items.
    BroadcastOutOfRange { scope: Scope, source: u64, size: u64 },
    /// The source of a shuffle is not among the `size` work-items of the sub-group.
    ShuffleOutOfRange { source: Detail<i64>, size: Detail<u64>, result: ValueUse },
    /// The source of a shuffle or a broadcast does not call it.
    InactiveSource { is_broadcast: bool, source: Detail<u64>, result: ValueUse },
    /// Finite operands gave a NaN or an infinity. Without a `stored` it was compared.
    NotFinite {
        operation: FloatOperation,
        operands: Detail<Vec<Number>>,
        is_nan: bool,
        stored: Option<ValueUse>,
        is_fast_math: bool,
    },
    /// Under fast-math options, a NaN that the kernel was given is tested for.
    NanTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FloatOperation {
    Operator(Operator),
    MultiplyAdd,
    /// To a float type of this many bits.
    Conversion(u32),
    Function(String),
}

/// Each comes with two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArgumentFault {
    /// The lower bound is above the upper.
    Clamp,
    /// The first edge is not below the second.
    Smoothstep,
    /// The end of the field is beyond the width.
    BitField,
    /// The angle's magnitude is above the limit.
    HalfAngle,
    /// The size of a cluster does not divide that of a sub-group.
    ClusterSize,
    /// A coordinate of the source is not below the group's size in that dimension.
    BroadcastCoordinate,
}

/// A float is kept as its bits, since JSON has no infinity.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Number {
    Signed(i64),
    Unsigned(u64),
    Float(u32),
    Double(u64),
}
