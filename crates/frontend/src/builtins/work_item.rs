//! The work-item functions: ids and sizes.

use clsan_ir::{Binary, Builder, Compare, Query, Type, Value};

use super::{Call, Lanes};

/// The functions that take a dimension, and what each gives for one that does not exist.
const BY_DIMENSION: &[(&str, Query, u64)] = &[
    ("get_global_id", Query::GlobalId, 0),
    ("get_local_id", Query::LocalId, 0),
    ("get_group_id", Query::GroupId, 0),
    ("get_global_offset", Query::GlobalOffset, 0),
    ("get_global_size", Query::GlobalSize, 1),
    ("get_local_size", Query::LocalSize, 1),
    ("get_enqueued_local_size", Query::EnqueuedLocalSize, 1),
    ("get_num_groups", Query::GroupCount, 1),
];

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    let answer = match call.args {
        [] => without_dimension(b, call.name)?,
        [dimension] => {
            let &(_, query, beyond) = BY_DIMENSION.iter().find(|entry| entry.0 == call.name)?;
            let dimension = dimension.integer_as(b, Type::I32)?;
            along(b, query, dimension, beyond)
        }
        _ => return None,
    };
    Some(vec![b.resize(answer, call.result.first().copied().filter(|ty| ty.is_int())?, false)])
}

fn along(b: &mut Builder, query: Query, dimension: Value, beyond: u64) -> Value {
    let beyond = b.i64(beyond);
    match b.bits(dimension) {
        Some(known @ 0..3) => b.query(query, known as u8),
        Some(_) => beyond,
        None => (0..3).fold(beyond, |otherwise, candidate| {
            let asked = b.compare_imm(Compare::Eq, dimension, candidate.into());
            let answer = b.query(query, candidate);
            b.select(asked, answer, otherwise)
        }),
    }
}

fn without_dimension(b: &mut Builder, name: &str) -> Option<Value> {
    Some(match name {
        "get_work_dim" => b.query(Query::Dimensions, 0),
        "get_local_linear_id" => b.query(Query::LocalLinearId, 0),
        "get_global_linear_id" => {
            let position = [0, 1, 2].map(|dimension| {
                let id = b.query(Query::GlobalId, dimension);
                let offset = b.query(Query::GlobalOffset, dimension);
                b.sub(id, offset)
            });
            linear_id(b, &position, Query::GlobalSize)
        }
        "get_sub_group_id" => {
            let id = b.query(Query::LocalLinearId, 0);
            let shift = b.query(Query::SubGroupShift, 0);
            b.binary(Binary::LShr, id, shift)
        }
        "get_sub_group_local_id" => sub_group_local_id(b),
        "get_sub_group_size" => sub_group_size(b),
        "get_max_sub_group_size" => max_sub_group_size(b),
        "get_num_sub_groups" => sub_group_count(b, Query::LocalSize),
        "get_enqueued_num_sub_groups" => sub_group_count(b, Query::EnqueuedLocalSize),
        _ => return None,
    })
}

/// Flattens up to three `i64` coordinates in a space whose extent is `size`.
pub fn linear_id(b: &mut Builder, position: &[Value], size: Query) -> Value {
    let zero = b.i64(0);
    position.iter().enumerate().rev().fold(zero, |outer, (dimension, &coordinate)| {
        let extent = b.query(size, dimension as u8);
        let skipped = b.mul(outer, extent);
        b.add(skipped, coordinate)
    })
}

pub fn sub_group_local_id(b: &mut Builder) -> Value {
    let id = b.query(Query::LocalLinearId, 0);
    let full = full_sub_group(b);
    let last = b.binary_imm(Binary::Sub, full, 1);
    b.and(id, last)
}

fn full_sub_group(b: &mut Builder) -> Value {
    let one = b.i64(1);
    let shift = b.query(Query::SubGroupShift, 0);
    b.binary(Binary::Shl, one, shift)
}

/// The last sub-group of a group holds what is left over.
pub fn sub_group_size(b: &mut Builder) -> Value {
    let id = b.query(Query::LocalLinearId, 0);
    let total = volume(b, Query::LocalSize);
    let own = sub_group_local_id(b);
    let full = full_sub_group(b);
    let start = b.sub(id, own);
    let left = b.sub(total, start);
    b.binary(Binary::UMin, left, full)
}

/// A size that the kernel requires holds even in a smaller group.
pub fn max_sub_group_size(b: &mut Builder) -> Value {
    let total = volume(b, Query::EnqueuedLocalSize);
    let full = full_sub_group(b);
    let largest = b.binary(Binary::UMin, total, full);
    let required = b.query(Query::RequiredSubGroupSize, 0);
    b.binary(Binary::UMax, largest, required)
}

fn sub_group_count(b: &mut Builder, size: Query) -> Value {
    let total = volume(b, size);
    let last_item = b.binary_imm(Binary::Sub, total, 1);
    let shift = b.query(Query::SubGroupShift, 0);
    let last = b.binary(Binary::LShr, last_item, shift);
    b.binary_imm(Binary::Add, last, 1)
}

fn volume(b: &mut Builder, size: Query) -> Value {
    let [x, y, z] = [0, 1, 2].map(|dimension| b.query(size, dimension));
    let area = b.mul(x, y);
    b.mul(area, z)
}
