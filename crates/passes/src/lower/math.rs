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
    rewrite_insts(function, |b, inst, aliases| match &inst.op {
        Op::LibCall(name) if let Some(result) = Doubles(b).routine(name, &inst) => aliases.set(inst.results[0], result),
        _ => b.push(inst),
    });
}

/// Builds arithmetic on doubles.
struct Doubles<'a, 'b>(&'a mut Builder<'b>);

impl Doubles<'_, '_> {
    fn routine(&mut self, name: &str, call: &Inst) -> Option<Value> {
        let name = name.strip_suffix("_f32")?;
        let factor =
            |factors: [(&str, f64); 3]| factors.into_iter().find(|(known, _)| *known == name).map(|found| found.1);
        if let Some(factor) = factor([("exp", LOG2_E), ("exp2", 1.0), ("exp10", LOG2_10)]) {
            let x = self.widen(call.args[0]);
            let power = self.with(Binary::FMul, x, factor);
            return Some(self.exp2(power));
        }
        if let Some(factor) = factor([("log", 1.0), ("log2", LOG2_E), ("log10", LOG10_E)]) {
            let x = self.widen(call.args[0]);
            let logarithm = self.logarithm(x, factor);
            let is_usual = self.is_between(0.0, x, f64::INFINITY);
            let result = self.narrow(logarithm);
            return Some(self.or_call(is_usual, result, call));
        }
        let (result, is_usual) = match name {
            "sin" | "cos" => {
                let x = self.widen(call.args[0]);
                (self.sine(x, name == "cos"), self.is_between(-MAX_ANGLE, x, MAX_ANGLE))
            }
            "pow" | "powr" => {
                let [x, y] = [0, 1].map(|position| self.widen(call.args[position]));
                let logarithm = self.logarithm(x, LOG2_E);
                let magnitude = self.0.unary(Unary::FAbs, y);
                let power = self.0.binary(Binary::FMul, logarithm, y);
                let base = self.is_between(0.0, x, f64::INFINITY);
                let exponent = self.is_between(-1.0, magnitude, f64::INFINITY);
                (self.exp2(power), self.0.and(base, exponent))
            }
            _ => return None,
        };
        Some(self.or_call(is_usual, result, call))
    }

    /// Falls back to the library call for unusual arguments.
    fn or_call(&mut self, is_usual: Value, result: Value, call: &Inst) -> Value {
        if_else(self.0, is_usual, |_| vec![result], |b| vec![b.value(call.op.clone(), &call.args, Type::F32)])[0]
    }

    fn widen(&mut self, x: Value) -> Value {
        self.0.cast(Cast::Float, x, Type::F64)
    }

    fn narrow(&mut self, x: Value) -> Value {
        self.0.cast(Cast::Float, x, Type::F32)
    }

    fn with(&mut self, op: Binary, x: Value, number: f64) -> Value {
        let number = self.0.float(Type::F64, number);
        self.0.binary(op, x, number)
    }

    fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.0.value(Op::MulAdd { fused: false }, &[x, y, z], Type::F64)
    }

    fn is_between(&mut self, low: f64, x: Value, high: f64) -> Value {
        let [low, high] = [low, high].map(|bound| self.0.float(Type::F64, bound));
        let above = self.0.compare(Compare::FLt, low, x);
        let below = self.0.compare(Compare::FLt, x, high);
        self.0.and(above, below)
    }

    /// The sum of `coefficient(n) * x^n` up to this degree.
    fn series(&mut self, x: Value, degree: u32, coefficient: impl Fn(u32) -> f64) -> Value {
        (0..degree).rev().fold(self.0.float(Type::F64, coefficient(degree)), |sum, power| {
            let coefficient = self.0.float(Type::F64, coefficient(power));
            self.mul_add(sum, x, coefficient)
        })
    }

    /// The nearest whole number, as a double and in the low bits of an integer.
    fn round(&mut self, x: Value) -> (Value, Value) {
        let shifted = self.with(Binary::FAdd, x, ROUNDER);
        (self.with(Binary::FSub, shifted, ROUNDER), self.0.bitcast(shifted, Type::I64))
    }

    /// Returns a `float`.
    fn exp2(&mut self, mut power: Value) -> Value {
        // Beyond these a float is 0 or infinite. Unlike `fmin`, this keeps a NaN.
        let [low, high] = [-200.0, 200.0].map(|bound| self.0.float(Type::F64, bound));
        let is_low = self.0.compare(Compare::FLt, power, low);
        let is_high = self.0.compare(Compare::FLt, high, power);
        power = self.0.select(is_low, low, power);
        power = self.0.select(is_high, high, power);
        let (whole, bits) = self.round(power);
        let rest = self.0.binary(Binary::FSub, power, whole);
        let sum = self.series(rest, 8, |n| LN_2.powi(n as i32) / factorial(n));
        let exponent = self.0.binary_imm(Binary::Shl, bits, MANTISSA_BITS);
        let scale = self.0.binary_imm(Binary::Add, exponent, 1f64.to_bits());
        let scale = self.0.bitcast(scale, Type::F64);
        let result = self.0.binary(Binary::FMul, sum, scale);
        self.narrow(result)
    }

    /// The natural logarithm of a positive number, times a factor.
    fn logarithm(&mut self, x: Value, factor: f64) -> Value {
        let bits = self.0.bitcast(x, Type::I64);
        let above = self.0.binary_imm(Binary::Sub, bits, FRAC_1_SQRT_2.to_bits());
        let exponent = self.0.binary_imm(Binary::AShr, above, MANTISSA_BITS);
        let scale = self.0.binary_imm(Binary::And, above, u64::MAX << MANTISSA_BITS);
        let mantissa = self.0.sub(bits, scale);
        let mantissa = self.0.bitcast(mantissa, Type::F64);
        let less = self.with(Binary::FSub, mantissa, 1.0);
        let more = self.with(Binary::FAdd, mantissa, 1.0);
        let ratio = self.0.binary(Binary::FDiv, less, more);
        let square = self.0.binary(Binary::FMul, ratio, ratio);
        let sum = self.series(square, 7, |n| 2.0 * factor / f64::from(2 * n + 1));
        let exponent = self.0.resize(exponent, Type::I32, true);
        let exponent = self.0.cast(Cast::SignedToFloat, exponent, Type::F64);
        let whole = self.with(Binary::FMul, exponent, LN_2 * factor);
        self.mul_add(sum, ratio, whole)
    }

    /// Returns a `float`. A cosine is a sine that is π/2 ahead.
    fn sine(&mut self, x: Value, is_cosine: bool) -> Value {
        let mut turns = self.with(Binary::FMul, x, FRAC_1_PI);
        if is_cosine {
            turns = self.with(Binary::FAdd, turns, 0.5);
        }
        let (mut whole, bits) = self.round(turns);
        if is_cosine {
            whole = self.with(Binary::FSub, whole, 0.5);
        }
        let head = f64::from_bits(PI.to_bits() & u64::MAX << 22);
        let rest = [head, PI - head + PI_TAIL].into_iter().fold(x, |rest, part| {
            let part = self.0.float(Type::F64, -part);
            self.mul_add(whole, part, rest)
        });
        let square = self.0.binary(Binary::FMul, rest, rest);
        let sum = self.series(square, 7, |n| (-1f64).powi(n as i32) / factorial(2 * n + 1));
        let sine = self.0.binary(Binary::FMul, sum, rest);
        let sine = self.0.bitcast(sine, Type::I64);
        let sign = self.0.binary_imm(Binary::Shl, bits, 63);
        let signed = self.0.xor(sine, sign);
        let signed = self.0.bitcast(signed, Type::F64);
        self.narrow(signed)
    }
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}
