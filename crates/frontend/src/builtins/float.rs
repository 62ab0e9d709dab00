//! What the functions on floats share. Halves are computed as floats and rounded back.

use clsan_ir::{Binary, Builder, Cast, Compare, Op, Type, Unary, Value};

use super::call::{lanewise, shared_scalar};
use super::{Argument, Lanes};

/// Widens the bits of a `half` to an `f32`.
pub fn half_to_float(builder: &mut Builder, half: Value) -> Value {
    builder.libcall("half_to_float", &[half], Type::F32)
}

/// Rounds an `f32` or `f64` to the nearest `half`.
pub fn to_half(builder: &mut Builder, number: Value) -> Value {
    let name = if builder.ty(number) == Type::F32 { "float_to_half" } else { "double_to_half" };
    builder.libcall(name, &[number], Type::I16)
}

/// Computes each lane of a function whose arguments and result all have one float type.
pub fn on_floats(
    b: &mut Builder,
    args: &[Argument],
    mut lane: impl FnMut(&mut Builder, &[Value]) -> Option<Value>,
) -> Option<Lanes> {
    let ty = shared_scalar(args).filter(|scalar| scalar.is_float())?.ty();
    lanewise(args, |row| {
        let row: Lanes = row.iter().map(|&lane| b.widen(lane)).collect();
        lane(b, &row).map(|number| b.round_to(number, ty))
    })
}

/// Float arithmetic on a [`Builder`].
pub trait FloatOps {
    /// A lane of any float type as an `f32` or `f64`.
    fn widen(&mut self, lane: Value) -> Value;
    /// The nearest number of another float type.
    fn round_to(&mut self, number: Value, ty: Type) -> Value;
    /// A constant of the same type as `like`.
    fn float_like(&mut self, like: Value, number: f64) -> Value;
    /// A binary operation whose second operand is a constant.
    fn float_binary_imm(&mut self, op: Binary, a: Value, number: f64) -> Value;
    fn mad(&mut self, a: Value, b: Value, c: Value) -> Value;
    fn is_zero(&mut self, a: Value) -> Value;
    fn is_nan(&mut self, a: Value) -> Value;
    fn is_infinite(&mut self, a: Value) -> Value;
    fn negate(&mut self, a: Value) -> Value;
    /// Works on halves too.
    fn float_binary(&mut self, op: Binary, a: Value, b: Value) -> Value;
    /// LLVM's `fcmp`. `None` for an unknown predicate.
    fn compare_floats(&mut self, predicate: &str, a: Value, b: Value) -> Option<Value>;
    /// `magnitude` with the sign of `a`.
    fn signed_like(&mut self, a: Value, magnitude: f64) -> Value;
    /// Calls the library function that is named after `function` and the type of the first argument.
    fn math_libcall(&mut self, function: &str, args: &[Value], result: Type) -> Value;
}

impl FloatOps for Builder<'_> {
    fn widen(&mut self, lane: Value) -> Value {
        if self.ty(lane) == Type::I16 { half_to_float(self, lane) } else { lane }
    }

    fn round_to(&mut self, number: Value, ty: Type) -> Value {
        if ty == Type::I16 { to_half(self, number) } else { self.cast(Cast::Float, number, ty) }
    }

    fn float_like(&mut self, like: Value, number: f64) -> Value {
        self.float(self.ty(like), number)
    }

    fn float_binary_imm(&mut self, op: Binary, a: Value, number: f64) -> Value {
        let b = self.float_like(a, number);
        self.binary(op, a, b)
    }

    fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.value(Op::MulAdd { fused: false }, &[a, b, c], self.ty(a))
    }

    fn is_zero(&mut self, a: Value) -> Value {
        self.compare_imm(Compare::FEq, a, 0)
    }

    fn is_nan(&mut self, a: Value) -> Value {
        self.compare(Compare::FUnordered, a, a)
    }

    fn is_infinite(&mut self, a: Value) -> Value {
        let magnitude = self.unary(Unary::FAbs, a);
        let infinity = self.float_like(a, f64::INFINITY);
        self.compare(Compare::FEq, magnitude, infinity)
    }

    fn negate(&mut self, a: Value) -> Value {
        if self.ty(a) == Type::I16 { self.binary_imm(Binary::Xor, a, 0x8000) } else { self.unary(Unary::FNeg, a) }
    }

    fn float_binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let [x, y] = [a, b].map(|lane| self.widen(lane));
        let result = self.binary(op, x, y);
        self.round_to(result, self.ty(a))
    }

    fn compare_floats(&mut self, predicate: &str, a: Value, b: Value) -> Option<Value> {
        let [a, b] = [a, b].map(|lane| self.widen(lane));
        // Of the two predicates in an arm, the second is the negation of the first.
        let holds = match predicate {
            "oeq" => self.compare(Compare::FEq, a, b),
            "une" => self.compare(Compare::FNe, a, b),
            "olt" | "uge" => self.compare(Compare::FLt, a, b),
            "ole" | "ugt" => self.compare(Compare::FLe, a, b),
            "ogt" | "ule" => self.compare(Compare::FLt, b, a),
            "oge" | "ult" => self.compare(Compare::FLe, b, a),
            "uno" | "ord" => self.compare(Compare::FUnordered, a, b),
            "one" | "ueq" => {
                let less = self.compare(Compare::FLt, a, b);
                let greater = self.compare(Compare::FLt, b, a);
                self.or(less, greater)
            }
            _ => return None,
        };
        Some(if matches!(predicate, "uge" | "ugt" | "ule" | "ult" | "ord" | "ueq") { self.not(holds) } else { holds })
    }

    fn signed_like(&mut self, a: Value, magnitude: f64) -> Value {
        let magnitude = self.float_like(a, magnitude);
        self.binary(Binary::CopySign, magnitude, a)
    }

    fn math_libcall(&mut self, function: &str, args: &[Value], result: Type) -> Value {
        self.libcall(&format!("{function}_f{}", self.ty(args[0]).bits()), args, result)
    }
}

/// The bits of a float type that follow the binary point.
pub fn fraction_bits(ty: Type) -> u32 {
    match ty.bits() {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// The bits of positive infinity.
pub fn infinity_bits(ty: Type) -> u64 {
    ty.mask() >> 1 >> fraction_bits(ty) << fraction_bits(ty)
}
