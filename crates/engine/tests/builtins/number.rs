//! OpenCL C's scalar types, and their values as bits.

use half::f16;

#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    pub name: &'static str,
    pub bits: u32,
}

const fn number(name: &'static str, bits: u32) -> Number {
    Number { name, bits }
}

pub const SIGNED: [Number; 4] = [number("char", 8), number("short", 16), number("int", 32), number("long", 64)];
pub const UNSIGNED: [Number; 4] = [number("uchar", 8), number("ushort", 16), number("uint", 32), number("ulong", 64)];
pub const FLOATS: [Number; 3] = [number("half", 16), number("float", 32), number("double", 64)];
pub const INT: Number = SIGNED[2];

impl Number {
    pub fn integers() -> impl Iterator<Item = Self> {
        SIGNED.into_iter().chain(UNSIGNED)
    }

    pub fn is_float(self) -> bool {
        FLOATS.contains(&self)
    }

    /// The member of `family` with this many bits.
    pub fn among(family: [Self; 4], bits: u32) -> Option<Self> {
        family.into_iter().find(|number| number.bits == bits)
    }

    pub fn min(self) -> i128 {
        if SIGNED.contains(&self) { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn wrap(self, integer: i128) -> u64 {
        integer as u64 & u64::MAX >> (64 - self.bits)
    }

    pub fn saturate(self, integer: i128) -> i128 {
        integer.clamp(self.min(), self.max())
    }

    pub fn integer(self, bits: u64) -> i128 {
        i128::from(bits) - if i128::from(bits) > self.max() { 1 << self.bits } else { 0 }
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// For a half, this may round twice.
    pub fn round(self, float: f64) -> u64 {
        match self.bits {
            16 => f16::from_f64(float).to_bits().into(),
            32 => (float as f32).to_bits().into(),
            _ => float.to_bits(),
        }
    }

    /// The position of a float among all floats of its type, in order, with both zeros at 0.
    pub fn rank(self, bits: u64) -> i128 {
        let sign = 1 << (self.bits - 1);
        if bits & sign == 0 { bits.into() } else { -i128::from(bits ^ sign) }
    }

    pub fn at_rank(self, rank: i128) -> u64 {
        rank.unsigned_abs() as u64 | u64::from(rank < 0) << (self.bits - 1)
    }

    /// The values that builtins most often get wrong.
    pub fn edges(self) -> Vec<u64> {
        if !self.is_float() {
            return [0, 1, -1, 2, self.min(), self.min() + 1, self.max(), self.max() / 2]
                .map(|it| self.wrap(it))
                .into();
        }
        let infinity = self.round(f64::INFINITY);
        let plain = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, f64::NEG_INFINITY, f64::NAN].map(|it| self.round(it));
        [&plain[..], &[1, self.at_rank(-1), self.round(0.5) - 1, infinity - 1, infinity]].concat()
    }
}
