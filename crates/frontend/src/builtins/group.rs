//! Barriers, and the functions that a work-group or sub-group computes together.

use clsan_ir::memory_model::{SCOPE_SUB_GROUP, SCOPE_WORK_GROUP};
use clsan_ir::{Binary, Builder, Collective, Compare, ExecutionScope, Op, Query, ReduceOp, SyncOp, Type, Value};

use super::call::shared_scalar;
use super::work_item::{linear_id, max_sub_group_size, sub_group_local_id, sub_group_size};
use super::{Argument, Call, Lanes, Scalar};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    const PREFIXES: [(&str, ExecutionScope); 3] = [
        ("work_group_", ExecutionScope::WorkGroup),
        ("sub_group_", ExecutionScope::SubGroup),
        ("intel_sub_group_", ExecutionScope::SubGroup),
    ];
    let name = if call.name == "barrier" { "work_group_barrier" } else { call.name };
    let (name, level) = PREFIXES.iter().find_map(|&(prefix, level)| Some((name.strip_prefix(prefix)?, level)))?;
    match (name, call.args) {
        ("barrier", [flags]) => {
            let scope =
                b.int(Type::I32, if level == ExecutionScope::SubGroup { SCOPE_SUB_GROUP } else { SCOPE_WORK_GROUP });
            barrier(b, level, flags, scope)
        }
        ("barrier", [flags, scope]) => {
            let scope = scope.integer_as(b, Type::I32)?;
            barrier(b, level, flags, scope)
        }
        ("all" | "any", [predicate]) => {
            let vote = truth(b, predicate, Type::I32)?;
            let unused = b.i64(0);
            let combine = if name == "all" { ReduceOp::And } else { ReduceOp::Or };
            Some(meet(b, level, Collective::Reduce(combine), &[vote], unused))
        }
        ("broadcast" | "shuffle", [value, position @ ..]) if (1..=3).contains(&position.len()) => {
            value.scalar()?;
            let position = position.iter().map(|id| id.integer_as(b, Type::I64)).collect::<Option<Lanes>>()?;
            let index = linear_id(b, &position, Query::LocalSize);
            let collective = if name == "shuffle" { Collective::Shuffle } else { Collective::Broadcast };
            Some(meet(b, level, collective, value.lanes, index))
        }
        (_, [value]) => {
            let collective = combining(name, value.scalar()?)?;
            let unused = b.i64(0);
            Some(meet(b, level, collective, value.lanes, unused))
        }
        (_, [values @ .., distance]) if level == ExecutionScope::SubGroup => {
            relative_shuffle(b, level, name, values, distance)
        }
        _ => None,
    }
}

fn barrier(b: &mut Builder, level: ExecutionScope, flags: &Argument, scope: Value) -> Option<Lanes> {
    let flags = flags.integer_as(b, Type::I32)?;
    b.effect(Op::Sync(SyncOp::Barrier(level)), &[flags, scope]);
    Some(Vec::new())
}

/// 1 or 0.
pub fn truth(b: &mut Builder, predicate: &Argument, ty: Type) -> Option<Value> {
    let predicate = predicate.integer_as(b, Type::I64)?;
    let holds = b.compare_imm(Compare::Ne, predicate, 0);
    Some(b.resize(holds, ty, false))
}

pub fn meet(b: &mut Builder, level: ExecutionScope, collective: Collective, lanes: &[Value], index: Value) -> Lanes {
    let op = Op::Sync(SyncOp::Collective(level, collective));
    lanes.iter().map(|&lane| b.value(op.clone(), &[lane, index], b.ty(lane))).collect()
}

/// Reads a name such as `scan_inclusive_max`.
pub fn combining(name: &str, scalar: Scalar) -> Option<Collective> {
    let (shape, operation) = name.rsplit_once('_')?;
    let family = match (scalar, operation) {
        (Scalar::Float(_), "add" | "mul" | "min" | "max") => "f",
        (Scalar::Float(_), _) => return None,
        (Scalar::Signed(_), "min" | "max") => "s",
        (_, "min" | "max") => "u",
        (_, "add" | "mul" | "and" | "or" | "xor") => "",
        _ => return None,
    };
    let combine = ReduceOp::from_name(&format!("{family}{operation}"))?;
    match shape {
        "reduce" => Some(Collective::Reduce(combine)),
        "scan_inclusive" => Some(Collective::InclusiveScan(combine)),
        "scan_exclusive" => Some(Collective::ExclusiveScan(combine)),
        _ => None,
    }
}

pub fn relative_shuffle(
    b: &mut Builder,
    level: ExecutionScope,
    name: &str,
    values: &[Argument],
    distance: &Argument,
) -> Option<Lanes> {
    let op = match name {
        "shuffle_xor" => Binary::Xor,
        "shuffle_down" => Binary::Add,
        "shuffle_up" => Binary::Sub,
        _ => return None,
    };
    shared_scalar(values)?;
    let own = sub_group_local_id(b);
    let distance = distance.integer_as(b, Type::I64)?;
    let index = b.binary(op, own, distance);
    // Reaching past the end is routine in a scan, which then ignores the answer. Such a work-item keeps its own value.
    let fetch = |b: &mut Builder, value: &Argument, index: Value| {
        let size = sub_group_size(b);
        let exists = b.compare(Compare::ULt, index, size);
        let index = b.select(exists, index, own);
        meet(b, level, Collective::Shuffle, value.lanes, index)
    };
    // Intel's forms continue into the values of the previous or the next sub-group's worth.
    let (current, neighbour, wrap) = match (values, op) {
        ([value], _) => return Some(fetch(b, value, index)),
        ([current, next], Binary::Add) => (current, next, Binary::Sub),
        ([previous, current], Binary::Sub) => (current, previous, Binary::Add),
        _ => return None,
    };
    let size = max_sub_group_size(b);
    let inside = b.compare(Compare::ULt, index, size);
    let wrapped = b.binary(wrap, index, size);
    let near = fetch(b, current, index);
    let far = fetch(b, neighbour, wrapped);
    Some(near.into_iter().zip(far).map(|(near, far)| b.select(inside, near, far)).collect())
}
