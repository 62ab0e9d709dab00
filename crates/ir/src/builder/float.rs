//! Floating-point arithmetic. Halves are computed as `f32`s and rounded back.

use super::Builder;
use crate::{Binary, Cast, Compare, Op, Type, Unary, Value};

impl Builder<'_> {
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.int(ty, if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    /// A constant of the same type as `like`.
    pub fn float_like(&mut self, like: Value, number: f64) -> Value {
        self.float(self.ty(like), number)
    }

    /// Converts a `half` to an `f32`, and leaves a value of any other type as it is.
    pub fn widen(&mut self, a: Value) -> Value {
        if self.ty(a) == Type::I16 { self.libcall("half_to_float", &[a], Type::F32) } else { a }
    }

    /// Rounds an `f32` or `f64` to the nearest `ty`, which may be a `half`.
    pub fn round_to(&mut self, a: Value, ty: Type) -> Value {
        let to_half = if self.ty(a) == Type::F32 { "float_to_half" } else { "double_to_half" };
        if ty == Type::I16 { self.libcall(to_half, &[a], ty) } else { self.cast(Cast::Float, a, ty) }
    }

    /// Takes halves too.
    pub fn float_binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let [x, y] = [a, b].map(|operand| self.widen(operand));
        let result = self.binary(op, x, y);
        self.round_to(result, self.ty(a))
    }

    /// A binary operation whose second operand is a constant.
    pub fn float_binary_imm(&mut self, op: Binary, a: Value, number: f64) -> Value {
        let b = self.float_like(a, number);
        self.binary(op, a, b)
    }

    /// Takes halves too.
    pub fn fneg(&mut self, a: Value) -> Value {
        if self.ty(a) == Type::I16 { self.binary_imm(Binary::Xor, a, 0x8000) } else { self.unary(Unary::FNeg, a) }
    }

    pub fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.value(Op::MulAdd { fused: false }, &[a, b, c], self.ty(a))
    }

    /// `magnitude` with the sign of `a`.
    pub fn signed_like(&mut self, a: Value, magnitude: f64) -> Value {
        let magnitude = self.float_like(a, magnitude);
        self.binary(Binary::CopySign, magnitude, a)
    }

    pub fn is_float_zero(&mut self, a: Value) -> Value {
        self.compare_imm(Compare::FEq, a, 0)
    }

    pub fn is_nan(&mut self, a: Value) -> Value {
        self.compare(Compare::FUnordered, a, a)
    }

    /// Takes halves too.
    pub fn is_finite(&mut self, a: Value) -> Value {
        if self.ty(a) == Type::I16 {
            const EXPONENT: u64 = 0x7c00;
            let exponent = self.binary_imm(Binary::And, a, EXPONENT);
            return self.compare_imm(Compare::Ne, exponent, EXPONENT);
        }
        let magnitude = self.unary(Unary::FAbs, a);
        let infinity = self.float_like(a, f64::INFINITY);
        self.compare(Compare::FLt, magnitude, infinity)
    }

    pub fn is_infinite(&mut self, a: Value) -> Value {
        let magnitude = self.unary(Unary::FAbs, a);
        let infinity = self.float_like(a, f64::INFINITY);
        self.compare(Compare::FEq, magnitude, infinity)
    }
}
