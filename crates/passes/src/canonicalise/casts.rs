//! Finds the declared variables that are accessed through a pointer to another type.
//!
//! This goes by the code alone, since many such variables are promoted to values and leave no access to check.

use std::collections::BTreeMap;

use clsan_diagnostic::{Layout, Shape};
use clsan_ir::{EntityRef, Function, Module, Op, SourceLocId, SourceLocs, Space, SyncOp, Type, VariableId};
use fixedbitset::FixedBitSet;

use super::pointees::{Pointee, Pointees, moved_lanes};

/// Each of a variable's accesses as another type is compared with all its others, so only this many are.
const MAX_CAST_ACCESSES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct TypedAccess {
    pub ty: Type,
    pub writes: bool,
    pub loc: SourceLocId,
}

/// An access as a type that C's aliasing rules forbid, and one as another that may be reordered with it.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub cast: TypedAccess,
    pub other: TypedAccess,
    /// Both offsets are constants. LLVM then sees the overlap before it considers types.
    pub is_plain: bool,
}

/// By variable: the first example of each mistake.
#[derive(Clone, Debug, Default)]
pub struct Casts {
    pub aliased: BTreeMap<VariableId, Conflict>,
    /// An access that needs more alignment than the variable is declared with, and that alignment.
    pub under_aligned: BTreeMap<VariableId, (SourceLocId, u32)>,
}

#[derive(Clone, Copy)]
struct Access {
    typed: TypedAccess,
    at: Pointee,
    bytes: u64,
    /// The positions of its block, and in that block.
    position: (usize, usize),
}

impl Casts {
    pub fn add(&mut self, module: &Module, locs: &SourceLocs, function: &Function, pointees: &Pointees) {
        let mut accesses: BTreeMap<VariableId, Vec<Access>> = BTreeMap::new();
        for (block_position, block) in function.blocks.iter().enumerate() {
            for (position, inst) in block.insts.iter().enumerate() {
                // Bytes may alias anything, and copies of structs promise no more alignment than they.
                let Some((flags, lanes)) = moved_lanes(inst).filter(|(flags, _)| flags.align > 1) else { continue };
                let ty = function.ty(lanes[0]);
                for at in pointees.of(function, inst.args[0]) {
                    if u64::from(flags.align) > module.variables[at.variable.index()].align && locs.is_users(inst.loc) {
                        self.under_aligned.entry(at.variable).or_insert((inst.loc, flags.align));
                    }
                    if ty != Type::I8 && !ty.is_pointer() && !flags.volatile {
                        let typed = TypedAccess { ty, writes: inst.results.is_empty(), loc: inst.loc };
                        let bytes = lanes.len() as u64 * ty.bytes();
                        let access = Access { typed, at, bytes, position: (block_position, position) };
                        accesses.entry(at.variable).or_default().push(access);
                    }
                }
            }
        }
        for (variable, accesses) in accesses {
            if accesses.iter().any(|access| access.typed.ty != accesses[0].typed.ty)
                && self.aliased.get(&variable).is_none_or(|known| known.is_plain)
            {
                self.aliased.extend(find_conflict(module, locs, function, &accesses).map(|found| (variable, found)));
            }
        }
    }
}

/// `accesses` are all to one variable.
fn find_conflict(module: &Module, locs: &SourceLocs, function: &Function, accesses: &[Access]) -> Option<Conflict> {
    let variable = &module.variables[accesses[0].at.variable.index()];
    let mut declared = Vec::new();
    add_scalar_types(variable.layout.as_deref()?, &mut declared)?;
    let is_cast = |&&Access { typed: TypedAccess { ty, loc, .. }, .. }: &&Access| {
        !declared.contains(&ty) && locs.is_users(loc) && !locs.file(loc).text.contains("may_alias")
    };
    let conflicts = |cast: &Access, other: &Access| {
        let [write, read] = if cast.typed.writes { [cast, other] } else { [other, cast] };
        let may_overlap = !(cast.at.is_exact && other.at.is_exact)
            || cast.at.offset < other.at.offset.saturating_add(other.bytes)
                && other.at.offset < cast.at.offset.saturating_add(cast.bytes);
        let is_candidate = cast.typed.ty != other.typed.ty && cast.typed.writes != other.typed.writes && may_overlap;
        // Local memory is often divided among types, or reused for another after a barrier, which nothing moves across.
        let is_one_part = cast.at.offset == other.at.offset || cast.at.is_exact && other.at.is_exact;
        is_candidate
            && (variable.space == Space::Private || is_one_part && reaches(function, write.position, read.position))
    };
    let find = |is_plain: bool| {
        accesses.iter().filter(is_cast).take(MAX_CAST_ACCESSES).find_map(|cast| {
            let mut others = accesses.iter().filter(|other| (cast.at.is_exact && other.at.is_exact) == is_plain);
            let other = others.find(|other| conflicts(cast, other))?;
            Some(Conflict { cast: cast.typed, other: other.typed, is_plain })
        })
    };
    find(false).or_else(|| find(true))
}

/// `None` if the type may hold anything, as bytes and unions do, or has bit-fields.
fn add_scalar_types(layout: &Layout, types: &mut Vec<Type>) -> Option<()> {
    match (&layout.shape, layout.size) {
        (Shape::Float, 4) => types.push(Type::F32),
        (Shape::Float, 8) => types.push(Type::F64),
        (Shape::Integer { .. } | Shape::Float | Shape::Pointer(_), size @ 2..=8) => {
            types.push(Type::int(8 * size as u32)?)
        }
        (Shape::Vector { element, .. } | Shape::Array { element, .. }, _) => add_scalar_types(element, types)?,
        (Shape::Record { fields, is_union: false, .. }, _) => {
            let are_disjoint =
                fields.windows(2).all(|pair| pair[0].offset.saturating_add(pair[0].layout.size) <= pair[1].offset);
            are_disjoint.then_some(())?;
            // A type that nests deeply may hold one struct very many times.
            fields
                .iter()
                .try_for_each(|field| add_scalar_types(&field.layout, types).filter(|()| types.len() < 1024))?;
            fields.first()?;
        }
        _ => return None,
    }
    Some(())
}

/// Whether a path without a barrier leads from one instruction to another.
fn reaches(function: &Function, from: (usize, usize), to: (usize, usize)) -> bool {
    let mut seen = FixedBitSet::with_capacity(function.blocks.len());
    let mut pending = vec![from];
    while let Some((position, start)) = pending.pop() {
        let block = &function.blocks[position];
        let barrier = block.insts[start..].iter().position(|inst| matches!(inst.op, Op::Sync(SyncOp::Barrier(_))));
        if position == to.0 && (start..barrier.map_or(usize::MAX, |barrier| start + barrier)).contains(&to.1) {
            return true;
        }
        let successors = block.end.edges().iter().map(|edge| edge.target.index()).filter(|_| barrier.is_none());
        pending.extend(successors.filter(|&next| !seen.put(next)).map(|next| (next, 0)));
    }
    false
}
