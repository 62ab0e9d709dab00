//! Integers of 128 bits, as two words. clang gives that width to `long long`, and so to every `ULL` literal.

use clsan_ir::{Binary, Builder, Cast, Compare, Type, Unary, Value};

use super::Lanes;
use crate::builtins::integer::{funnel_shift, sign_mask};

#[derive(Clone, Copy)]
pub struct Int128 {
    pub low: Value,
    high: Value,
}

const TWO_TO_64: f64 = (1u128 << 64) as f64;

impl Int128 {
    pub fn of(lanes: &[Value]) -> Option<Self> {
        let &[low, high] = lanes else { return None };
        Some(Self { low, high })
    }

    pub fn lanes(self) -> Lanes {
        vec![self.low, self.high]
    }

    pub fn extend(b: &mut Builder, narrow: Value, signed: bool) -> Self {
        let low = b.resize(narrow, Type::I64, signed);
        Self { low, high: if signed { sign_mask(b, low) } else { b.i64(0) } }
    }

    pub fn binary(self, b: &mut Builder, op: Binary, other: Self) -> Option<Self> {
        use Binary::*;
        Some(match op {
            And | Or | Xor => self.each_word(b, op, other),
            Add | Sub => self.add_or_subtract(b, op, other),
            Mul => self.multiply(b, other),
            Shl | LShr | AShr => self.shift(b, op, other.low),
            UDiv | URem => self.divide(b, op, other),
            SDiv | SRem => {
                let signs = if op == SDiv { b.xor(self.high, other.high) } else { self.high };
                let dividend = self.magnitude(b);
                let divisor = other.magnitude(b);
                dividend.divide(b, if op == SDiv { UDiv } else { URem }, divisor).with_sign_of(b, signs)
            }
            _ => return None,
        })
    }

    pub fn compare(self, b: &mut Builder, op: Compare, other: Self) -> Option<Value> {
        use Compare::*;
        let (on_high, on_low) = match op {
            Eq | Ne => {
                let differences = self.each_word(b, Binary::Xor, other).any_bits(b);
                return Some(b.compare_imm(op, differences, 0));
            }
            ULt | ULe => (ULt, op),
            SLt => (SLt, ULt),
            SLe => (SLt, ULe),
            _ => return None,
        };
        let is_tied = b.compare(Eq, self.high, other.high);
        let by_low = b.compare(on_low, self.low, other.low);
        let by_high = b.compare(on_high, self.high, other.high);
        Some(b.select(is_tied, by_low, by_high))
    }

    /// `op` is `Clz`, `Ctz` or `Popcount`.
    pub fn count(self, b: &mut Builder, op: Unary) -> Self {
        let (first, second) = if op == Unary::Clz { (self.high, self.low) } else { (self.low, self.high) };
        let [in_first, in_second] = [first, second].map(|word| b.unary(op, word));
        let in_both = b.add(in_first, in_second);
        let goes_on = if op == Unary::Popcount { b.bool(true) } else { b.compare_imm(Compare::Eq, first, 0) };
        let count = b.select(goes_on, in_both, in_first);
        Self::extend(b, count, false)
    }

    pub fn convert_to_float(self, b: &mut Builder, ty: Type, signed: bool) -> Value {
        let magnitude = if signed { self.magnitude(b) } else { self };
        // The top 64 bits round as all 128 would, given a sticky bit for those that are cut off.
        let zeros = b.unary(Unary::Clz, magnitude.high);
        let word = b.i64(64);
        let excess = b.sub(word, zeros);
        let top = magnitude.shift(b, Binary::LShr, excess).low;
        let cut_off = Self::extend(b, magnitude.low, false).shift(b, Binary::Shl, zeros).low;
        let is_inexact = b.compare_imm(Compare::Ne, cut_off, 0);
        let sticky = b.resize(is_inexact, Type::I64, false);
        let top = b.or(top, sticky);
        let rounded = b.cast(Cast::UnsignedToFloat, top, ty);

        let exponent = b.binary_imm(Binary::Add, excess, f64::MAX_EXP as u64 - 1);
        let power = b.binary_imm(Binary::Shl, exponent, u64::from(f64::MANTISSA_DIGITS) - 1);
        let sign = b.binary_imm(Binary::And, self.high, u64::from(signed) << 63);
        let scale = b.or(power, sign);
        let scale = b.bitcast(scale, Type::F64);
        let scale = b.cast(Cast::Float, scale, ty);
        b.binary(Binary::FMul, rounded, scale)
    }

