//! The non-uniform sub-group functions, which involve only the active work-items: votes, ballots, shuffles,
//! reductions and scans.

use clsan_ir::{Binary, Builder, Collective, Compare, ExecutionScope, ReduceOp, Type, Unary, Value};

use super::float::compare_floats;
use super::group::{emit_collective, in_clusters, parse_collective, relative_shuffle, to_boolean};
use super::work_item::{max_sub_group_size, sub_group_local_id};
use super::{Argument, Call, Lanes, Scalar};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    if let (Some(relation), []) = (call.name.strip_prefix("get_sub_group_"), call.args) {
        let mask = mask(b, relation.strip_suffix("_mask")?)?;
        return Some(as_ballot(b, mask));
    }
    let name = call.name.strip_prefix("sub_group_")?;
    let unused = b.i64(0);
    match (name, call.args) {
        ("elect", []) => {
            let first = first_active(b);
            let own = sub_group_local_id(b);
            let is_first = b.compare(Compare::Eq, first, own);
            Some(vec![b.resize(is_first, Type::I32, false)])
        }
        ("non_uniform_all", [vote]) => arithmetic(b, "reduce_logical_and", vote, unused),
        ("non_uniform_any", [vote]) => arithmetic(b, "reduce_logical_or", vote, unused),
        ("non_uniform_all_equal", [value]) => all_equal(b, value),
        ("ballot", [vote]) => {
            let vote = to_boolean(b, vote, Type::I64)?;
            let own = sub_group_local_id(b);
            let bit = b.binary(Binary::Shl, vote, own);
            let ballot = reduce(b, ReduceOp::Or, bit);
            Some(as_ballot(b, ballot))
        }
        ("broadcast_first", [value]) => {
            let first = first_active(b);
            shuffle_from(b, value, first)
        }
        ("non_uniform_broadcast", [value, source]) => {
            let source = source.integer_as(b, Type::I64)?;
            value
                .scalar()
                .map(|_| emit_collective(b, ExecutionScope::Active, Collective::Broadcast, value.lanes, source))
        }
        ("shuffle", [value, source]) => {
            let source = source.integer_as(b, Type::I64)?;
            shuffle_from(b, value, source)
        }
        ("shuffle_xor" | "shuffle_up" | "shuffle_down", [value, distance]) => {
            relative_shuffle(b, ExecutionScope::Active, name, &[*value], distance)
        }
        ("rotate", [value, distance]) => {
            let size = max_sub_group_size(b);
            rotate(b, value, distance, size)
        }
        ("clustered_rotate", [value, distance, size]) => {
            let size = size.integer_as(b, Type::I64)?;
            rotate(b, value, distance, size).map(|lanes| in_clusters(b, size, lanes))
        }
        (_, [value, size]) if name.starts_with("clustered_") => {
            let size = size.integer_as(b, Type::I64)?;
            arithmetic(b, name.strip_prefix("clustered_")?, value, size).map(|lanes| in_clusters(b, size, lanes))
        }
        (_, [value]) if name.starts_with("non_uniform_") => {
            arithmetic(b, name.strip_prefix("non_uniform_")?, value, unused)
        }
        (_, [ballot, rest @ ..]) => Some(vec![read_ballot(b, name, ballot, rest)?]),
        _ => None,
    }
}

fn reduce(b: &mut Builder, combine: ReduceOp, value: Value) -> Value {
    let unused = b.i64(0);
    emit_collective(b, ExecutionScope::Active, Collective::Reduce(combine), &[value], unused)[0]
}

fn first_active(b: &mut Builder) -> Value {
    let own = sub_group_local_id(b);
    reduce(b, ReduceOp::UMin, own)
}

fn shuffle_from(b: &mut Builder, value: &Argument, source: Value) -> Option<Lanes> {
    value.scalar().map(|_| emit_collective(b, ExecutionScope::Active, Collective::Shuffle, value.lanes, source))
}

/// `name` is one like `reduce_add` or `scan_exclusive_logical_or`.
fn arithmetic(b: &mut Builder, name: &str, value: &Argument, cluster: Value) -> Option<Lanes> {
    if !name.contains("logical_") {
        let collective = parse_collective(name, value.scalar()?)?;
        return Some(emit_collective(b, ExecutionScope::Active, collective, value.lanes, cluster));
    }
    let collective = parse_collective(&name.replace("logical_", ""), Scalar::INT)?;
    let vote = to_boolean(b, value, Type::I32)?;
    let combined = emit_collective(b, ExecutionScope::Active, collective, &[vote], cluster)[0];
    // An exclusive `and` starts from all ones.
    Some(vec![b.binary_imm(Binary::And, combined, 1)])
}

