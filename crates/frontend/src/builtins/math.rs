//! The math functions. The simple ones are inline, and the rest make a library call for each lane.

use clsan_ir::{Binary, Builder, Cast, Compare, MemFlags, Op, Precondition, Type, Unary, Value};

use super::call::{lanewise, shared_scalar, zip_lanes};
use super::float::{fraction_bits, infinity_bits, on_floats};
use super::{Argument, Call, Lanes, Scalar};

const UNARY_LIBCALLS: &[&str] = &[
    "acos", "acosh", "acospi", "asin", "asinh", "asinpi", "atan", "atanh", "atanpi", "cbrt", "cos", "cosh", "cospi",
    "erf", "erfc", "exp", "exp10", "exp2", "expm1", "lgamma", "log", "log10", "log1p", "log2", "logb", "sin", "sinh",
    "sinpi", "tan", "tanh", "tanpi", "tgamma",
];
const BINARY_LIBCALLS: &[&str] = &["atan2", "atan2pi", "fmod", "hypot", "pow", "powr", "remainder"];
/// The greatest magnitude that `half_sin`, `half_cos` and `half_tan` accept.
const MAX_HALF_ANGLE: f64 = 65536.0;

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    // The `native_` and `half_` functions may be fully accurate, so they share the expansions.
    let name = ["native_", "half_"].iter().find_map(|fast| call.name.strip_prefix(fast)).unwrap_or(call.name);
    if let ("nan", [code]) = (name, call.args) {
        return nan(b, code, *call.result.first()?);
    }
    let ty = call.args.first()?.float()?.ty();
    match (name, call.args) {
        ("ilogb", [_]) => lanewise(call.args, |row| {
            let x = b.widen(row[0]);
            Some(libcall(b, name, &[x], Type::I32))
        }),
        ("ldexp" | "pown" | "rootn", [_, n]) if n.scalar() == Some(Scalar::INT) => lanewise(call.args, |row| {
            let x = b.widen(row[0]);
            let number = libcall(b, name, &[x, row[1]], b.ty(x));
            Some(b.round_to(number, ty))
        }),
        ("nextafter", [_, _]) => {
            shared_scalar(call.args)?;
            lanewise(call.args, |row| Some(next_after(b, row[0], row[1])))
        }
        ("sin" | "cos" | "tan", [_]) if call.name.starts_with("half_") => on_floats(b, call.args, |b, row| {
            let number = lane(b, name, row, ty)?;
            let magnitude = b.unary(Unary::FAbs, row[0]);
            let limit = b.float_like(magnitude, MAX_HALF_ANGLE);
            let is_too_large = b.compare(Compare::FLt, limit, magnitude);
            Some(b.undefined_if(is_too_large, Precondition::HalfAngle, [row[0], limit], number))
        }),
        (_, [inputs @ .., output]) if output.pointer().is_some() => with_output(b, name, inputs, output),
        _ => on_floats(b, call.args, |b, row| lane(b, name, row, ty)),
    }
}

