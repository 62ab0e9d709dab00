//! Passes that put code in a plain shape without changing, adding or dropping any access that can go wrong.

mod addresses;
mod expire;
mod inline;
mod partial_barriers;
mod promote;
mod simplify;
mod ssa;

pub use addresses::KnownAddresses;
use clsan_ir::abi::SubGroups;
use clsan_ir::{EntityRef, Function, Op, Query, Type, Value};
pub use inline::{Inlined, inline};
pub use partial_barriers::add_partial_barriers;
pub use promote::promote;
pub use simplify::simplify;
pub use ssa::registers_to_ssa;

/// Puts in the size of the sub-groups, which kernels that share a function need not agree on.
pub fn fix_sub_groups(function: &mut Function, required: Option<SubGroups>) {
    let shift = function.add_bits(Type::I64, required.unwrap_or_default().shift.into());
    let size = function.add_bits(Type::I64, required.map_or(0, SubGroups::size) as u64);
    let mut aliases = Aliases::new(function);
    for inst in function.insts() {
        match inst.op {
            Op::Query(Query::SubGroupShift, _) => aliases.set(inst.results[0], shift),
            Op::Query(Query::RequiredSubGroupSize, _) => aliases.set(inst.results[0], size),
            _ => {}
        }
    }
    aliases.apply(function);
}

/// Values that stand for other values.
pub struct Aliases(Vec<Value>);

impl Aliases {
    pub fn new(function: &Function) -> Self {
        Self((0..function.value_count()).map(Value::new).collect())
    }

    pub fn set(&mut self, value: Value, other: Value) {
        self.0[value.index()] = other;
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&other) = self.0.get(value.index()).filter(|&&other| other != value) {
            value = other;
        }
        value
    }

    pub fn apply(&self, function: &mut Function) {
        function.map_uses(|value| self.get(value));
    }
}