    pub fn from_float(b: &mut Builder, number: Value, signed: bool) -> Self {
        let number = b.cast(Cast::Float, number, Type::F64);
        let magnitude = if signed { b.unary(Unary::FAbs, number) } else { number };
        let word = b.float(Type::F64, TWO_TO_64);
        let words = b.binary(Binary::FDiv, magnitude, word);
        let words = b.unary(Unary::FTrunc, words);
        let taken = b.binary(Binary::FMul, words, word);
        let rest = b.binary(Binary::FSub, magnitude, taken);
        let [low, high] = [rest, words].map(|part| b.cast(Cast::FloatToUnsigned, part, Type::I64));
        let sign = b.bitcast(number, Type::I64);
        if signed { Self { low, high }.with_sign_of(b, sign) } else { Self { low, high } }
    }

    fn each_word(self, b: &mut Builder, op: Binary, other: Self) -> Self {
        Self { low: b.binary(op, self.low, other.low), high: b.binary(op, self.high, other.high) }
    }

    fn any_bits(self, b: &mut Builder) -> Value {
        b.or(self.low, self.high)
    }

    fn add_or_subtract(self, b: &mut Builder, op: Binary, other: Self) -> Self {
        let Self { low, high } = self.each_word(b, op, other);
        let carries = b.compare(Compare::ULt, if op == Binary::Add { low } else { self.low }, other.low);
        let carry = b.resize(carries, Type::I64, false);
        Self { low, high: b.binary(op, high, carry) }
    }

    fn multiply(self, b: &mut Builder, other: Self) -> Self {
        let carry = b.binary(Binary::UMulHi, self.low, other.low);
        let crossed = self.each_word(b, Binary::Mul, Self { low: other.high, high: other.low });
        let crossed = b.add(crossed.low, crossed.high);
        Self { low: b.mul(self.low, other.low), high: b.add(carry, crossed) }
    }

    /// The count is taken modulo 128.
    fn shift(self, b: &mut Builder, op: Binary, count: Value) -> Self {
        use Binary::{AShr, LShr, Shl};
        // Bits are shifted out of the word `source`, and into the word `target`.
        let (source, target, toward) = if op == Shl { (self.low, self.high, Shl) } else { (self.high, self.low, LShr) };
        let shifted_source = b.binary(op, source, count);
        let taken = funnel_shift(b, toward, target, source, count);
        let fill = if op == AShr { sign_mask(b, source) } else { b.i64(0) };
        let whole_words = b.binary_imm(Binary::And, count, 64);
        let is_far = b.compare_imm(Compare::Ne, whole_words, 0);
        let source = b.select(is_far, fill, shifted_source);
        let target = b.select(is_far, shifted_source, taken);
        if op == Shl { Self { low: source, high: target } } else { Self { low: target, high: source } }
    }

    fn divide(self, b: &mut Builder, op: Binary, divisor: Self) -> Self {
        // The checks see this 64-bit division, whose divisor is 0 just when the real one is. It is also the answer
        // when both high words are 0.
        let divisor_bits = divisor.any_bits(b);
        let narrow = b.binary(op, self.low, divisor_bits);
        if [self.high, divisor.high].map(|word| b.bits(word)) == [Some(0); 2] {
            return Self::extend(b, narrow, false);
        }
        let words = [self.low, self.high, divisor.low, divisor.high];
        let [low, high] = ["quotient128_low", "quotient128_high"].map(|name| b.libcall(name, &words, Type::I64));
        let mut result = Self { low, high };
        if op != Binary::UDiv {
            let product = divisor.multiply(b, result);
            result = self.add_or_subtract(b, Binary::Sub, product);
        }
        // The checks report an undefined quotient where it is used, so the result must depend on it.
        let is_by_zero = b.compare_imm(Compare::Eq, divisor_bits, 0);
        let [low, high] = [result.low, result.high].map(|half| b.select(is_by_zero, narrow, half));
        Self { low, high }
    }

    pub fn magnitude(self, b: &mut Builder) -> Self {
        self.with_sign_of(b, self.high)
    }

    /// Negates it if the top bit of `word` is set.
    fn with_sign_of(self, b: &mut Builder, word: Value) -> Self {
        let mask = sign_mask(b, word);
        let mask = Self { low: mask, high: mask };
        self.each_word(b, Binary::Xor, mask).add_or_subtract(b, Binary::Sub, mask)
    }
}
