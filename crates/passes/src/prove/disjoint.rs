//! Proves that different work-items access disjoint bytes.
//!
//! The offset is read as a number in a mixed radix, with the work-item's ids among its digits. If each coefficient is
//! larger than the most that all smaller terms can add up to, the map from work-item to bytes is injective.

use std::collections::BTreeMap;

use clsan_ir::BlockId;

use super::affine::{AffineExpr, Interval};
use super::evaluate::Evaluator;

#[derive(Default)]
pub struct SharedAccess {
    pub writes: bool,
    pub is_atomic: bool,
    /// Whether it is atomic with respect to other groups too.
    pub is_device_atomic: bool,
    pub footprint: Option<Footprint>,
    /// The value that it stores, if it is a non-atomic store of a constant.
    pub stored: Option<i128>,
}

pub struct Footprint {
    pub block: BlockId,
    pub offset: AffineExpr,
    pub bytes: i128,
}

/// The positions of the accesses that may race. With `in_group`, only work-items of one group share the memory.
pub fn may_conflict(evaluator: &Evaluator, accesses: &[&SharedAccess], in_group: bool, strict: bool) -> Vec<usize> {
    let is_harmless = |accesses: &[&SharedAccess]| {
        let is_atomic = |access: &&SharedAccess| if in_group { access.is_atomic } else { access.is_device_atomic };
        accesses.iter().all(|access| !access.writes)
            || accesses.iter().all(is_atomic)
            || !strict && stores_one_value(accesses)
    };
    if is_harmless(accesses) {
        return Vec::new();
    }
    let mut may_conflict = Vec::new();
    for cluster in clusters(evaluator, accesses) {
        let members: Vec<&SharedAccess> = cluster.iter().map(|&position| accesses[position]).collect();
        let footprints: Option<Vec<&Footprint>> = members.iter().map(|access| access.footprint.as_ref()).collect();
        if !is_harmless(&members) && !footprints.is_some_and(|all| is_injective(evaluator, &all, in_group)) {
            may_conflict.extend(cluster);
        }
    }
    may_conflict
}

fn stores_one_value(accesses: &[&SharedAccess]) -> bool {
    let what = |access: &SharedAccess| {
        let footprint = access.footprint.as_ref().filter(|it| it.offset.is_multiple_of(it.bytes.max(1)))?;
        Some((access.stored?, footprint.bytes))
    };
    what(accesses[0]).is_some_and(|first| accesses.iter().all(|access| what(access) == Some(first)))
}

/// Splits the accesses into sets that share no byte.
fn clusters(evaluator: &Evaluator, accesses: &[&SharedAccess]) -> Vec<Vec<usize>> {
    let span = |access: &SharedAccess| {
        let Some(footprint) = &access.footprint else { return (i128::MIN, i128::MAX) };
        let range = evaluator.range_in(footprint.block, &footprint.offset);
        // An offset this large may wrap round, modulo 2^64.
        let may_wrap = range.low.abs().max(range.high.abs()) >> 62 != 0;
        if may_wrap { (i128::MIN, i128::MAX) } else { (range.low, range.high + footprint.bytes) }
    };
    let mut spans: Vec<_> = accesses.iter().map(|access| span(access)).zip(0..).collect();
    spans.sort_unstable();
    let mut clusters: Vec<Vec<usize>> = Vec::new();
    let mut end = i128::MIN;
    for ((low, high), position) in spans {
        match clusters.last_mut() {
            Some(cluster) if low < end => cluster.push(position),
            _ => clusters.push(vec![position]),
        }
        end = end.max(high);
    }
    clusters
}

/// Whether a byte's offset determines the one work-item that accesses it.
fn is_injective(evaluator: &Evaluator, footprints: &[&Footprint], in_group: bool) -> bool {
    let range_of =
        |expr: &AffineExpr| footprints.iter().map(|at| evaluator.range_in(at.block, expr)).reduce(Interval::hull);
    let factor_in =
        |footprint: &Footprint, id: &AffineExpr| id.terms.first().map_or(0, |term| footprint.offset.factor(term.0));
    let ids = || evaluator.local_ids.iter().chain(&evaluator.group_ids);
    let id_count = |footprint: &&&Footprint| ids().filter(|id| factor_in(footprint, id) != 0).count();
    let Some(model) = footprints.iter().max_by_key(id_count) else {
        return true;
    };

    // Each digit's coefficient and width, and the part of the offsets that comes from the ids.
    let mut digits = Vec::new();
    let mut by_ids = AffineExpr::default();
    for axis in 0..3 {
        let local = &evaluator.local_ids[axis];
        let group = &evaluator.group_ids[axis];
        let small = factor_in(model, local);
        let large = factor_in(model, group);
        by_ids = by_ids.plus_times(small, local).plus_times(large, group);
        let parts = if in_group {
            vec![(small, local.clone())]
        } else if small != 0 && large == small * i128::from(evaluator.launch_facts.local[axis]) {
            vec![(small, evaluator.id_from_zero(axis))]
        } else {
            vec![(small, local.clone()), (large, group.clone())]
        };
        digits.extend(parts.into_iter().map(|(factor, id)| (factor.abs(), range_of(&id).map_or(0, Interval::width))));
    }
    digits.retain(|&(_, width)| width > 0);
    let Some(least) = digits.iter().map(|&(factor, _)| factor).min() else { return true };

    // The other terms are further digits if they are large, and else belong to the work-item's own bytes.
    let is_id = |symbol| ids().any(|id| id.factor(symbol) != 0);
    let rests: Vec<AffineExpr> = footprints.iter().map(|footprint| footprint.offset.minus(&by_ids)).collect();
    let large_terms = |rest: &AffineExpr| {
        let terms = rest.terms.iter().copied();
        terms.filter(|&(symbol, factor)| !is_id(symbol) && factor.abs() > least).collect::<Vec<_>>()
    };
    let mut others: BTreeMap<i128, Option<Interval>> =
        rests.iter().flat_map(large_terms).map(|term| (term.1, None)).collect();
    let mut own: Option<Interval> = None;
    for (footprint, mut rest) in footprints.iter().zip(rests) {
        let terms = large_terms(&rest);
        for (&factor, hull) in &mut others {
            let symbols = terms.iter().filter(|term| term.1 == factor);
            let digit = symbols.fold(AffineExpr::default(), |sum, term| sum.plus(&AffineExpr::symbol(term.0)));
            let range = evaluator.range_in(footprint.block, &digit);
            *hull = Some(hull.map_or(range, |hull| hull.hull(range)));
            rest = rest.plus_times(-factor, &digit);
        }
        let range = evaluator.range_in(footprint.block, &rest);
        let range = Interval::new(range.low, range.high + footprint.bytes - 1);
        own = Some(own.map_or(range, |own| own.hull(range)));
    }
    let others = others.into_iter().filter_map(|(factor, hull)| Some((factor.abs(), hull?.width())));
    digits.extend(others.filter(|&(_, width)| width > 0));
    digits.sort_unstable();
    let span = digits.into_iter().try_fold(own.map_or(0, Interval::width), |span, (factor, width)| {
        (factor > span).then(|| span.saturating_add(factor.saturating_mul(width)))
    });
    // Offsets count modulo 2^64.
    span.is_some_and(|span| span >> 62 == 0)
}