/// `ty` is the type that the result will be rounded to.
fn lane(b: &mut Builder, name: &str, row: &[Value], ty: Type) -> Option<Value> {
    Some(match (name, row) {
        ("ceil", &[x]) => b.unary(Unary::Ceil, x),
        ("fabs", &[x]) => b.unary(Unary::FAbs, x),
        ("floor", &[x]) => b.unary(Unary::Floor, x),
        ("rint", &[x]) => b.unary(Unary::Rint, x),
        ("sqrt", &[x]) => b.unary(Unary::Sqrt, x),
        ("trunc", &[x]) => b.unary(Unary::FTrunc, x),
        ("recip", &[x]) => reciprocal(b, x),
        ("rsqrt", &[x]) => {
            let root = b.unary(Unary::Sqrt, x);
            reciprocal(b, root)
        }
        ("round", &[x]) => {
            // Adding exactly 0.5 would round the largest number below 0.5 up to 1.
            let nudge = b.signed_like(x, below_one(b.ty(x)) / 2.0);
            let nudged = b.binary(Binary::FAdd, x, nudge);
            b.unary(Unary::FTrunc, nudged)
        }
        ("copysign", &[x, y]) => b.binary(Binary::CopySign, x, y),
        ("divide", &[x, y]) => b.binary(Binary::FDiv, x, y),
        ("fmax", &[x, y]) => b.binary(Binary::FMax, x, y),
        ("fmin", &[x, y]) => b.binary(Binary::FMin, x, y),
        ("fdim", &[x, y]) => {
            let no_gap = b.compare(Compare::FLe, x, y);
            let zero = b.float_like(x, 0.0);
            let gap = b.binary(Binary::FSub, x, y);
            b.select(no_gap, zero, gap)
        }
        ("maxmag", &[x, y]) => by_magnitude(b, x, y, Binary::FMax),
        ("minmag", &[x, y]) => by_magnitude(b, x, y, Binary::FMin),
        ("mad", &[x, y, z]) => b.mad(x, y, z),
        ("fma", [_, _, _]) => {
            // Rounding to a float and then to a half could differ from rounding once. A double is wide enough.
            let exact = if ty == Type::I16 { Type::F64 } else { ty };
            let row: Lanes = row.iter().map(|&lane| b.cast(Cast::Float, lane, exact)).collect();
            b.value(Op::MulAdd { fused: true }, &row, exact)
        }
        (_, &[x]) if UNARY_LIBCALLS.contains(&name) => libcall(b, name, row, b.ty(x)),
        (_, &[x, _]) if BINARY_LIBCALLS.contains(&name) => libcall(b, name, row, b.ty(x)),
        _ => return None,
    })
}

/// Calls the library function that is named after `function` and the type of the first argument.
fn libcall(b: &mut Builder, function: &str, args: &[Value], result: Type) -> Value {
    b.libcall(&format!("{function}_f{}", b.ty(args[0]).bits()), args, result)
}

fn with_output(b: &mut Builder, name: &str, inputs: &[Argument], output: &Argument) -> Option<Lanes> {
    let target = output.target()?;
    let (results, seconds) = two_results(b, name, inputs)?;
    if seconds.len() != target.width || b.ty(seconds[0]) != target.scalar.ty() {
        return None;
    }
    b.store(MemFlags::aligned(target.scalar.vector_bytes(target.width)), target.pointer, &seconds);
    Some(results)
}

/// What a function returns, and what it stores through its last argument.
pub fn two_results(b: &mut Builder, name: &str, inputs: &[Argument]) -> Option<(Lanes, Lanes)> {
    let ty = shared_scalar(inputs).filter(|scalar| scalar.is_float())?.ty();
    let pair = |row: Lanes| {
        let row: Lanes = row.into_iter().map(|lane| b.widen(lane)).collect();
        let mut libcalls = |first: &str, second: &str, second_type: Type| {
            (libcall(b, first, &row, b.ty(row[0])), libcall(b, second, &row, second_type))
        };
        let (first, second) = match (name, &row[..]) {
            ("frexp", [_]) => libcalls("frexp", "frexp_exponent", Type::I32),
            ("lgamma_r", [_]) => libcalls("lgamma", "lgamma_sign", Type::I32),
            ("remquo", [_, _]) => libcalls("remainder", "remquo_quotient", Type::I32),
            ("sincos", [_]) => libcalls("sin", "cos", if ty == Type::F64 { ty } else { Type::F32 }),
            ("fract", &[x]) => fract(b, x, ty),
            ("modf", &[x]) => modf(b, x),
            _ => return None,
        };
        Some((b.round_to(first, ty), if b.ty(second).is_float() { b.round_to(second, ty) } else { second }))
    };
    zip_lanes(inputs)?.into_iter().map(pair).collect()
}

