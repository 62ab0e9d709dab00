//! A conversion specification, and whether an argument fits it.

use clsan_diagnostic::problem::kernel::FormatDefect;
use clsan_ir::{Space, Type};

use super::Argument;

/// The greatest width or precision, so that one call cannot ask for unbounded output.
pub const MAX_FIELD: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Integer,
    Float,
    Character,
    String,
    Pointer,
}

/// What follows a `%`.
#[derive(Clone)]
pub struct Conversion<'a> {
    pub flags: &'a [u8],
    pub width: usize,
    pub precision: Option<usize>,
    /// Whether the width, and the precision, is a `*`.
    pub stars: [bool; 2],
    /// The number in the vector specifier.
    pub lanes: Option<usize>,
    /// The integer type that the length modifier names.
    pub length: Option<Type>,
    has_unknown_length: bool,
    /// 0 when the format ends first.
    pub letter: u8,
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
    digits.iter().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

impl<'a> Conversion<'a> {
    pub fn parse(rest: &mut &'a [u8]) -> Self {
        let flags = take_while(rest, b"-+ #0");
        let mut stars = [eat(rest, b"*"), false];
        let width = number(rest);
        let precision = eat(rest, b".").then(|| {
            stars[1] = eat(rest, b"*");
            number(rest)
        });
        let lanes = eat(rest, b"v").then(|| number(rest));
        let modifier = take_while(rest, b"hlzjtL");
        let length = match modifier {
            b"hh" => Some(Type::I8),
            b"h" => Some(Type::I16),
            b"hl" => Some(Type::I32),
            // OpenCL has only the first, but drivers take the others too, and SYCL programs use them.
            b"l" | b"ll" | b"z" | b"j" | b"t" => Some(Type::I64),
            _ => None,
        };
        let has_unknown_length = length.is_none() && !modifier.is_empty();
        let letter = rest.split_off_first().copied().unwrap_or(0);
        Self { flags, width, precision, stars, lanes, length, has_unknown_length, letter }
    }

    pub fn class(&self) -> Option<Class> {
        Some(match self.letter {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => Class::Integer,
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => Class::Float,
            b'c' => Class::Character,
            b's' => Class::String,
            b'p' => Class::Pointer,
            _ => return None,
        })
    }

    /// Why OpenCL C has no such conversion, whatever the argument.
    pub fn defect(&self) -> Option<FormatDefect> {
        let takes_numbers = matches!(self.class(), Some(Class::Integer | Class::Float));
        Some(match (self.class(), self.lanes, self.length) {
            (None, ..) if self.letter == b'n' => FormatDefect::PercentN,
            (None, ..) => FormatDefect::NoLetter,
            _ if self.stars.contains(&true) => FormatDefect::Star,
            _ if self.has_unknown_length => FormatDefect::UnknownLength,
            (_, Some(_), _) if !takes_numbers => FormatDefect::VectorOfNonNumbers,
            (_, _, Some(_)) if !takes_numbers => FormatDefect::LengthOnNonNumber,
            (_, Some(lanes), _) if ![2, 3, 4, 8, 16].contains(&lanes) => FormatDefect::LaneCount,
            (_, Some(_), None) => FormatDefect::VectorWithoutLength,
            (_, None, Some(Type::I32)) => FormatDefect::HlOnScalar,
            (Some(Class::Float), _, Some(Type::I8)) => FormatDefect::HhOnFloat,
            _ => return None,
        })
    }

    /// Signedness does not count, and scalars are promoted as in C.
    pub fn fits(&self, argument: &Argument) -> bool {
        let ty = argument.ty;
        if argument.lanes.len() != self.lanes.unwrap_or(1) {
            return false;
        }
        let is_wide = self.length == Some(Type::I64);
        match self.class() {
            Some(class) if argument.is_float() != (class == Class::Float) => false,
            Some(_) if self.lanes.is_some() => self.length == Some(ty.as_int()),
            Some(Class::Float) => true,
            // Some devices have local and private pointers of 32 bits.
            Some(Class::Integer) if ty.is_pointer() => {
                is_wide && !matches!(ty, Type::Ptr(Space::Local | Space::Private))
            }
            Some(Class::Integer | Class::Character) => ty.is_int() && is_wide == (ty == Type::I64),
            Some(Class::Pointer) => ty.bits() == 64,
            Some(Class::String) => ty.is_pointer(),
            None => false,
        }
    }

    /// The conversion most like this one that fits the argument.
    pub fn adapted_to(&self, argument: &Argument) -> Self {
        let is_vector = argument.lanes.len() > 1;
        let letter = match self.class() {
            Some(Class::Float) if argument.is_float() => self.letter,
            _ if argument.is_float() => b'f',
            Some(Class::String) if argument.ty.is_pointer() => b's',
            _ if argument.ty.is_pointer() => b'p',
            Some(Class::Integer) => self.letter,
            Some(Class::Character) if !is_vector && argument.ty != Type::I64 => b'c',
            _ => b'd',
        };
        Self {
            precision: self.precision.filter(|_| letter == self.letter),
            lanes: is_vector.then_some(argument.lanes.len()),
            length: (is_vector || argument.ty == Type::I64).then_some(argument.ty.as_int()),
            letter,
            ..*self
        }
    }

    /// The specification without its flags, width and precision.
    pub fn spelling(&self) -> String {
        let vector = self.lanes.map(|lanes| format!("v{lanes}")).unwrap_or_default();
        let length = match self.length {
            None => "",
            Some(Type::I8) => "hh",
            Some(Type::I16) => "h",
            Some(Type::I32) => "hl",
            Some(_) => "l",
        };
        format!("%{vector}{length}{}", char::from(self.letter))
    }
}
