//! The integer functions.

use clsan_ir::{Binary, Builder, Compare, Precondition, Type, Unary, Value};

use super::call::lanewise;
use super::{Call, Lanes, Scalar};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    // The first argument decides the sign, as the low half of `upsample` has none.
    let scalar = call.args.first()?.integer()?;
    if !call.args.iter().all(|arg| arg.integer().is_some_and(|other| other.ty() == scalar.ty())) {
        return None;
    }
    lanewise(call.args, |row| lane(b, call.name, row, scalar))
}

fn lane(b: &mut Builder, name: &str, row: &[Value], scalar: Scalar) -> Option<Value> {
    use Binary::*;
    let ty = scalar.ty();
    let signed = scalar.is_signed();
    let pick = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    Some(match (name, row) {
        ("abs", &[x]) if !signed => x,
        ("abs", &[x]) => {
            let negated = negate(b, x);
            b.binary(SMax, x, negated)
        }
        ("abs_diff", &[x, y]) => {
            let high = b.binary(pick(SMax, UMax), x, y);
            let low = b.binary(pick(SMin, UMin), x, y);
            b.sub(high, low)
        }
        ("add_sat", &[x, y]) => b.binary(pick(SAddSat, UAddSat), x, y),
        ("sub_sat", &[x, y]) => b.binary(pick(SSubSat, USubSat), x, y),
        ("hadd" | "rhadd", &[x, y]) => {
            let different = b.xor(x, y);
            let half = b.binary_imm(pick(AShr, LShr), different, 1);
            let (merge, apply) = if name == "hadd" { (And, Add) } else { (Or, Sub) };
            let merged = b.binary(merge, x, y);
            b.binary(apply, merged, half)
        }
        ("max", &[x, y]) => b.binary(pick(SMax, UMax), x, y),
        ("min", &[x, y]) => b.binary(pick(SMin, UMin), x, y),
        ("clamp", &[x, low, high]) => {
            let raised = b.binary(pick(SMax, UMax), x, low);
            let clamped = b.binary(pick(SMin, UMin), raised, high);
            let is_reversed = b.compare(if signed { Compare::SLt } else { Compare::ULt }, high, low);
            let precondition = if signed { Precondition::Clamp } else { Precondition::UnsignedClamp };
            b.undefined_if(is_reversed, precondition, [low, high], clamped)
        }
        ("clz", &[x]) => b.unary(Unary::Clz, x),
        ("ctz", &[x]) => b.unary(Unary::Ctz, x),
        ("popcount", &[x]) => b.unary(Unary::Popcount, x),
        ("mul_hi", &[x, y]) => b.binary(pick(SMulHi, UMulHi), x, y),
        ("mul24", &[x, y]) if ty == Type::I32 => b.binary(pick(SMul24, UMul24), x, y),
        ("mad_hi" | "mad24", &[x, y, z]) => {
            let product = lane(b, if name == "mad24" { "mul24" } else { "mul_hi" }, &[x, y], scalar)?;
            b.add(product, z)
        }
        ("mad_sat", &[x, y, z]) if signed => signed_mad_sat(b, x, y, z),
        ("mad_sat", &[x, y, z]) => {
            let low = b.mul(x, y);
            let high = b.binary(UMulHi, x, y);
            let fits = b.compare_imm(Compare::Eq, high, 0);
            let sum = b.binary(UAddSat, low, z);
            let largest = b.int(ty, u64::MAX);
            b.select(fits, sum, largest)
        }
        ("rotate", &[x, count]) => {
            let back = negate(b, count);
            let left = b.binary(Shl, x, count);
            let right = b.binary(LShr, x, back);
            b.or(left, right)
        }
        ("upsample", &[high, low]) => b.bitcast_lanes(&[low, high], Type::int(ty.bits() * 2)?)[0],
        _ => return None,
    })
}

fn negate(b: &mut Builder, x: Value) -> Value {
    let zero = b.int(b.ty(x), 0);
    b.sub(zero, x)
}

/// Copies of the sign bit.
pub fn sign_mask(b: &mut Builder, x: Value) -> Value {
    b.binary_imm(Binary::AShr, x, (b.ty(x).bits() - 1).into())
}

/// Shifts `kept` by `Shl` or `LShr`, and fills the gap with the nearest bits of its `neighbour`.
pub fn funnel_shift(b: &mut Builder, toward: Binary, kept: Value, neighbour: Value, count: Value) -> Value {
    let away = if toward == Binary::Shl { Binary::LShr } else { Binary::Shl };
    // In two steps, because a count of 0 must shift all of the neighbour out.
    let stepped = b.binary_imm(away, neighbour, 1);
    let rest = b.not(count);
    let kept = b.binary(toward, kept, count);
    let joining = b.binary(away, stepped, rest);
    b.or(kept, joining)
}

/// Adds at twice the width, in two words.
fn signed_mad_sat(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    let ty = b.ty(x);
    let product = b.mul(x, y);
    let product_high = b.binary(Binary::SMulHi, x, y);
    let z_high = sign_mask(b, z);
    let low = b.add(product, z);
    let high = b.add(product_high, z_high);
    let carried = b.compare(Compare::ULt, low, product);
    let carry = b.resize(carried, ty, false);
    let high = b.add(high, carry);
    let low_sign = sign_mask(b, low);
    let high_sign = sign_mask(b, high);
    let fits = b.compare(Compare::Eq, high, low_sign);
    let limit = b.binary_imm(Binary::Xor, high_sign, ty.mask() >> 1);
    b.select(fits, low, limit)
}
