//! Expands the commonest `float` math functions inline, so that they are vectorised like any arithmetic.
//!
//! Each uses range reduction and a Taylor series in `double` with an error under 2^-30, so the rounded result is within
//! 0.51 ULP. Every tier gets the same code, and so the same bits.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_10, LOG2_E, LOG10_E, PI};

use clsan_ir::{Binary, Builder, Cast, Compare, Function, Inst, Op, Type, Unary, Value};

use crate::emit::{if_else, rewrite_insts};

/// Adding this rounds a double to a whole number, which its low bits then hold.
const ROUNDER: f64 = (3u64 << 51) as f64;
const MANTISSA_BITS: u64 = 52;
/// Below this, the multiple of π's leading bits that range reduction subtracts is exact.
const MAX_ANGLE: f64 = (1 << 20) as f64;
/// π minus [`PI`].
const PI_TAIL: f64 = 1.224_646_799_147_353_2e-16;

pub fn expand(function: &mut Function) {
    rewrite_insts(function, |b, inst, aliases| match expand_call(b, &inst) {
        Some(result) => aliases.set(inst.results[0], result),
        None => b.push(inst),
    });
}

fn expand_call(b: &mut Builder, call: &Inst) -> Option<Value> {
    let Op::LibCall(name) = &call.op else { return None };
    let name = name.strip_suffix("_f32")?;
    let argument = |b: &mut Builder, position: usize| b.cast(Cast::Float, call.args[position], Type::F64);
    let factor = |factors: [(&str, f64); 3]| factors.into_iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    if let Some(factor) = factor([("exp", LOG2_E), ("exp2", 1.0), ("exp10", LOG2_10)]) {
        let x = argument(b, 0);
        let power = b.float_binary_imm(Binary::FMul, x, factor);
        return Some(exp2(b, power));
    }
    let (result, is_usual) = match name {
        "sin" | "cos" => {
            let x = argument(b, 0);
            (sine(b, x, name == "cos"), is_between(b, -MAX_ANGLE, x, MAX_ANGLE))
        }
        "pow" | "powr" => {
            let [x, y] = [0, 1].map(|position| argument(b, position));
            let logarithm = logarithm(b, x, LOG2_E);
            let magnitude = b.unary(Unary::FAbs, y);
            let power = b.binary(Binary::FMul, logarithm, y);
            let base = is_between(b, 0.0, x, f64::INFINITY);
            let exponent = is_between(b, -1.0, magnitude, f64::INFINITY);
            (exp2(b, power), b.and(base, exponent))
        }
        _ => {
            let factor = factor([("log", 1.0), ("log2", LOG2_E), ("log10", LOG10_E)])?;
            let x = argument(b, 0);
            let logarithm = logarithm(b, x, factor);
            (narrow(b, logarithm), is_between(b, 0.0, x, f64::INFINITY))
        }
    };
    // Unusual arguments go to the library.
    Some(if_else(b, is_usual, |_| vec![result], |b| vec![b.value(call.op.clone(), &call.args, Type::F32)])[0])
}

fn narrow(b: &mut Builder, x: Value) -> Value {
    b.cast(Cast::Float, x, Type::F32)
}

fn is_between(b: &mut Builder, low: f64, x: Value, high: f64) -> Value {
    let [low, high] = [low, high].map(|bound| b.float(Type::F64, bound));
    let above = b.compare(Compare::FLt, low, x);
    let below = b.compare(Compare::FLt, x, high);
    b.and(above, below)
}

/// The sum of `coefficient(n) * x^n` up to this degree.
fn series(b: &mut Builder, x: Value, degree: u32, coefficient: impl Fn(u32) -> f64) -> Value {
    (0..degree).rev().fold(b.float(Type::F64, coefficient(degree)), |sum, power| {
        let coefficient = b.float(Type::F64, coefficient(power));
        b.mad(sum, x, coefficient)
    })
}

