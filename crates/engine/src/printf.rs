//! OpenCL's `printf`: C's, with vectors, and never affected by the host program's locale.

use clsan_ir::Type;
use half::f16;

/// The greatest width or precision, so that one call cannot ask for unbounded output.
const LARGEST_FIELD: usize = 4096;

type Lane = (Type, u64);

/// Appends the text to `out`. Each argument is a list of lanes, and `string_at` reads the string at an address.
/// Stops and gives false at a conversion that is malformed, lacks its argument or does not fit it.
pub fn format(
    format: &[u8],
    args: &[Vec<Lane>],
    string_at: &mut dyn FnMut(u64) -> Option<Vec<u8>>,
    out: &mut Vec<u8>,
) -> bool {
    let (mut rest, mut args) = (format, args.iter());
    while let Some((&byte, tail)) = rest.split_first() {
        rest = tail;
        if byte != b'%' || eat(&mut rest, b"%") {
            out.push(byte);
            continue;
        }
        let (Some(conversion), Some(lanes)) = (Conversion::parse(&mut rest), args.next()) else { return false };
        if lanes.len() != conversion.lanes {
            return false;
        }
        for (index, &lane) in lanes.iter().enumerate() {
            let Some(field) = conversion.field(lane, string_at) else { return false };
            out.extend((index > 0).then_some(b','));
            conversion.pad(&field, out);
        }
    }
    true
}

fn eat(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix).map(|tail| *rest = tail).is_some()
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| wanted.contains(byte)).count());
    taken
}

/// No digits count as 0.
fn number(rest: &mut &[u8]) -> usize {
    let digits = take_while(rest, b"0123456789");
    digits.iter().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(LARGEST_FIELD))
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// The integer type that the length modifier names.
    length: Option<Type>,
    letter: u8,
}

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

impl<'a> Conversion<'a> {
    fn parse(rest: &mut &'a [u8]) -> Option<Self> {
        let (flags, width) = (take_while(rest, b"-+ #0"), number(rest));
        let precision = eat(rest, b".").then(|| number(rest));
        let lanes = if eat(rest, b"v") { number(rest) } else { 1 };
        let length = match take_while(rest, b"hlz") {
            b"" => None,
            b"hh" => Some(Type::I8),
            b"h" => Some(Type::I16),
            b"hl" => Some(Type::I32),
            // OpenCL has only the first, but drivers take the others too.
            b"l" | b"ll" | b"z" => Some(Type::I64),
            _ => return None,
        };
        let letter = *rest.split_off_first()?;
        Some(Self { flags, width, precision, lanes, length, letter })
    }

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

    fn field(&self, (ty, bits): Lane, string_at: &mut dyn FnMut(u64) -> Option<Vec<u8>>) -> Option<Field> {
        let mut field = match (self.letter.to_ascii_lowercase(), ty) {
            (b'a' | b'e' | b'f' | b'g', Type::F64) => self.float(f64::from_bits(bits)),
            (b'a' | b'e' | b'f' | b'g', Type::F32) => self.float(f32::from_bits(bits as u32).into()),
            (b'a' | b'e' | b'f' | b'g', Type::I16) => self.float(f16::from_bits(bits as u16).into()),
            _ if ty.is_float() => return None,
            _ => match self.letter {
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.integer(ty, bits),
                b'c' => Field::text([bits as u8]),
                b'p' => Field::text(format!("{bits:#x}")),
                b's' if ty.is_pointer() => {
                    let mut text = string_at(bits)?;
                    text.truncate(self.precision.unwrap_or(usize::MAX));
                    Field::text(text)
                }
                _ => return None,
            },
        };
        if self.letter.is_ascii_uppercase() {
            field.prefix.make_ascii_uppercase();
            field.body.make_ascii_uppercase();
        }
        Some(field)
    }

