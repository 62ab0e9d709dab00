//! Barriers, and the functions that a work-group or sub-group computes together.

use clsan_ir::{
    Binary, Builder, Collective, Compare, ExecutionScope, Op, Precondition, Query, ReduceOp, SyncOp, Type, Value,
};

use super::call::shared_scalar;
use super::work_item::{linear_id, max_sub_group_size, sub_group_local_id};
use super::{Argument, Call, Lanes, Scalar};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    const PREFIXES: [(&str, ExecutionScope); 3] = [
        ("work_group_", ExecutionScope::WorkGroup),
        ("sub_group_", ExecutionScope::SubGroup),
        ("intel_sub_group_", ExecutionScope::SubGroup),
    ];
    let name = if call.name == "barrier" { "work_group_barrier" } else { call.name };
    let (name, scope) = PREFIXES.iter().find_map(|&(prefix, scope)| Some((name.strip_prefix(prefix)?, scope)))?;
    let unused = b.i64(0);
    match (name, call.args) {
        ("barrier", [flags, rest @ ..]) => {
            let memory_scope = match rest {
                [] => b.i32(scope.memory_scope()),
                [given] => given.integer_as(b, Type::I32)?,
                _ => return None,
            };
            let flags = flags.integer_as(b, Type::I32)?;
            b.effect(Op::Sync(SyncOp::Barrier(scope)), &[flags, memory_scope]);
            Some(Vec::new())
        }
        ("all" | "any", [predicate]) => {
            let vote = to_boolean(b, predicate, Type::I32)?;
            let combine = if name == "all" { ReduceOp::And } else { ReduceOp::Or };
            Some(emit_collective(b, scope, Collective::Reduce(combine), &[vote], unused))
        }
        ("broadcast" | "shuffle", [value, position @ ..]) if (1..=3).contains(&position.len()) => {
            value.scalar()?;
            let position = position.iter().map(|id| id.integer_as(b, Type::I64)).collect::<Option<Lanes>>()?;
            let index = linear_id(b, &position, Query::LocalSize);
            let collective = if name == "shuffle" { Collective::Shuffle } else { Collective::Broadcast };
            let mut lanes = emit_collective(b, scope, collective, value.lanes, index);
            // A bad last coordinate shows in the linear id.
            for (dimension, &coordinate) in (0..).zip(&position[..position.len() - 1]) {
                let size = b.query(Query::LocalSize, dimension);
                let is_outside = b.compare(Compare::ULe, size, coordinate);
                for lane in &mut lanes {
                    *lane = b.undefined_if(is_outside, Precondition::BroadcastCoordinate, [coordinate, size], *lane);
                }
            }
            Some(lanes)
        }
        (_, [value]) => Some(emit_collective(b, scope, parse_collective(name, value.scalar()?)?, value.lanes, unused)),
        (_, [values @ .., distance]) if scope == ExecutionScope::SubGroup => {
            relative_shuffle(b, scope, name, values, distance)
        }
        _ => None,
    }
}

/// 1 if the predicate is not 0, else 0.
pub fn to_boolean(b: &mut Builder, predicate: &Argument, ty: Type) -> Option<Value> {
    let predicate = predicate.integer_as(b, Type::I64)?;
    let holds = b.compare_imm(Compare::Ne, predicate, 0);
    Some(b.resize(holds, ty, false))
}

pub fn emit_collective(
    b: &mut Builder,
    scope: ExecutionScope,
    collective: Collective,
    lanes: &[Value],
    index: Value,
) -> Lanes {
    let op = Op::Sync(SyncOp::Collective(scope, collective));
    lanes.iter().map(|&lane| b.value(op.clone(), &[lane, index], b.ty(lane))).collect()
}

/// The result of a function on clusters of this size, which is undefined unless they tile a full sub-group.
pub fn in_clusters(b: &mut Builder, size: Value, lanes: Lanes) -> Lanes {
    let one = b.i64(1);
    let shift = b.query(Query::SubGroupShift, 0);
    let limit = b.binary(Binary::Shl, one, shift);
    let last = b.sub(size, one);
    let shared_bits = b.and(size, last);
    let is_uneven = b.compare_imm(Compare::Ne, shared_bits, 0);
    let is_too_large = b.compare(Compare::ULe, limit, last);
    let is_invalid = b.or(is_uneven, is_too_large);
    lanes.into_iter().map(|lane| b.undefined_if(is_invalid, Precondition::ClusterSize, [size, limit], lane)).collect()
}

/// Parses a name such as `scan_inclusive_max`.
pub fn parse_collective(name: &str, scalar: Scalar) -> Option<Collective> {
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
    scope: ExecutionScope,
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
    let shuffle_from = |b: &mut Builder, value: &Argument, index: Value| {
        emit_collective(b, scope, Collective::Shuffle, value.lanes, index)
    };
    // Intel's forms take a second value, which supplies the elements beyond either end of the sub-group.
    let (current, neighbour, wrap) = match (values, op) {
        ([value], _) => return Some(shuffle_from(b, value, index)),
        ([current, next], Binary::Add) => (current, next, Binary::Sub),
        ([previous, current], Binary::Sub) => (current, previous, Binary::Add),
        _ => return None,
    };
    let size = max_sub_group_size(b);
    let inside = b.compare(Compare::ULt, index, size);
    let wrapped = b.binary(wrap, index, size);
    let near = shuffle_from(b, current, index);
    let far = shuffle_from(b, neighbour, wrapped);
    Some(near.into_iter().zip(far).map(|(near, far)| b.select(inside, near, far)).collect())
}
