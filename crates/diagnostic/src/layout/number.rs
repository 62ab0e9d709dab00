//! The scalar types that `type-mismatch` tells apart, and what the values of each look like.

use serde::{Deserialize, Serialize};

use super::{Layout, Shape};

/// Bytes and 16-bit integers are left out, since programs keep anything in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum NumberType {
    Half,
    Float,
    Double,
    Int,
    Uint,
    Long,
    Ulong,
}

/// Fewer values than this may look like two narrower ones by chance.
const MIN_PAIRS: usize = 4;
/// Unsigned integers are the usual home of bit patterns, so a few small ones may be subnormals on purpose.
const MIN_UNSIGNED: usize = 8;

impl NumberType {
    pub fn float(size: u64) -> Option<Self> {
        [Self::Half, Self::Float, Self::Double].into_iter().find(|number| number.size() == size)
    }

    pub fn integer(size: u64, signed: bool) -> Option<Self> {
        let choices = if signed { [Self::Int, Self::Long] } else { [Self::Uint, Self::Ulong] };
        choices.into_iter().find(|number| number.size() == size)
    }

    /// The type of every scalar in a layout, if they all have the same.
    pub fn of(layout: &Layout) -> Option<Self> {
        match &layout.shape {
            Shape::Integer { .. } if layout.name == "cl_half" => Some(Self::Half),
            Shape::Integer { signed } => Self::integer(layout.size, *signed),
            Shape::Float => Self::float(layout.size),
            Shape::Vector { element, .. } | Shape::Array { element, .. } => Self::of(element),
            Shape::Record { fields, .. } => {
                let mut numbers = fields.iter().map(|field| Self::of(&field.layout));
                let first = numbers.next()?;
                first.filter(|_| numbers.all(|number| number == first))
            }
            _ => None,
        }
    }

    pub fn size(self) -> u64 {
        match self {
            Self::Half => 2,
            Self::Float | Self::Int | Self::Uint => 4,
            Self::Double | Self::Long | Self::Ulong => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Uint | Self::Ulong)
    }

    /// Whether the two differ in more than signedness.
    pub fn differs_from(self, other: Self) -> bool {
        (self.size(), self.is_float()) != (other.size(), other.is_float())
    }

    /// The value of the low bytes of `bits`, rounded if it is a large integer.
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::Half => half::f16::from_bits(bits as u16).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            Self::Int => (bits as i32).into(),
            Self::Uint => (bits as u32).into(),
            Self::Long => bits as i64 as f64,
            Self::Ulong => bits as f64,
        }
    }

    /// Whether programs commonly hold this value, and few random bit patterns have it.
    fn is_ordinary(self, bits: u64) -> bool {
        let exponents = match self {
            Self::Half => -10..12,
            Self::Float => -40..40,
            Self::Double => -130..130,
            // The largest that is subnormal as a `float`.
            Self::Int | Self::Uint => 0..23,
            Self::Long | Self::Ulong => 0..31,
        };
        (2_f64.powi(exponents.start)..2_f64.powi(exponents.end)).contains(&self.value(bits).abs())
    }

    /// The values of this type in words of `size` bytes, without zeros and infinities, which suit any reading.
    fn telling_values(self, words: &[u64], size: u64) -> impl Iterator<Item = u64> {
        let mask = u64::MAX >> (64 - 8 * self.size());
        let parts = move |&word: &u64| (0..size).step_by(self.size() as usize).map(move |at| word >> (8 * at) & mask);
        words.iter().flat_map(parts).filter(move |&bits| bits != 0 && !self.value(bits).is_infinite())
    }

    fn is_ordinary_in(self, words: &[u64], size: u64) -> bool {
        let count = self.telling_values(words, size).count();
        let ordinary = self.telling_values(words, size).filter(|&bits| self.is_ordinary(bits)).count();
        count > 0 && 10 * ordinary >= 9 * count
    }

    /// Whether words of a wider type look like several values of this one. A wider value seldom fills both of its ends:
    /// an integer's high bytes repeat its sign, and a float's low bytes are zero or arbitrary.
    fn fills(self, words: &[u64], size: u64) -> bool {
        let is_used = |&&word: &&u64| match self.is_float() {
            true => self.is_ordinary(word),
            false => !matches!((word >> 32) as i32, 0 | -1),
        };
        let nonzero = words.iter().filter(|&&word| word != 0).count();
        self.is_ordinary_in(words, size) && 2 * words.iter().filter(is_used).count() >= nonzero
    }

    /// Whether the values confirm that memory holds this type and not `other`. Each word has the size of the larger.
    pub fn is_evident(self, other: Self, words: &[u64]) -> bool {
        let size = self.size().max(other.size());
        let values = || self.telling_values(words, size);
        let is_confirmed = match (self.is_float(), other.is_float()) {
            (true, false) => true,
            (false, true) if self.is_unsigned() => values().count() >= MIN_UNSIGNED,
            // Bytes that are all ones are a common way to write a NaN.
            (false, true) => values().any(|bits| self.value(bits) != -1.0),
            _ if self.size() < other.size() => values().count() >= 2 * MIN_PAIRS && self.fills(words, size),
            _ => !other.fills(words, size),
        };
        self.differs_from(other) && is_confirmed && self.is_ordinary_in(words, size)
    }
}

#[cfg(test)]
mod tests {
    use super::NumberType::*;

    fn doubles(value: impl Fn(f64) -> f64) -> Vec<u64> {
        (0..32).map(|index| value(index.into()).to_bits()).collect()
    }

    fn float_pairs(value: impl Fn(f32) -> f32) -> Vec<u64> {
        let bits = |index: u8| u64::from(value(index.into()).to_bits());
        (0..32).map(|index| bits(2 * index) | bits(2 * index + 1) << 32).collect()
    }

    #[test]
    fn values_tell_doubles_from_pairs_of_floats() {
        for words in [doubles(|x| x), doubles(|x| x.sin() / 7.0), doubles(|_| 1.0), doubles(|_| 0.1)] {
            assert!(Double.is_evident(Float, &words) && !Float.is_evident(Double, &words));
        }
        for words in [float_pairs(|x| x), float_pairs(|x| x.sin() / 7.0), float_pairs(|_| 1.0)] {
            assert!(Float.is_evident(Double, &words) && !Double.is_evident(Float, &words));
        }
    }

    #[test]
    fn values_tell_longs_from_pairs_of_ints() {
        let longs: Vec<_> = (-8..24_i64).map(|value| value as u64).collect();
        let pairs: Vec<_> = (0..32).map(|value| value << 32 | 7).collect();
        assert!(Long.is_evident(Int, &longs) && !Int.is_evident(Long, &longs));
        assert!(Int.is_evident(Long, &pairs) && !Long.is_evident(Int, &pairs));
    }

    #[test]
    fn zeros_bit_patterns_and_hashes_confirm_nothing() {
        let hashes: Vec<_> = (1..64_u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
        let all = [Half, Float, Double, Int, Uint, Long, Ulong];
        for (written, read) in all.into_iter().flat_map(|written| all.map(|read| (written, read))) {
            assert!(!written.is_evident(read, &[0; 32]) && !written.is_evident(read, &hashes), "{written:?} {read:?}");
        }
        assert!(!Int.is_evident(Float, &[1.5_f32.to_bits().into(); 32]));
        assert!(!Int.is_evident(Float, &[u32::MAX.into(); 32]));
        assert!(!Uint.is_evident(Float, &[1, 2, 3]) && Int.is_evident(Float, &[1, 2, 3]));
    }
}