    fn integer(&self, passed: Type, bits: u64) -> Field {
        let named = self.length.unwrap_or(if self.lanes > 1 { passed } else { Type::I32 });
        let ty = if named.bits() < passed.bits() { named } else { passed };
        let (signed, bits) = (ty.signed(bits), bits & ty.mask());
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
        let (magnitude, precision) = (number.abs(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
            b'a' => {
                prefix += "0x";
                hexadecimal(magnitude, self.precision)
            }
            b'e' => scientific(magnitude, precision),
            b'f' => (format!("{magnitude:.precision$}"), String::new()),
            _ => shortest_style(magnitude, precision.max(1), self.has(b'#')),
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

fn shortest_style(magnitude: f64, significant: usize, keep_zeros: bool) -> (String, String) {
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
    let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let power = if magnitude == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let shown = precision.unwrap_or(DIGITS);
    let unit = (1u64 << (4 * DIGITS.saturating_sub(shown))) as f64;
    let significand = u64::from(biased > 0) << 52 | fraction;
    let rounded = ((significand as f64 / unit).round_ties_even() * unit) as u64;
    let mut digits = format!("{:x}.{:0<shown$}", rounded >> 52, format!("{:013x}", rounded & ((1 << 52) - 1)));
    digits.truncate(if shown == 0 { 1 } else { 2 + shown });
    (if precision.is_some() { digits } else { without_trailing_zeros(&digits) }, format!("p{power:+}"))
}

#[cfg(test)]
mod tests {
    use std::ffi::{CStr, CString};

    use clsan_ir::Space;

    use super::*;

    fn printed(text: &str, args: &[Vec<Lane>]) -> Option<String> {
        let mut out = Vec::new();
        let mut string_at = |address| (address == 8).then(|| b"kernel".to_vec());
        format(text.as_bytes(), args, &mut string_at, &mut out).then(|| String::from_utf8(out).unwrap())
    }

    /// What the C library prints for one argument.
    macro_rules! c_printed {
        ($format:expr, $argument:expr) => {{
            let (format, mut buffer) = (CString::new($format).unwrap(), [0u8; 512]);
            // SAFETY: the size is the buffer's, and each caller's format takes one argument of the type it passes.
            unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), $argument) };
            CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().to_owned()
        }};
    }

    fn conversions(letters: &str) -> Vec<String> {
        let shapes = ["", "+", " ", "#", "#.0", ".0", ".1", "012", "-12", "+012.3", "#20.15", ".20"];
        shapes.iter().flat_map(|shape| letters.split(' ').map(move |letter| format!("[%{shape}{letter}]"))).collect()
    }

    #[test]
    fn scalars_print_as_in_c() {
        let floats = [0.0, -0.0, 1.0, 0.5, 2.5, -1234.5678, 0.0001, 0.00001234, 123456.0, 9.96e20, 5e-324, 1.0 / 3.0];
        for text in conversions("a A e E f F g G") {
            for number in floats.into_iter().chain([f64::MAX, f64::NEG_INFINITY, f64::NAN]) {
                let ours = printed(&text, &[vec![(Type::F64, number.to_bits())]]);
                assert_eq!(ours.unwrap(), c_printed!(&*text, number), "{text} of {number:e}");
            }
        }
        for text in conversions("d u o x X hhd hu ld lx") {
            for number in [0, 1, -1, 8, 200, -70000, i64::MIN] {
                let ours = printed(&text, &[vec![(Type::I64, number as u64)]]);
                assert_eq!(ours.unwrap(), c_printed!(&*text, number), "{text} of {number}");
            }
        }
    }

    #[test]
    fn vectors_strings_and_characters_print() {
        let (bytes, halves) = (vec![(Type::I8, 0xFA), (Type::I8, 7)], vec![(Type::I16, 0x3E00); 3]);
        assert_eq!(
            printed("%#v2hhx %v2hhd %4.1v3hf", &[bytes.clone(), bytes, halves]).unwrap(),
            "0xfa,0x7 -6,7  1.5, 1.5, 1.5"
        );
        let args = [vec![(Type::Ptr(Space::Constant), 8)], vec![(Type::I32, 65)]];
        assert_eq!(printed("%-6.4s|%2c 5%%", &args).unwrap(), "kern  | A 5%");
    }

    #[test]
    fn bad_formats_fail_and_huge_fields_are_cut() {
        let int = [vec![(Type::I32, 1)]];
        for text in ["%", "%d%d", "%q", "%n", "%*d", "%v4hld", "%f", "%s", "%hhhd"] {
            assert_eq!(printed(text, &int), None, "{text}");
        }
        assert_eq!(printed("%99999999999999999999999d", &int).unwrap().len(), LARGEST_FIELD);
    }
}
