//! The relational functions, and `shuffle`.

use clsan_ir::{Binary, Builder, Compare, Type, Value};

use super::bit_field::merge;
use super::call::{lanewise, shared_scalar};
use super::float::{compare_floats, fraction_bits, infinity_bits};
use super::{Argument, Call, Lanes};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    match (call.name, call.args) {
        ("any" | "all", [x]) => {
            let combine = if call.name == "any" { Binary::Or } else { Binary::And };
            x.integer()?;
            let combined = x.lanes.iter().copied().reduce(|so_far, lane| b.binary(combine, so_far, lane))?;
            let holds = top_bit(b, combined);
            Some(vec![b.resize(holds, Type::I32, false)])
        }
        ("bitselect", [_, _, _]) => {
            let ty = shared_scalar(call.args)?.ty();
            lanewise(call.args, |row| {
                let [if_clear, if_set, mask] = [0, 1, 2].map(|index| b.bitcast(row[index], ty.as_int()));
                let merged = merge(b, if_clear, if_set, mask);
                Some(b.bitcast(merged, ty))
            })
        }
        ("select", [_, _, condition]) => {
            shared_scalar(&call.args[..2]).and(condition.integer())?;
            let is_vector = condition.lanes.len() > 1;
            lanewise(call.args, |row| {
                let holds = if is_vector { top_bit(b, row[2]) } else { b.compare_imm(Compare::Ne, row[2], 0) };
                Some(b.select(holds, row[1], row[0]))
            })
        }
        ("shuffle", [_, mask]) => shuffle(b, &call.args[..1], mask),
        ("shuffle2", [_, _, mask]) => shuffle(b, &call.args[..2], mask),
        _ => {
            shared_scalar(call.args).filter(|scalar| scalar.is_float())?;
            let ty = call.result.first().copied().filter(|ty| ty.is_int())?;
            // True is 1 in a scalar and -1 in a vector.
            lanewise(call.args, |row| test(b, call.name, row).map(|holds| b.resize(holds, ty, call.result.len() > 1)))
        }
    }
}

fn test(b: &mut Builder, name: &str, row: &[Value]) -> Option<Value> {
    match *row {
        [x] => classify(b, name, x),
        [x, y] => compare_floats(b, predicate(name)?, x, y),
        _ => None,
    }
}

/// The predicate of LLVM's `fcmp` that a function computes.
fn predicate(function: &str) -> Option<&'static str> {
    Some(match function {
        "isequal" => "oeq",
        "isnotequal" => "une",
        "isgreater" => "ogt",
        "isgreaterequal" => "oge",
        "isless" => "olt",
        "islessequal" => "ole",
        "islessgreater" => "one",
        "isunordered" => "uno",
        "isordered" => "ord",
        _ => return None,
    })
}

fn classify(b: &mut Builder, name: &str, x: Value) -> Option<Value> {
    let ty = b.ty(x);
    // The tests for NaNs and infinities compare floats, which is how the check for fast-math options knows them.
    let number = b.widen(x);
    Some(match name {
        "signbit" => top_bit(b, x),
        "isfinite" => b.is_finite(number),
        "isinf" => b.is_infinite(number),
        "isnan" => b.is_nan(number),
        "isnormal" => {
            let bits = b.bitcast(x, ty.as_int());
            let magnitude = b.binary_imm(Binary::And, bits, ty.mask() >> 1);
            is_within(b, magnitude, 1 << fraction_bits(ty)..infinity_bits(ty))
        }
        _ => return None,
    })
}

pub fn is_within(b: &mut Builder, x: Value, range: std::ops::Range<u64>) -> Value {
    let above_start = b.binary_imm(Binary::Sub, x, range.start);
    b.compare_imm(Compare::ULt, above_start, range.end - range.start)
}

/// Shifts instead of comparing, so that the other bits may be uninitialised.
fn bit(b: &mut Builder, x: Value, index: u32) -> Value {
    let bits = b.bitcast(x, b.ty(x).as_int());
    let shifted = b.binary_imm(Binary::LShr, bits, index.into());
    b.resize(shifted, Type::I1, false)
}

fn top_bit(b: &mut Builder, x: Value) -> Value {
    bit(b, x, b.ty(x).bits() - 1)
}

/// Each bit of a mask lane, from the lowest, halves the candidates.
fn shuffle(b: &mut Builder, sources: &[Argument], mask: &Argument) -> Option<Lanes> {
    shared_scalar(sources).and(mask.integer())?;
    let all: Lanes = sources.iter().flat_map(|source| source.lanes).copied().collect();
    let levels = all.len().is_power_of_two().then(|| all.len().ilog2())?;
    let pick = |&index: &Value| {
        (0..levels).fold(all.clone(), |candidates, level| {
            let odd = bit(b, index, level);
            candidates.chunks(2).map(|pair| b.select(odd, pair[1], pair[0])).collect()
        })[0]
    };
    Some(mask.lanes.iter().map(pick).collect())
}
