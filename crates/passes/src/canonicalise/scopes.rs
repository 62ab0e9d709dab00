//! Detects the use of a variable after its block has ended.
//!
//! Unoptimised code does not mark the end of a lifetime. But an access is outside a variable's block if its location
//! is, and so are the calls that led to it. Only a pointer that was kept in another variable can get there, and it shows
//! when that variable is promoted.

use clsan_ir::{Compare, EntityRef, Function, Module, Op, SourceLocId, SourceLocs, SubObjectId, Type, VariableId};
use rustc_hash::FxHashSet;

use super::pointees::{Pointees, accessed_pointers};
use crate::emit::rewrite_insts;

/// The accesses that name their variable. The compiler puts some outside its block, such as a return of its value.
pub struct DirectAccesses(FxHashSet<(SourceLocId, VariableId)>);

impl DirectAccesses {
    /// None of the function's own variables may have been promoted yet.
    pub fn of(function: &Function, pointees: &Pointees) -> Self {
        Self(reached(function, pointees).collect())
    }
}

fn reached(function: &Function, pointees: &Pointees) -> impl Iterator<Item = (SourceLocId, VariableId)> {
    function.insts().flat_map(move |inst| {
        let reached =
            inst.args[..accessed_pointers(inst)].iter().flat_map(move |&pointer| pointees.of(function, pointer));
        reached.map(|pointee| (inst.loc, pointee.variable))
    })
}

/// Empties the bounds of each access that reaches a variable from outside its block.
pub fn expire_accesses(
    module: &Module,
    locs: &SourceLocs,
    function: &mut Function,
    pointees: &Pointees,
    direct: &DirectAccesses,
) {
    let is_outside = |&(loc, variable): &(SourceLocId, VariableId)| {
        let Some(scope) = module.variables[variable.index()].scope else { return false };
        // A destructor is called at the closing brace, which may count as outside.
        let is_inside = |frame| {
            let frame = locs.get(frame);
            frame.line == 0
                || scope.may_contain(frame)
                || frame.function.as_ref().is_some_and(|name| name.starts_with('~'))
        };
        !direct.0.contains(&(loc, variable)) && !locs.frames(loc).any(is_inside)
    };
    let outside: FxHashSet<_> = reached(function, pointees).filter(is_outside).collect();
    if outside.is_empty() {
        return;
    }
    rewrite_insts(function, |b, mut inst, _| {
        for position in 0..accessed_pointers(&inst) {
            let reached = pointees.of(b.function, inst.args[position]).into_iter().map(|pointee| pointee.variable);
            for variable in reached.filter(|&variable| outside.contains(&(inst.loc, variable))) {
                // The pointer may also be to another object.
                let pointer = inst.args[position];
                let start = b.address_of(variable);
                let [address, start] = [pointer, start].map(|pointer| b.bitcast(pointer, Type::I64));
                let offset = b.sub(address, start);
                let is_in_it = b.compare_imm(Compare::ULt, offset, module.variables[variable.index()].size);
                inst.args[position] =
                    b.value(Op::SubObject(SubObjectId::OUT_OF_SCOPE), &[pointer, is_in_it], b.ty(pointer));
            }
        }
        b.push(inst);
    });
}
