//! The types of values.

use crate::named_enum;

named_enum! {
    /// An OpenCL address space. The variants are in the order of their numbers on SPIR targets.
    Space {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
    }
}

impl Space {
    /// The space with this number on SPIR targets, as in `addrspace(1)`.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number as usize).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I1,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A host address, 64 bits wide in every address space.
    Ptr(Space),
}

impl Type {
    /// For pointers that only instrumentation uses, such as those to shadow memory.
    pub const RAW_PTR: Self = Self::Ptr(Space::Generic);

    pub fn int(bits: u32) -> Option<Self> {
        [Self::I1, Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|ty| ty.bits() == bits)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::I1 => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr(_) => 64,
        }
    }

    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Ptr(_))
    }

    pub fn is_int(self) -> bool {
        !self.is_float() && !self.is_pointer()
    }

    /// The integer type of the same width.
    pub fn as_int(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 | Self::Ptr(_) => Self::I64,
            int => int,
        }
    }

    /// All ones, at this width.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads `bits` as a signed number of this width.
    pub fn signed(self, bits: u64) -> i64 {
        let shift = 64 - self.bits();
        (bits << shift) as i64 >> shift
    }
}
