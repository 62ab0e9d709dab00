//! Proves that work-items keep out of one another's bytes.
//!
//! The offsets are read as numbers in a mixed radix: if each factor is larger than all that the smaller ones can
//! add up to, a byte's offset tells every digit, and so tells the work-item.

use std::collections::BTreeMap;

use clsan_ir::BlockId;

use super::form::{AffineExpr, Range};
use super::values::Values;

pub struct Access {
    pub writes: bool,
    /// Whether it is atomic within its group, and toward all groups.
    pub atomic: (bool, bool),
    pub destination: Option<Destination>,
    /// The one number that it stores, if it is a plain store of a constant.
    pub stored: Option<i128>,
}

pub struct Destination {
    pub block: BlockId,
    pub offset: AffineExpr,
    pub bytes: i128,
}

/// The positions of the accesses that may race. With `in_group`, only work-items of one group share the memory.
pub fn may_conflict(values: &Values, accesses: &[&Access], in_group: bool, strict: bool) -> Vec<usize> {
    let is_harmless = |accesses: &[&Access]| {
        let is_atomic = |access: &&Access| if in_group { access.atomic.0 } else { access.atomic.1 };
        accesses.iter().all(|access| !access.writes)
            || accesses.iter().all(is_atomic)
            || !strict && stores_one_value(accesses)
    };
    if is_harmless(accesses) {
        return Vec::new();
    }
    let mut may_conflict = Vec::new();
    for cluster in clusters(values, accesses) {
        let sub_objects: Vec<&Access> = cluster.iter().map(|&position| accesses[position]).collect();
        let locs: Option<Vec<&Destination>> = sub_objects.iter().map(|access| access.destination.as_ref()).collect();
        if !is_harmless(&sub_objects) && !locs.is_some_and(|locs| tells_the_item(values, &locs, in_group)) {
            may_conflict.extend(cluster);
        }
    }
    may_conflict
}

fn stores_one_value(accesses: &[&Access]) -> bool {
    let what = |access: &Access| {
        let destination = access
            .destination
            .as_ref()
            .filter(|destination| destination.offset.is_multiple_of(destination.bytes.max(1)))?;
        Some((access.stored?, destination.bytes))
    };
    what(accesses[0]).is_some_and(|first| accesses.iter().all(|access| what(access) == Some(first)))
}

/// Splits the accesses into sets that share no byte.
fn clusters(values: &Values, accesses: &[&Access]) -> Vec<Vec<usize>> {
    let span = |access: &Access| {
        let Some(destination) = &access.destination else { return (i128::MIN, i128::MAX) };
        let range = values.range_in(destination.block, &destination.offset);
        // An offset this far off may stand for another, 2^64 away.
        if range.low.abs().max(range.high.abs()) >> 62 != 0 {
            (i128::MIN, i128::MAX)
        } else {
            (range.low, range.high + destination.bytes)
        }
    };
    let mut spans: Vec<_> = accesses.iter().map(|access| span(access)).zip(0..).collect();
    spans.sort_unstable();
    let (mut clusters, mut end): (Vec<Vec<usize>>, _) = (Vec::new(), i128::MIN);
    for ((low, high), position) in spans {
        match clusters.last_mut() {
            Some(cluster) if low < end => cluster.push(position),
            _ => clusters.push(vec![position]),
        }
        end = end.max(high);
    }
    clusters
}

fn tells_the_item(values: &Values, locs: &[&Destination], in_group: bool) -> bool {
    let range_of =
        |form: &AffineExpr| locs.iter().map(|destination| values.range_in(destination.block, form)).reduce(Range::hull);
    let factor_in = |destination: &Destination, id: &AffineExpr| {
        id.terms.first().map_or(0, |term| destination.offset.factor(term.0))
    };
    let ids = || values.local_ids.iter().chain(&values.group_ids);
    let Some(model) = locs.iter().max_by_key(|destination| ids().filter(|id| factor_in(destination, id) != 0).count())
    else {
        return true;
    };

    // Each digit's factor and width, and the part of the offsets that the ids make.
    let mut digits = Vec::new();
    let mut by_ids = AffineExpr::default();
    for axis in 0..3 {
        let local = &values.local_ids[axis];
        let group = &values.group_ids[axis];
        let small = factor_in(model, local);
        let large = factor_in(model, group);
        by_ids = by_ids.plus_times(small, local).plus_times(large, group);
        let parts = if in_group {
            vec![(small, local.clone())]
        } else if small != 0 && large == small * i128::from(values.launch_facts.local[axis]) {
            vec![(small, values.id_from_zero(axis))]
        } else {
            vec![(small, local.clone()), (large, group.clone())]
        };
        digits.extend(parts.into_iter().map(|(factor, id)| (factor.abs(), range_of(&id).map_or(0, Range::width))));
    }
    digits.retain(|&(_, width)| width > 0);
    let Some(least) = digits.iter().map(|&(factor, _)| factor).min() else { return true };

    // The other terms are further digits if they are large, and else belong to the work-item's own bytes.
    let is_id = |symbol| ids().any(|id| id.factor(symbol) != 0);
    let rests: Vec<AffineExpr> = locs.iter().map(|destination| destination.offset.minus(&by_ids)).collect();
    let large_terms = |rest: &AffineExpr| {
        rest.terms
            .iter()
            .copied()
            .filter(|&(symbol, factor)| !is_id(symbol) && factor.abs() > least)
            .collect::<Vec<_>>()
    };
    let mut others: BTreeMap<i128, Option<Range>> =
        rests.iter().flat_map(large_terms).map(|term| (term.1, None)).collect();
    let mut own: Option<Range> = None;
    for (destination, mut rest) in locs.iter().zip(rests) {
        let terms = large_terms(&rest);
        for (&factor, hull) in &mut others {
            let digit = terms
                .iter()
                .filter(|term| term.1 == factor)
                .fold(AffineExpr::default(), |sum, term| sum.plus(&AffineExpr::symbol(term.0)));
            let range = values.range_in(destination.block, &digit);
            (*hull, rest) = (Some(hull.map_or(range, |hull| hull.hull(range))), rest.plus_times(-factor, &digit));
        }
        let range = values.range_in(destination.block, &rest);
        let range = Range::new(range.low, range.high + destination.bytes - 1);
        own = Some(own.map_or(range, |own| own.hull(range)));
    }
    digits.extend(
        others.into_iter().filter_map(|(factor, hull)| Some((factor.abs(), hull?.width()))).filter(|digit| digit.1 > 0),
    );
    digits.sort_unstable();
    let span = digits.into_iter().try_fold(own.map_or(0, Range::width), |span, (factor, width)| {
        (factor > span).then(|| span.saturating_add(factor.saturating_mul(width)))
    });
    // Offsets count modulo 2^64.
    span.is_some_and(|span| span >> 62 == 0)
}
