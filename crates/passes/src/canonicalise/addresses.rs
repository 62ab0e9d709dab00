//! Pointers that lie a constant distance into a private variable.

use std::ops::Range;

use clsan_ir::graph::reverse_postorder;
use clsan_ir::{BlockId, Cast, Constant, EntityRef, Function, Inst, MemFlags, Module, Op, Space, Value, VariableId};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct KnownAddress {
    pub variable: VariableId,
    pub offset: u64,
    /// The bytes that the pointer may reach.
    bounds: Range<u64>,
}

impl KnownAddress {
    /// Whether no check could object to this access.
    pub fn admits(&self, access: MemFlags, bytes: u64) -> bool {
        self.bounds.contains(&self.offset)
            && bytes <= self.bounds.end - self.offset
            && self.offset.wrapping_sub(access.align_offset.into()) % u64::from(access.align.max(1)) == 0
    }
}

pub struct KnownAddresses(FxHashMap<Value, KnownAddress>);

impl KnownAddresses {
    pub fn new(module: &Module, function: &Function) -> Self {
        let mut known = Self(FxHashMap::default());
        for value in (0..function.value_count()).map(Value::new) {
            if let Some(Constant::Address(variable)) = function.constant(value)
                && module.variables[variable.index()].space == Space::Private
            {
                known.0.insert(
                    value,
                    KnownAddress { variable, offset: 0, bounds: 0..module.variables[variable.index()].size },
                );
            }
        }
        for inst in
            reverse_postorder(function, BlockId::ENTRY).into_iter().flat_map(|block| &function.block(block).insts)
        {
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
            Op::Cast(Cast::Bitcast) if function.ty(inst.results[0]).is_pointer() => Some(from),
            // Narrower bounds than the guard's only keep an access from being proved.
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

    /// Whether all that `inst` does is to make one known address from another.
    pub fn is_step(&self, inst: &Inst) -> bool {
        inst.results.first().is_some_and(|&result| self.get(result).is_some())
    }
}
