//! Proves, for the sizes and arguments of one launch, that accesses are in bounds and cannot race.
//!
//! This is an abstract interpretation in one pass over the body. Each integer becomes an affine expression in the
//! work-item ids, the loops' iteration numbers and opaque symbols. The branches that lead to a block give linear
//! inequalities, which narrow an expression's interval there. The analysis is sound and incomplete: what it does not
//! prove is checked at run time, so a weak proof costs only time. It proves no bounds in helper functions.

mod affine;
mod constraints;
mod disjoint;
mod evaluate;
mod loops;
mod overflow;
mod races;

use affine::AffineExpr;
use clsan_ir::abi::sub_object_tag;
use clsan_ir::{BlockId, Cast, EntityRef, Op};
use evaluate::Evaluator;

use crate::bounds::{AccessCheck, known_object};
use crate::{Mode, PreparedKernel};

/// What is the same for all work-items of a launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchFacts {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
    /// By object.
    pub objects: Vec<ObjectFacts>,
    /// Whether writes of the same value count as a race, or `None` when races are not checked.
    pub strict: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectFacts {
    pub readable: u64,
    pub writable: u64,
    /// How far into the object its parameter points.
    pub start: u64,
    /// The bytes of an argument that is passed by value.
    pub value: Vec<u8>,
    /// As in [`clsan_ir::abi::Object`].
    pub geometry: [u64; 5],
    pub shared: Option<Sharing>,
}

impl ObjectFacts {
    /// Whether it is in the allocation whose first object is this one.
    pub fn lies_in(&self, allocation: usize) -> bool {
        matches!(self.shared, Some(Sharing::Global { first, .. }) if first == allocation)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    Local,
    /// `first` is the first object in the same allocation, and `offset` is where this one starts in that.
    Global {
        first: usize,
        offset: u64,
    },
}

/// What is known of one site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Proved {
    /// The access satisfies the rule in [`crate::bounds`].
    pub in_bounds: bool,
    pub race_free: bool,
    /// The result of the signed operation fits its type.
    pub never_overflows: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    /// By site.
    pub sites: Vec<Proved>,
    /// By object: whether some access to it was not proved free of races.
    pub may_conflict: Vec<bool>,
    /// No 32-bit integer that is extended to 64 bits wraps between one work-item and the next.
    pub never_wraps: bool,
}

impl Proof {
    pub fn site(&self, site: clsan_ir::SiteId) -> Proved {
        self.sites.get(site.index()).copied().unwrap_or_default()
    }

    /// The intersection of both proofs. Code that assumes no more than this is valid for either launch.
    pub fn common(&self, other: &Self) -> Self {
        let both = |(a, b): (&Proved, &Proved)| Proved {
            in_bounds: a.in_bounds && b.in_bounds,
            race_free: a.race_free && b.race_free,
            never_overflows: a.never_overflows && b.never_overflows,
        };
        Self {
            sites: self.sites.iter().zip(&other.sites).map(both).collect(),
            may_conflict: self.may_conflict.iter().zip(&other.may_conflict).map(|(a, b)| a | b).collect(),
            never_wraps: self.never_wraps && other.never_wraps,
        }
    }

    pub fn implies(&self, other: &Self) -> bool {
        self.common(other) == *other
    }

    pub fn nothing(kernel: &PreparedKernel) -> Self {
        let sites = vec![Proved::default(); kernel.code.sites.count()];
        Self { sites, may_conflict: vec![true; kernel.objects.len()], never_wraps: false }
    }
}

pub fn prove(kernel: &PreparedKernel, launch_facts: &LaunchFacts) -> Proof {
    let mut evaluator = Evaluator::evaluate(kernel, launch_facts);
    let mut proof = Proof { never_wraps: evaluator.never_wraps, ..Proof::nothing(kernel) };
    for block in kernel.code.body.block_ids() {
        for check in kernel.code.body.block(block).insts.iter().filter_map(AccessCheck::of) {
            proof.sites[check.site.index()].in_bounds =
                evaluator.is_dead(block) || is_in_bounds(&evaluator, block, check).is_some();
        }
    }
    if let Some(strict) = launch_facts.strict {
        races::find_races(&evaluator, strict, &mut proof);
    }
    evaluator.prove_no_overflow(&mut proof);
    proof
}

/// The prover's form of the bounds rule: it must hold for the whole interval of the offset.
fn is_in_bounds(evaluator: &Evaluator, block: BlockId, check: AccessCheck) -> Option<()> {
    let body = &evaluator.kernel.code.body;
    let site = evaluator.kernel.code.sites.access(check.site);
    let object = known_object(body, check.object)? as usize;
    let offset = evaluator.offset_in(object, check.pointer);
    let bytes = i128::from(site.bytes?);
    let fits = |offset: &AffineExpr, size: u64| {
        let range = evaluator.range_in(block, offset);
        (range.low >= 0 && range.high + bytes <= size.into()).then_some(())
    };
    let facts = &evaluator.launch_facts.objects[object];
    let size = match site.mode {
        Mode::Read => facts.readable,
        Mode::Write => facts.writable,
        Mode::Update => facts.readable.min(facts.writable),
    };
    fits(&offset, size)?;
    offset.plus_constant(-i128::from(site.align_offset)).is_multiple_of(site.align.into()).then_some(())?;
    // A sub-object inside another has the bounds of either, and the access must fit both.
    let mut pending = vec![(check.sub_object_start, check.sub_object_tag)];
    while let Some((start, tag)) = pending.pop() {
        let start = evaluator.definition(start);
        let Some(tag) = body.bits(tag) else {
            let [start, tag] = [start?, evaluator.definition(tag)?];
            (start.op == Op::Select && tag.op == Op::Select && start.args[0] == tag.args[0]).then_some(())?;
            pending.extend([1, 2].map(|arm| (start.args[arm], tag.args[arm])));
            continue;
        };
        let Some((_, size)) = sub_object_tag::split(tag) else { continue };
        let start = start.filter(|start| start.op == Op::Cast(Cast::Bitcast))?;
        fits(&offset.minus(&evaluator.offset_in(object, start.args[0])), size)?;
    }
    Some(())
}
