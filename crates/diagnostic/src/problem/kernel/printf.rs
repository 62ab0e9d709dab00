//! `printf` conversions that are malformed or do not fit their argument.

use serde::{Deserialize, Serialize};

use crate::Detail;

/// `fitting` is a conversion that would suit the argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FormatFault {
    /// OpenCL C has no such conversion.
    Malformed { defect: Detail<FormatDefect>, fitting: Detail<Option<String>> },
    /// With the number of arguments after the format.
    NoArgument(Detail<usize>),
    /// `position` counts from 1, after the format.
    WrongType { given: PrintedType, position: Detail<usize>, fitting: Detail<String> },
    /// `%s` was given a string that is not a literal.
    NotLiteral,
}

/// Why OpenCL C has no such conversion, whatever the argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FormatDefect {
    PercentN,
    NoLetter,
    Star,
    UnknownLength,
    VectorOfNonNumbers,
    LengthOnNonNumber,
    LaneCount,
    VectorWithoutLength,
    HlOnScalar,
    HhOnFloat,
}

/// An argument's type after C's promotions. The IR does not know its signedness.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PrintedType {
    Pointer,
    Float,
    Long,
    Int,
    /// With the element type and the number of lanes.
    Vector(String, usize),
}