/// The nearest whole number, as a double and in the low bits of an integer.
fn round(b: &mut Builder, x: Value) -> (Value, Value) {
    let shifted = b.float_binary_imm(Binary::FAdd, x, ROUNDER);
    (b.float_binary_imm(Binary::FSub, shifted, ROUNDER), b.bitcast(shifted, Type::I64))
}

/// Returns a `float`.
fn exp2(b: &mut Builder, mut power: Value) -> Value {
    // Beyond these a float is 0 or infinite. Unlike `fmin`, this keeps a NaN.
    let [low, high] = [-200.0, 200.0].map(|bound| b.float(Type::F64, bound));
    let is_low = b.compare(Compare::FLt, power, low);
    let is_high = b.compare(Compare::FLt, high, power);
    power = b.select(is_low, low, power);
    power = b.select(is_high, high, power);
    let (whole, bits) = round(b, power);
    let rest = b.binary(Binary::FSub, power, whole);
    let sum = series(b, rest, 8, |n| LN_2.powi(n as i32) / factorial(n));
    let exponent = b.binary_imm(Binary::Shl, bits, MANTISSA_BITS);
    let scale = b.binary_imm(Binary::Add, exponent, 1f64.to_bits());
    let scale = b.bitcast(scale, Type::F64);
    let result = b.binary(Binary::FMul, sum, scale);
    narrow(b, result)
}

/// The natural logarithm of a positive number, times a factor.
fn logarithm(b: &mut Builder, x: Value, factor: f64) -> Value {
    let bits = b.bitcast(x, Type::I64);
    let above = b.binary_imm(Binary::Sub, bits, FRAC_1_SQRT_2.to_bits());
    let exponent = b.binary_imm(Binary::AShr, above, MANTISSA_BITS);
    let scale = b.binary_imm(Binary::And, above, u64::MAX << MANTISSA_BITS);
    let mantissa = b.sub(bits, scale);
    let mantissa = b.bitcast(mantissa, Type::F64);
    let less = b.float_binary_imm(Binary::FSub, mantissa, 1.0);
    let more = b.float_binary_imm(Binary::FAdd, mantissa, 1.0);
    let ratio = b.binary(Binary::FDiv, less, more);
    let square = b.binary(Binary::FMul, ratio, ratio);
    let sum = series(b, square, 7, |n| 2.0 * factor / f64::from(2 * n + 1));
    let exponent = b.resize(exponent, Type::I32, true);
    let exponent = b.cast(Cast::SignedToFloat, exponent, Type::F64);
    let whole = b.float_binary_imm(Binary::FMul, exponent, LN_2 * factor);
    b.mad(sum, ratio, whole)
}

/// Returns a `float`. A cosine is a sine that is π/2 ahead.
fn sine(b: &mut Builder, x: Value, is_cosine: bool) -> Value {
    let mut turns = b.float_binary_imm(Binary::FMul, x, FRAC_1_PI);
    if is_cosine {
        turns = b.float_binary_imm(Binary::FAdd, turns, 0.5);
    }
    let (mut whole, bits) = round(b, turns);
    if is_cosine {
        whole = b.float_binary_imm(Binary::FSub, whole, 0.5);
    }
    let head = f64::from_bits(PI.to_bits() & u64::MAX << 22);
    let rest = [head, PI - head + PI_TAIL].into_iter().fold(x, |rest, part| {
        let part = b.float(Type::F64, -part);
        b.mad(whole, part, rest)
    });
    let square = b.binary(Binary::FMul, rest, rest);
    let sum = series(b, square, 7, |n| (-1f64).powi(n as i32) / factorial(2 * n + 1));
    let sine = b.binary(Binary::FMul, sum, rest);
    let sine = b.bitcast(sine, Type::I64);
    let sign = b.binary_imm(Binary::Shl, bits, 63);
    let signed = b.xor(sine, sign);
    let signed = b.bitcast(signed, Type::F64);
    narrow(b, signed)
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}
