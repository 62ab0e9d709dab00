//! The functions of `cl_khr_extended_bit_ops`.

use clsan_ir::{Binary, Builder, Compare, Precondition, Type, Value};

use super::call::{lanewise, shared_scalar};
use super::{Call, Lanes};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    let ty = call.args.first()?.integer()?.ty();
    if let ("bit_reverse", [_]) = (call.name, call.args) {
        return lanewise(call.args, |row| Some(reverse(b, row[0], 1)));
    }
    let name = call.name.strip_prefix("bitfield_")?;
    let [values @ .., offset, count] = call.args else { return None };
    shared_scalar(values)?;
    let [start, length] = [offset.integer_as(b, Type::I64)?, count.integer_as(b, Type::I64)?];
    let end = b.add(start, length);
    let width = b.i64(ty.bits().into());
    let is_outside = b.compare(Compare::ULt, width, end);
    let offset = offset.integer_as(b, ty)?;
    let count = count.integer_as(b, ty)?;
    // Shift counts wrap, so an empty field needs a case of its own.
    let is_empty = b.compare_imm(Compare::Eq, count, 0);
    let zero = b.int(ty, 0);
    let ones = b.int(ty, u64::MAX);
    let unused = b.sub(zero, count);
    let low_ones = b.binary(Binary::LShr, ones, unused);
    let mask = b.select(is_empty, zero, low_ones);
    let lanes = lanewise(values, |row| match (name, row) {
        ("insert", &[base, field]) => {
            let mask = b.binary(Binary::Shl, mask, offset);
            let field = b.binary(Binary::Shl, field, offset);
            Some(merge(b, base, field, mask))
        }
        ("extract_unsigned", &[base]) => {
            let lowered = b.binary(Binary::LShr, base, offset);
            Some(b.and(lowered, mask))
        }
        ("extract_signed", &[base]) => {
            let above = b.sub(unused, offset);
            let raised = b.binary(Binary::Shl, base, above);
            let field = b.binary(Binary::AShr, raised, unused);
            Some(b.select(is_empty, zero, field))
        }
        _ => None,
    })?;
    Some(lanes.into_iter().map(|lane| b.undefined_if(is_outside, Precondition::BitField, [end, width], lane)).collect())
}

/// Takes each bit from `if_set` where `mask` has a 1.
pub fn merge(b: &mut Builder, if_clear: Value, if_set: Value, mask: Value) -> Value {
    let inverse = b.not(mask);
    let kept = b.and(if_clear, inverse);
    let taken = b.and(if_set, mask);
    b.or(kept, taken)
}

/// Reverses the order of units of `unit` bits, by swapping neighbouring runs that double in length.
pub fn reverse(b: &mut Builder, x: Value, unit: u32) -> Value {
    (unit.ilog2()..b.ty(x).bits().ilog2()).fold(x, |x, level| {
        let run = 1 << level;
        let even_runs = u64::MAX / ((1 << run) + 1);
        let low = b.binary_imm(Binary::And, x, even_runs);
        let high = b.binary_imm(Binary::And, x, !even_runs);
        let up = b.binary_imm(Binary::Shl, low, run);
        let down = b.binary_imm(Binary::LShr, high, run);
        b.or(up, down)
    })
}
