//! Finds the pointers that have a constant offset into a private variable.

use std::ops::Range;

use clsan_ir::graph::reverse_postorder;
use clsan_ir::{
    BlockId, Cast, Constant, EntityRef, Function, Inst, MemFlags, Module, Op, Space, Type, Value, VariableId,
};
use rustc_hash::FxHashMap;

use crate::bounds::{fits, is_aligned};

#[derive(Clone)]
pub struct KnownAddress {
    pub variable: VariableId,
    pub offset: u64,
    /// The bytes that the pointer may reach.
    bounds: Range<u64>,
}

impl KnownAddress {
    /// Whether an access here is valid.
    pub fn admits(&self, access: MemFlags, bytes: u64) -> bool {
        fits(self.offset.wrapping_sub(self.bounds.start), bytes, self.bounds.end.saturating_sub(self.bounds.start))
            && is_aligned(self.offset, access.align_offset.into(), access.align.max(1).into())
    }
}

/// An access to a private variable through a pointer of such a type is never valid.
fn is_in_other_space(module: &Module, variable: VariableId, ty: Type) -> bool {
    let space = module.variables[variable.index()].required_space();
    matches!(ty, Type::Ptr(Space::Global | Space::Constant | Space::Local)) && space == Space::Private
}

pub struct KnownAddresses(FxHashMap<Value, KnownAddress>);

impl KnownAddresses {
    pub fn new(module: &Module, function: &Function) -> Self {
        let mut known = Self(FxHashMap::default());
        for value in (0..function.value_count()).map(Value::new) {
            if let Some(Constant::Address(variable)) = function.constant(value)
                && module.variables[variable.index()].space == Space::Private
                && !is_in_other_space(module, variable, function.ty(value))
            {
                let bounds = 0..module.variables[variable.index()].size;
                known.0.insert(value, KnownAddress { variable, offset: 0, bounds });
            }
        }
        let order = reverse_postorder(function, BlockId::ENTRY);
        for inst in order.into_iter().flat_map(|block| &function.block(block).insts) {
            if let Some(address) = known.derive(module, function, inst) {
                known.0.insert(inst.results[0], address);
            }
        }
        known
    }

    fn derive(&self, module: &Module, function: &Function, inst: &Inst) -> Option<KnownAddress> {
        let from = self.get(*inst.args.first()?)?.clone();
        match inst.op {
            Op::PtrAdd => Some(KnownAddress { offset: from.offset.wrapping_add(function.bits(inst.args[1])?), ..from }),
            Op::Cast(Cast::Bitcast) if is_in_other_space(module, from.variable, function.ty(inst.results[0])) => None,
            Op::Cast(Cast::Bitcast) if function.ty(inst.results[0]).is_pointer() => Some(from),
            // Keeping the sub-object's bounds is conservative: at worst an access is checked at run time.
            Op::ContainerOf => Some(from),
            Op::SubObject(sub_object) if inst.args.len() == 1 => {
                let end = from.offset.saturating_add(module.sub_object(sub_object).size);
                Some(KnownAddress { bounds: from.offset.max(from.bounds.start)..end.min(from.bounds.end), ..from })
            }
            _ => None,
        }
    }

    pub fn get(&self, pointer: Value) -> Option<&KnownAddress> {
        self.0.get(&pointer)
    }

    /// Whether `inst` only derives one known address from another.
    pub fn is_step(&self, inst: &Inst) -> bool {
        inst.results.first().is_some_and(|&result| self.get(result).is_some())
    }
}
