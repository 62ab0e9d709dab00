//! The `convert_` functions, with saturation and rounding.

use clsan_ir::{Binary, Builder, Cast, Type, Unary, Value};

use super::call::{lanewise, width_suffix};
use super::float::fraction_bits;
use super::{Call, Lanes, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    /// In the order of SPIR-V's `FPRoundingMode`.
    pub const ALL: [Self; 4] = [Self::NearestEven, Self::TowardZero, Self::Up, Self::Down];

    pub fn suffix(self) -> &'static str {
        ["_rte", "_rtz", "_rtp", "_rtn"][self as usize]
    }

    /// Takes the mode off the end of a function's name.
    pub fn split(name: &str) -> (&str, Option<Self>) {
        Self::ALL
            .into_iter()
            .find_map(|mode| Some((name.strip_suffix(mode.suffix())?, Some(mode))))
            .unwrap_or((name, None))
    }
}

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    let (name, rounding) = Rounding::split(call.name.strip_prefix("convert_")?);
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let type_name = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let [source] = call.args else { return None };
    if width_suffix(&name[type_name.len()..])? != source.lanes.len() {
        return None;
    }
    let from = source.scalar()?;
    let to = Scalar::from_name(type_name)?;
    lanewise(call.args, |row| Some(convert(b, row[0], from, to, rounding, saturate)))
}

pub fn convert(b: &mut Builder, x: Value, from: Scalar, to: Scalar, mode: Option<Rounding>, saturate: bool) -> Value {
    match (from.is_float(), to.is_float()) {
        (false, false) if saturate => saturate_integer(b, x, from, to),
        (false, false) => b.resize(x, to.ty(), from.is_signed()),
        (true, false) => float_to_integer(b, x, to, mode, saturate),
        (false, true) => integer_to_float(b, x, from.is_signed(), to.ty(), mode),
        (true, true) => float_to_float(b, x, to.ty(), mode),
    }
}

/// The least and the greatest value of an integer type.
fn range(scalar: Scalar) -> (i64, u64) {
    let mask = scalar.ty().mask();
    if scalar.is_signed() { (!(mask >> 1) as i64, mask >> 1) } else { (0, mask) }
}

fn saturate_integer(b: &mut Builder, mut x: Value, from: Scalar, to: Scalar) -> Value {
    let (from_least, from_greatest) = range(from);
    let (least, greatest) = range(to);
    if from_least < least {
        x = b.binary_imm(Binary::SMax, x, least as u64);
    }
    if from_greatest > greatest {
        x = b.binary_imm(if from.is_signed() { Binary::SMin } else { Binary::UMin }, x, greatest);
    }
    b.resize(x, to.ty(), from.is_signed())
}

fn float_to_integer(b: &mut Builder, x: Value, to: Scalar, rounding: Option<Rounding>, saturate: bool) -> Value {
    let x = b.widen(x);
    let whole = match rounding {
        None | Some(Rounding::TowardZero) => x,
        Some(Rounding::NearestEven) => b.unary(Unary::Rint, x),
        Some(Rounding::Up) => b.unary(Unary::Ceil, x),
        Some(Rounding::Down) => b.unary(Unary::Floor, x),
    };
    let cast = match (to.is_signed(), saturate) {
        (true, true) => Cast::FloatToSignedSat,
        (true, false) => Cast::FloatToSigned,
        (false, true) => Cast::FloatToUnsignedSat,
        (false, false) => Cast::FloatToUnsigned,
    };
    b.cast(cast, whole, to.ty())
}

/// The suffix of the library function for a directed rounding mode. Plain casts round to nearest even.
fn directed(rounding: Option<Rounding>) -> Option<&'static str> {
    rounding.filter(|&mode| mode != Rounding::NearestEven).map(Rounding::suffix)
}

fn integer_to_float(b: &mut Builder, x: Value, signed: bool, to: Type, rounding: Option<Rounding>) -> Value {
    let cast = if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat };
    if to == Type::I16 {
        // An integer that a float cannot hold exactly is far past the largest half either way.
        let float = b.cast(cast, x, Type::F32);
        return float_to_float(b, float, to, rounding);
    }
    match directed(rounding).filter(|_| b.ty(x).bits() > fraction_bits(to)) {
        Some(suffix) => {
            let long = b.resize(x, Type::I64, signed);
            let source = if signed { "long" } else { "ulong" };
            let target = Scalar::Float(to).name();
            b.libcall(&format!("{source}_to_{target}{suffix}"), &[long], to)
        }
        None => b.cast(cast, x, to),
    }
}

pub fn float_to_float(b: &mut Builder, x: Value, to: Type, rounding: Option<Rounding>) -> Value {
    let from = b.ty(x);
    if from == to {
        return x;
    }
    let x = b.widen(x);
    match directed(rounding).filter(|_| to.bits() < from.bits()) {
        Some(suffix) => {
            let double = b.cast(Cast::Float, x, Type::F64);
            b.libcall(&format!("double_to_{}{suffix}", Scalar::Float(to).name()), &[double], to)
        }
        None => b.round_to(x, to),
    }
}
