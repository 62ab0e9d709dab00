//! The text of one converted value.

use clsan_ir::Type;
use half::f16;

use super::conversion::{Class, Conversion};

/// A converted value before padding. Zeros may go between its two parts.
struct Field {
    prefix: String,
    body: Vec<u8>,
    takes_zeros: bool,
}

impl Field {
    fn text(body: impl Into<Vec<u8>>) -> Self {
        Self { prefix: String::new(), body: body.into(), takes_zeros: false }
    }
}

impl Conversion<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    /// Appends one lane of an argument that fits the conversion. `text` is the string that a pointer points to.
    pub fn print(&self, ty: Type, bits: u64, text: &[u8], out: &mut Vec<u8>) {
        let mut field = match (self.class(), ty) {
            (Some(Class::Float), Type::F64) => self.float(f64::from_bits(bits)),
            (Some(Class::Float), Type::F32) => self.float(f32::from_bits(bits as u32).into()),
            (Some(Class::Float), _) => self.float(f16::from_bits(bits as u16).into()),
            (Some(Class::Character), _) => Field::text([bits as u8]),
            (Some(Class::Pointer), _) => Field::text(format!("{bits:#x}")),
            (Some(Class::String), _) => Field::text(text),
            (Some(Class::Integer) | None, _) => self.integer(ty, bits),
        };
        if self.letter.is_ascii_uppercase() {
            field.prefix.make_ascii_uppercase();
            field.body.make_ascii_uppercase();
        }
        self.pad(&field, out);
    }

    fn integer(&self, passed: Type, bits: u64) -> Field {
        let named = self.length.unwrap_or(if self.lanes.is_some() { passed } else { Type::I32 });
        let ty = if named.bits() < passed.bits() { named } else { passed };
        let signed = ty.signed(bits);
        let bits = bits & ty.mask();
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", bits.to_string()),
            b'o' => ("", format!("{bits:o}")),
            _ => (if self.has(b'#') && bits != 0 { "0x" } else { "" }, format!("{bits:x}")),
        };
        let significant = digits.trim_start_matches('0');
        let octal_mark = usize::from(self.letter == b'o' && self.has(b'#'));
        let count = self.precision.unwrap_or(1).max(significant.len() + octal_mark);
        let body = format!("{significant:0>count$}").into();
        Field { prefix: prefix.into(), body, takes_zeros: self.precision.is_none() }
    }

    fn float(&self, number: f64) -> Field {
        let mut prefix = self.sign(number.is_sign_negative()).to_owned();
        if !number.is_finite() {
            return Field { prefix, ..Field::text(if number.is_nan() { "nan" } else { "inf" }) };
        }
        let magnitude = number.abs();
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
            b'a' => {
                prefix += "0x";
                hexadecimal(magnitude, self.precision)
            }
            b'e' => scientific(magnitude, precision),
            b'f' => (format!("{magnitude:.precision$}"), String::new()),
            _ => general(magnitude, precision.max(1), self.has(b'#')),
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        Field { prefix, body: (digits + &exponent).into(), takes_zeros: true }
    }

    fn pad(&self, field: &Field, out: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(field.prefix.len() + field.body.len());
        let (before, zeros, after) = match (self.has(b'-'), self.has(b'0') && field.takes_zeros) {
            (true, _) => (0, 0, missing),
            (false, true) => (0, missing, 0),
            (false, false) => (missing, 0, 0),
        };
        out.extend(
            std::iter::repeat_n(b' ', before).chain(field.prefix.bytes()).chain(std::iter::repeat_n(b'0', zeros)),
        );
        out.extend(field.body.iter().copied().chain(std::iter::repeat_n(b' ', after)));
    }
}

/// The digits and the power of ten, after rounding.
fn decimal(magnitude: f64, precision: usize) -> (String, i32) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), power.parse().unwrap_or(0))
}

fn scientific(magnitude: f64, precision: usize) -> (String, String) {
    let (digits, power) = decimal(magnitude, precision);
    (digits, format!("e{power:+03}"))
}

/// The `%g` conversion.
fn general(magnitude: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let power = decimal(magnitude, significant - 1).1;
    let (digits, exponent) = match usize::try_from(significant as i32 - 1 - power) {
        Ok(precision) if power >= -4 => (format!("{magnitude:.precision$}"), String::new()),
        _ => scientific(magnitude, significant - 1),
    };
    (if keep_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn without_trailing_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.into()
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let biased = magnitude.to_bits() >> 52;
    let fraction = magnitude.to_bits() & ((1 << 52) - 1);
    let power = if magnitude == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let shown = precision.unwrap_or(DIGITS);
    let unit = (1u64 << (4 * DIGITS.saturating_sub(shown))) as f64;
    let significand = u64::from(biased > 0) << 52 | fraction;
    let rounded = ((significand as f64 / unit).round_ties_even() * unit) as u64;
    let mut digits = format!("{:x}.{:0<shown$}", rounded >> 52, format!("{:013x}", rounded & ((1 << 52) - 1)));
    digits.truncate(if shown == 0 { 1 } else { 2 + shown });
    (if precision.is_some() { digits } else { without_trailing_zeros(&digits) }, format!("p{power:+}"))
}
