//! Shuffles, votes and barriers. The member mask of a `.sync` form is taken to name the lanes that are active.

use clsan_ir::{Binary, Collective, Compare, ExecutionScope, ReduceOp, RuntimeCall, Type};

use super::Instruction;
use crate::builtins::bit_field::merge;
use crate::builtins::group::{emit_collective, parse_collective};
use crate::builtins::vendor::warp;

pub fn lower(it: &mut Instruction) -> Option<()> {
    let is_sync = it.take("sync");
    let value = match it.opcode {
        "shfl" => return shuffle(it),
        "bar" | "barrier" => return barrier(it, is_sync),
        "nanosleep" => return Some(()),
        "trap" => {
            it.b.runtime_call(RuntimeCall::Trap("`trap`".into()), &[], &[]);
            return Some(());
        }
        "activemask" => warp::active_mask(it.b),
        "redux" => {
            let scalar = it.scalar()?;
            let [value] = it.sources(scalar.ty())?;
            let collective = parse_collective(&format!("reduce_{}", it.take_any("add min max and or xor")?), scalar)?;
            let unused = it.b.i64(0);
            emit_collective(it.b, ExecutionScope::Active, collective, &[value], unused)[0]
        }
        _ => {
            let [vote] = it.sources(Type::I1)?;
            let mode = it.take_any("ballot any all uni")?;
            let votes = warp::ballot(it.b, vote);
            let none = it.b.compare_imm(Compare::Eq, votes, 0);
            match mode {
                "ballot" => votes,
                "any" => it.b.not(none),
                _ => {
                    let active = warp::active_mask(it.b);
                    let all = it.b.compare(Compare::Eq, votes, active);
                    if mode == "all" { all } else { it.b.or(all, none) }
                }
            }
        }
    };
    it.set(value)
}

/// The last operand holds a bound on the source, and from bit 8 the bits of a lane's id that name its segment. A lane
/// whose source is out of bounds keeps its own value.
fn shuffle(it: &mut Instruction) -> Option<()> {
    let [value, distance, limits] = it.sources(Type::I32)?;
    let mode = it.take_any("up down bfly idx")?;
    let b = &mut *it.b;
    let own = warp::lane(b);
    let high = b.binary_imm(Binary::LShr, limits, 8);
    let [distance, bound, segment] = [distance, limits, high].map(|number| b.binary_imm(Binary::And, number, 31));
    let bound = merge(b, bound, own, segment);
    let source = match mode {
        "up" => b.sub(own, distance),
        "down" => b.add(own, distance),
        "bfly" => b.xor(own, distance),
        _ => merge(b, distance, own, segment),
    };
    let is_within =
        if mode == "up" { b.compare(Compare::SLe, bound, source) } else { b.compare(Compare::SLe, source, bound) };
    let source = b.select(is_within, source, own);
    let moved = warp::shuffle(b, value, source);
    it.set_pair([moved, is_within])
}

/// A barrier that is given a count of threads is for a part of the group, and is not understood.
fn barrier(it: &mut Instruction, is_sync: bool) -> Option<()> {
    it.take("cta");
    it.take("aligned");
    if is_sync {
        let scope = if it.take("warp") { ExecutionScope::Active } else { ExecutionScope::WorkGroup };
        return (it.operands.len() == 1).then(|| warp::barrier(it.b, scope));
    }
    let combine = match (it.take("red"), it.take_any("popc and or")?, it.operands.len()) {
        (true, "popc", 3) => ReduceOp::Add,
        (true, name, 3) => ReduceOp::from_name(name)?,
        _ => return None,
    };
    let vote = it.source(2, Type::I1)?;
    let vote = it.b.resize(vote, Type::I32, false);
    warp::barrier(it.b, ExecutionScope::WorkGroup);
    let unused = it.b.i64(0);
    let total = emit_collective(it.b, ExecutionScope::WorkGroup, Collective::Reduce(combine), &[vote], unused)[0];
    it.set(total)
}
