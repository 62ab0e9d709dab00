//! Constant folding and algebraic identities.

use crate::{Binary, Cast, Compare, Constant, Function, Op, Type, Value};

/// The value of `op`, if it is a constant or one of its arguments. An operation that a check would report, such as a
/// division by zero, is never folded.
pub fn fold(function: &mut Function, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
    match (op, args) {
        (&Op::Binary(op), &[a, b]) => match (function.bits(a), function.bits(b)) {
            (Some(a), Some(b)) => binary(op, ty, a, b).map(|bits| function.add_bits(ty, bits)),
            (None, Some(bits)) => with_constant(op.without_nsw(), ty, a, b, bits),
            (Some(bits), None) if commutes(op.without_nsw()) => with_constant(op.without_nsw(), ty, b, a, bits),
            _ => (a == b && matches!(op, Binary::And | Binary::Or)).then_some(a),
        },
        (&Op::Compare(op), &[a, b]) => {
            if op == Compare::Ne && function.ty(a) == Type::I1 && function.bits(b) == Some(0) {
                return Some(a);
            }
            let holds = compare(op, function.ty(a), function.bits(a)?, function.bits(b)?)?;
            Some(function.add_bits(ty, holds.into()))
        }
        (&Op::Cast(op), &[a]) => {
            if function.ty(a) == ty {
                return Some(a);
            }
            let constant = match (op, function.constant(a)?) {
                (Cast::Trunc | Cast::ZExt | Cast::Bitcast, Constant::Bits(bits)) => Constant::Bits(bits & ty.mask()),
                (Cast::SExt, Constant::Bits(bits)) => Constant::Bits(function.ty(a).signed(bits) as u64 & ty.mask()),
                (Cast::Bitcast, address @ Constant::Address(_)) if ty.is_pointer() => address,
                _ => return None,
            };
            Some(function.add_constant(ty, constant))
        }
        (Op::Select, &[condition, a, b]) => match (function.bits(condition), function.bits(a), function.bits(b)) {
            (Some(condition), ..) => Some(if condition != 0 { a } else { b }),
            (_, Some(1), Some(0)) if ty == Type::I1 => Some(condition),
            _ => (a == b).then_some(a),
        },
        (Op::UndefinedIf(_), &[value, violated, ..]) => (function.bits(violated) == Some(0)).then_some(value),
        (Op::PtrAdd, &[pointer, bytes]) => (function.bits(bytes) == Some(0)).then_some(pointer),
        // The address of a variable already has the bounds of the whole object.
        (Op::ContainerOf, &[pointer, ..]) => function.constant(pointer).map(|_| pointer),
        _ => None,
    }
}

/// Whether [`evaluate`] knows the operation.
pub fn can_evaluate(op: &Op) -> bool {
    use Binary::*;
    match op {
        Op::Binary(op) => {
            op.is_division()
                || matches!(op, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | SMin | SMax | UMin | UMax)
        }
        Op::Compare(op) => *op != Compare::FUnordered,
        op => matches!(
            op,
            Op::Select | Op::UndefinedIf(_) | Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt | Cast::Bitcast)
        ),
    }
}

/// The result for these operands, or `None` if it is undefined. `from` is the type of the first operand.
pub fn evaluate(op: &Op, [from, ty]: [Type; 2], operands: &[u64]) -> Option<u64> {
    let signed = |bits: &u64| ty.signed(*bits);
    let bits = match (op, operands) {
        (Op::Binary(Binary::SMin), _) => operands.iter().copied().min_by_key(signed)?,
        (Op::Binary(Binary::SMax), _) => operands.iter().copied().max_by_key(signed)?,
        (Op::Binary(Binary::UMin), &[a, b]) => a.min(b),
        (Op::Binary(Binary::UMax), &[a, b]) => a.max(b),
        (Op::Binary(Binary::SDiv), [a, b]) => signed(a).checked_div(signed(b))? as u64,
        (Op::Binary(Binary::SRem), [a, b]) => signed(a).checked_rem(signed(b))? as u64,
        (&Op::Binary(op), &[a, b]) => binary(op, ty, a, b)?,
        (&Op::Compare(op), &[a, b]) => compare(op, from, a, b)?.into(),
        (Op::Cast(Cast::SExt), &[a]) => from.signed(a) as u64,
        (Op::Cast(Cast::Trunc | Cast::ZExt | Cast::Bitcast), &[a]) | (Op::UndefinedIf(_), &[a, 0, ..]) => a,
        (Op::Select, &[0, _, chosen] | &[_, chosen, _]) => chosen,
        _ => return None,
    };
    Some(bits & ty.mask())
}

fn commutes(op: Binary) -> bool {
    matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor)
}

fn with_constant(op: Binary, ty: Type, value: Value, constant: Value, bits: u64) -> Option<Value> {
    use Binary::*;
    match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr | USubSat if bits == 0 => Some(value),
        Mul if bits == 1 => Some(value),
        And if bits == ty.mask() => Some(value),
        Mul | And if bits == 0 => Some(constant),
        Or if bits == ty.mask() => Some(constant),
        _ => None,
    }
}

fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let count = b % u64::from(ty.bits());
    let [x, y] = [a, b].map(|bits| i128::from(ty.signed(bits)));
    let if_it_fits = |exact: i128| (i128::from(ty.signed(exact as u64)) == exact).then_some(exact as u64);
    Some(match op {
        Binary::AddNsw => if_it_fits(x + y)?,
        Binary::SubNsw => if_it_fits(x - y)?,
        Binary::MulNsw => if_it_fits(x * y)?,
        Binary::ShlNsw => if_it_fits(x << count)?,
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::UDiv => a.checked_div(b)?,
        Binary::URem => a.checked_rem(b)?,
        Binary::SDiv if ty.signed(b) > 0 => (ty.signed(a) / ty.signed(b)) as u64,
        Binary::SRem if ty.signed(b) > 0 => (ty.signed(a) % ty.signed(b)) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::LShr => a >> count,
        Binary::AShr => (ty.signed(a) >> count) as u64,
        Binary::USubSat => a.saturating_sub(b),
        _ => return None,
    })
}

fn compare(op: Compare, ty: Type, a: u64, b: u64) -> Option<bool> {
    let float = |bits: u64| if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    Some(match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::SLt => ty.signed(a) < ty.signed(b),
        Compare::SLe => ty.signed(a) <= ty.signed(b),
        Compare::ULt => a < b,
        Compare::ULe => a <= b,
        Compare::FLt => float(a) < float(b),
        Compare::FLe => float(a) <= float(b),
        _ => return None,
    })
}
