//! Moves, special registers, conversions and comparisons.

use clsan_ir::{Binary, Builder, Compare, Query, RuntimeCall, Type, Value};

use super::Instruction;
use super::arithmetic::saturate;
use crate::builtins::Scalar;
use crate::builtins::convert::{Rounding, convert};
use crate::builtins::float::compare_floats;
use crate::builtins::vendor::{bits, scalar_builtin, warp};
use crate::opencl_c::assembly::syntax::elements;

pub fn lower(it: &mut Instruction) -> Option<()> {
    let scalar = it.scalar()?;
    let value = match it.opcode {
        "mov" => return move_bits(it, scalar.ty()),
        "setp" => return set_predicate(it, scalar),
        "cvt" => conversion(it, scalar)?,
        // All address spaces share one range of addresses.
        "cvta" => {
            it.take("to");
            it.take_any("global shared local const")?;
            it.pointer(1).or_else(|| it.source(1, scalar.ty()))?
        }
        _ => {
            let [if_true, if_false] = it.sources(scalar.ty())?;
            let condition = it.source(3, Type::I1)?;
            it.b.select(condition, if_true, if_false)
        }
    };
    it.set(value)
}

/// One side may be a list of equal parts.
fn move_bits(it: &mut Instruction, ty: Type) -> Option<()> {
    let &[target, source] = &it.operands[..] else { return None };
    let [targets, sources] = [target, source].map(elements);
    let part = |count: usize| if count == 1 { Some(ty) } else { Type::int(ty.bits().checked_div(count as u32)?) };
    let source_type = part(sources.len()).filter(|part| part.bits() as usize * sources.len() == ty.bits() as usize)?;
    if let (Some(pointer), [_]) = (it.pointer(1), &targets[..]) {
        return it.set(pointer);
    }
    let read = |source: &&str| {
        let special = special_register(it.b, source).map(|value| it.b.resize(value, source_type.as_int(), false));
        special.or_else(|| it.registers.read(it.b, source, source_type))
    };
    let values: Vec<_> = sources.iter().map(read).collect::<Option<_>>()?;
    let values = it.b.bitcast_lanes(&values, part(targets.len())?);
    targets.into_iter().zip(values).for_each(|(target, value)| it.registers.write(target, value));
    Some(())
}

fn special_register(b: &mut Builder, name: &str) -> Option<Value> {
    const WARP_SIZE: u64 = 32;
    let name = name.strip_prefix('%').or((name == "WARP_SZ").then_some(name))?;
    if let Some((vector, axis @ ("x" | "y" | "z"))) = name.split_once('.') {
        let queries = [
            ("tid", Query::LocalId),
            ("ntid", Query::LocalSize),
            ("ctaid", Query::GroupId),
            ("nctaid", Query::GroupCount),
        ];
        return Some(b.query(queries.into_iter().find(|known| known.0 == vector)?.1, "xyz".find(axis)? as u8));
    }
    if let Some(relation) = name.strip_prefix("lanemask_") {
        let own = warp::lane(b);
        let next = b.binary_imm(Binary::Add, own, 1);
        let [below, up_to] = [own, next].map(|count| bits::ones(b, Type::I32, count));
        return Some(match relation {
            "lt" => below,
            "le" => up_to,
            "eq" => b.xor(below, up_to),
            "ge" => b.not(below),
            "gt" => b.not(up_to),
            _ => return None,
        });
    }
    Some(match name {
        "WARP_SZ" => b.i64(WARP_SIZE),
        "laneid" => warp::lane(b),
        "warpid" => {
            let id = b.query(Query::LocalLinearId, 0);
            b.binary_imm(Binary::LShr, id, WARP_SIZE.ilog2().into())
        }
        "clock" | "clock64" | "globaltimer" => b.runtime_call(RuntimeCall::Clock, &[], &[Type::I64])[0],
        _ => return None,
    })
}

fn conversion(it: &mut Instruction, to: Scalar) -> Option<Value> {
    const MODES: [(&str, &str); 4] = [("rn", "rint"), ("rz", "trunc"), ("rp", "ceil"), ("rm", "floor")];
    let from = it.types.get(1).copied().filter(|from| from.ty() != Type::I1 && to.ty() != Type::I1)?;
    let special = special_register(it.b, it.operands.get(1)?).filter(|_| !from.is_float());
    let mut value = special.map(|value| it.b.resize(value, from.ty(), false)).or_else(|| it.source(1, from.ty()))?;
    let mut rounding = None;
    for ((modifier, function), mode) in MODES.into_iter().zip(Rounding::ALL) {
        if it.take(modifier) {
            rounding = Some(mode);
        } else if it.take(&format!("{modifier}i")) {
            value = scalar_builtin(it.b, function, from, &[value])?;
        }
    }
    let saturates = it.take("sat");
    // A float is always clamped to the range of an integer.
    let converted = convert(it.b, value, from, to, rounding, saturates || from.is_float());
    Some(if saturates && to.is_float() { saturate(it.b, converted) } else { it.extended(converted, to) })
}

fn set_predicate(it: &mut Instruction, scalar: Scalar) -> Option<()> {
    let [x, y] = it.sources(scalar.ty())?;
    let relation = it.take_any("eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan")?;
    let holds = compare(it.b, relation, scalar, x, y)?;
    let mut both = [holds, it.b.not(holds)];
    if let Some(op) = it.take_any("and or xor").and_then(Binary::from_name) {
        let other = it.source(3, Type::I1)?;
        both = both.map(|own| it.b.binary(op, own, other));
    }
    it.set_pair(both)
}

fn compare(b: &mut Builder, relation: &str, scalar: Scalar, x: Value, y: Value) -> Option<Value> {
    if scalar.is_float() {
        let predicate = match relation {
            "num" => "ord".into(),
            "nan" => "uno".into(),
            _ => relation.strip_suffix('u').map_or_else(|| format!("o{relation}"), |stem| format!("u{stem}")),
        };
        return compare_floats(b, &predicate, x, y);
    }
    let [less, at_most] = if scalar.is_signed() { [Compare::SLt, Compare::SLe] } else { [Compare::ULt, Compare::ULe] };
    Some(match relation {
        "eq" => b.compare(Compare::Eq, x, y),
        "ne" => b.compare(Compare::Ne, x, y),
        "lt" | "lo" => b.compare(less, x, y),
        "le" | "ls" => b.compare(at_most, x, y),
        "gt" | "hi" => b.compare(less, y, x),
        "ge" | "hs" => b.compare(at_most, y, x),
        _ => return None,
    })
}