fn all_equal(b: &mut Builder, value: &Argument) -> Option<Lanes> {
    let &[own] = value.lanes else { return None };
    let first = first_active(b);
    let theirs = shuffle_from(b, value, first)?[0];
    let is_float = value.scalar()?.is_float();
    let same = if is_float { compare_floats(b, "oeq", own, theirs)? } else { b.compare(Compare::Eq, own, theirs) };
    let vote = b.resize(same, Type::I32, false);
    Some(vec![reduce(b, ReduceOp::And, vote)])
}

/// Rotates within runs of `size` work-items, which need not be a power of two. The distance may be negative.
fn rotate(b: &mut Builder, value: &Argument, distance: &Argument, size: Value) -> Option<Lanes> {
    let own = sub_group_local_id(b);
    let distance = distance.integer_as(b, Type::I32)?;
    let distance = b.resize(distance, Type::I64, true);
    let size = b.binary_imm(Binary::UMax, size, 1);
    // Adding a multiple of the size makes the sum positive without changing its remainder.
    let turns = b.binary_imm(Binary::Shl, size, 31);
    let forward = b.add(distance, turns);
    let moved = b.add(own, forward);
    let [old_position, new_position] = [own, moved].map(|id| b.binary(Binary::URem, id, size));
    let start = b.sub(own, old_position);
    let source = b.add(start, new_position);
    shuffle_from(b, value, source)
}

/// A mask of 0 to 64 bits. Shift counts wrap, so it shifts in two steps.
fn low_bits(b: &mut Builder, count: Value) -> Value {
    let one = b.i64(1);
    let half = b.binary_imm(Binary::LShr, count, 1);
    let rest = b.sub(count, half);
    let halfway = b.binary(Binary::Shl, one, half);
    let next = b.binary(Binary::Shl, halfway, rest);
    b.sub(next, one)
}

/// `get_sub_group_{relation}_mask`: a bit for each id in the sub-group that compares so with the work-item's own.
fn mask(b: &mut Builder, relation: &str) -> Option<Value> {
    let own = sub_group_local_id(b);
    let size = max_sub_group_size(b);
    let next = b.binary_imm(Binary::Add, own, 1);
    let [below, up_to, all] = [own, next, size].map(|count| low_bits(b, count));
    Some(match relation {
        "lt" => below,
        "le" => up_to,
        "eq" => b.xor(below, up_to),
        "ge" => b.xor(below, all),
        "gt" => b.xor(up_to, all),
        _ => return None,
    })
}

/// No sub-group needs more than the first two of a ballot's four words.
fn as_ballot(b: &mut Builder, bits: Value) -> Lanes {
    let zero = b.i32(0);
    [b.bitcast_lanes(&[bits], Type::I32), vec![zero, zero]].concat()
}

fn read_ballot(b: &mut Builder, name: &str, ballot: &Argument, rest: &[Argument]) -> Option<Value> {
    ballot.integer()?;
    let bits = b.bitcast_lanes(ballot.lanes, Type::I64)[0];
    let size = max_sub_group_size(b);
    let wanted = match (name, rest) {
        ("ballot_bit_count" | "ballot_find_lsb" | "ballot_find_msb", []) => low_bits(b, size),
        ("inverse_ballot", []) => mask(b, "eq")?,
        ("ballot_inclusive_scan", []) => mask(b, "le")?,
        ("ballot_exclusive_scan", []) => mask(b, "lt")?,
        ("ballot_bit_extract", [index]) => {
            let one = b.i64(1);
            let index = index.integer_as(b, Type::I64)?;
            b.binary(Binary::Shl, one, index)
        }
        _ => return None,
    };
    let bits = b.and(bits, wanted);
    let answer = match name {
        "ballot_find_lsb" => b.unary(Unary::Ctz, bits),
        "ballot_find_msb" => {
            let leading = b.unary(Unary::Clz, bits);
            b.binary_imm(Binary::Xor, leading, 63)
        }
        _ => b.unary(Unary::Popcount, bits),
    };
    Some(b.resize(answer, Type::I32, false))
}
