//! Accesses that their object does not allow.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{HostMemory, ObjectName, Part};
use crate::{Detail, Location, Stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
}

impl Operation {
    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Violation {
    /// Outside the object.
    Overrun(Distance, ObjectName, Detail<Offsets>),
    /// Inside a multidimensional array, but outside the row that the pointer came from.
    RowOverrun(Distance, ObjectName, Detail<InnerArray>),
    /// The same for an inner array whose elements are arrays.
    PlaneOverrun(Distance, ObjectName, Detail<InnerArray>),
    /// Inside a struct, but outside the array member that the pointer came from.
    FieldOverrun { distance: Distance, field: String, record: String, array: Detail<InnerArray> },
    /// Inside a SYCL buffer, but outside its accessor's range.
    AccessorRange(ObjectName, Detail<Accessor>),
    /// With the stack that freed it.
    Freed(ObjectName, Detail<Stack>),
    /// In a private variable whose function has returned.
    UseAfterReturn(ObjectName),
    /// In a private variable whose block has ended.
    UseAfterScope(ObjectName),
    /// Through a pointer to the first of these address spaces, in an object of the second.
    WrongSpace(ObjectName, [String; 2]),
    /// A write to constant memory or to an argument that is passed by value.
    Constant(ObjectName),
    /// Against the flags that the memory was created with.
    Forbidden { name: ObjectName, is_write_only: bool },
    /// In a block that is no argument, and that the launch was not told of.
    Undeclared(ObjectName),
    /// At an offset that is not a multiple of `align`.
    Misaligned { name: ObjectName, offset: i64, align: u64 },
    /// Through a pointer into host memory.
    HostPointer(HostMemory),
    /// Through the argument of this index, which is null.
    NullArgument(ObjectName, Detail<usize>),
    /// Through another null pointer.
    Null { address: Detail<i64> },
    /// Through an argument that points to no memory.
    DanglingArgument(ObjectName),
    /// Through another pointer to no memory.
    WildPointer,
}

/// Where an access lies relative to the bytes that it should have stayed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Distance {
    /// It starts this many bytes before their start.
    Before(u64),
    /// It starts this many bytes after their end.
    After(u64),
    /// It starts inside them, and this many of its bytes are past their end.
    Straddles(u64),
}

impl Distance {
    /// For `bytes` bytes at `offset` that do not lie within `size`.
    pub fn new(offset: i64, bytes: u64, size: u64) -> Self {
        match u64::try_from(offset) {
            Err(_) => Self::Before(offset.unsigned_abs()),
            Ok(offset) if offset >= size => Self::After(offset - size),
            Ok(offset) => Self::Straddles(bytes - (size - offset)),
        }
    }
}

/// The byte offsets of the first and the last access of an overrun, and the bytes that all its accesses span.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offsets {
    pub first: i64,
    pub last: i64,
    pub span: Range<i64>,
}

/// An array inside a larger object, and an access outside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InnerArray {
    pub size: u64,
    pub element_size: u64,
    pub declared: Option<Location>,
    /// The access's offset from the start of the array.
    pub offset: i64,
    /// The part of the object that the access reaches instead.
    pub lands_in: Option<Part>,
}

/// A SYCL accessor, and an access outside its range. The vectors are empty if they are unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accessor {
    pub range: Vec<u64>,
    pub buffer_range: Vec<u64>,
    pub origin: Vec<u64>,
    /// The dimension whose index is too large, and the access's offset in the buffer.
    pub dimension: usize,
    pub offset: u64,
}