fn fract(b: &mut Builder, x: Value, ty: Type) -> (Value, Value) {
    let floor = b.unary(Unary::Floor, x);
    let fraction = b.binary(Binary::FSub, x, floor);
    let limit = b.float_like(x, below_one(ty));
    // Unlike a minimum, this keeps a NaN.
    let too_close = b.compare(Compare::FLt, limit, fraction);
    let fraction = b.select(too_close, limit, fraction);
    let is_zero = b.is_float_zero(x);
    let is_infinite = b.is_infinite(x);
    let keeps_sign = b.or(is_zero, is_infinite);
    let zero = b.signed_like(x, 0.0);
    (b.select(keeps_sign, zero, fraction), floor)
}

fn modf(b: &mut Builder, x: Value) -> (Value, Value) {
    let whole = b.unary(Unary::FTrunc, x);
    let fraction = b.binary(Binary::FSub, x, whole);
    let is_infinite = b.is_infinite(x);
    let zero = b.float_like(x, 0.0);
    let fraction = b.select(is_infinite, zero, fraction);
    (b.binary(Binary::CopySign, fraction, x), whole)
}

fn below_one(ty: Type) -> f64 {
    1.0 - 1.0 / (2u64 << fraction_bits(ty)) as f64
}

fn reciprocal(b: &mut Builder, x: Value) -> Value {
    let one = b.float_like(x, 1.0);
    b.binary(Binary::FDiv, one, x)
}

fn by_magnitude(b: &mut Builder, x: Value, y: Value, pick: Binary) -> Value {
    let x_size = b.unary(Unary::FAbs, x);
    let y_size = b.unary(Unary::FAbs, y);
    let (if_x_less, if_y_less) = if pick == Binary::FMin { (x, y) } else { (y, x) };
    let x_less = b.compare(Compare::FLt, x_size, y_size);
    let y_less = b.compare(Compare::FLt, y_size, x_size);
    let tie = b.binary(pick, x, y);
    let otherwise = b.select(y_less, if_y_less, tie);
    b.select(x_less, if_x_less, otherwise)
}

/// Steps the bits of `from`, so that halves move by their own spacing.
fn next_after(b: &mut Builder, from: Value, toward: Value) -> Value {
    let ty = b.ty(from);
    let int = b.ty(from).as_int();
    let x = b.widen(from);
    let y = b.widen(toward);
    let bits = b.bitcast(from, int);
    let goal = b.bitcast(toward, int);
    let rises = b.compare(Compare::FLt, x, y);
    let negative = b.compare_imm(Compare::SLt, bits, 0);
    let grows = b.xor(rises, negative);
    let larger = b.binary_imm(Binary::Add, bits, 1);
    let smaller = b.binary_imm(Binary::Sub, bits, 1);
    let mut next = b.select(grows, larger, smaller);
    let goal_sign = b.binary_imm(Binary::And, goal, !(int.mask() >> 1));
    let special_cases = [
        (b.is_float_zero(x), b.binary_imm(Binary::Or, goal_sign, 1)),
        (b.compare(Compare::FEq, x, y), goal),
        (b.is_nan(y), goal),
        (b.is_nan(x), bits),
    ];
    for (applies, answer) in special_cases {
        next = b.select(applies, answer, next);
    }
    b.bitcast(next, ty)
}

fn nan(b: &mut Builder, code: &Argument, ty: Type) -> Option<Lanes> {
    code.integer().filter(|scalar| scalar.ty() == ty.as_int() && Scalar::float_or_signed(ty).is_float())?;
    let quiet = 1 << (fraction_bits(ty) - 1);
    lanewise(&[*code], |row| {
        let payload = b.binary_imm(Binary::And, row[0], quiet - 1);
        let bits = b.binary_imm(Binary::Or, payload, infinity_bits(ty) | quiet);
        Some(b.bitcast(bits, ty))
    })
}
