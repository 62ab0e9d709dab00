//! Values that follow from the work-item's ids and the kernel's arguments alone.

use clsan_ir::{BlockId, Constant, EntityRef, Op, Query, Type, Value, can_evaluate, evaluate};

use super::Definitions;

/// The most operations in a formula.
const MAX_SIZE: usize = 64;

#[derive(Clone, Debug)]
pub enum Formula {
    Bits(u64),
    Query(Query, u8),
    /// Bytes of an argument that is passed by value.
    Argument {
        index: usize,
        offset: u64,
        size: u64,
    },
    /// With the types of the first operand and of the result.
    Operation(Op, [Type; 2], Vec<Formula>),
}

impl Formula {
    pub(super) fn of(definitions: &Definitions, value: Value) -> Option<Self> {
        Self::within(definitions, value, &mut { MAX_SIZE })
    }

    fn within(definitions: &Definitions, value: Value, budget: &mut usize) -> Option<Self> {
        let function = definitions.function;
        *budget = budget.checked_sub(1)?;
        if let Some(Constant::Bits(bits)) = function.constant(value) {
            return Some(Self::Bits(bits));
        }
        let inst = definitions.inst(value)?;
        match inst.op {
            Op::Query(Query::SubGroupShift | Query::RequiredSubGroupSize, _) => None,
            Op::Query(query, dimension) => Some(Self::Query(query, dimension)),
            Op::UncheckedLoad => Self::argument(definitions, value),
            ref op if can_evaluate(op) => {
                let operands = inst.args.iter().map(|&arg| Self::within(definitions, arg, budget));
                let types = [inst.args[0], value].map(|value| function.ty(value));
                Some(Self::Operation(op.clone(), types, operands.collect::<Option<_>>()?))
            }
            _ => None,
        }
    }

    /// `None` unless the value is loaded from the bytes of an argument.
    pub(super) fn argument(definitions: &Definitions, value: Value) -> Option<Self> {
        let function = definitions.function;
        let address = definitions.inst(value).filter(|load| load.op == Op::UncheckedLoad)?.args[0];
        let (start, offset) = match definitions.inst(address) {
            Some(step) if step.op == Op::PtrAdd => (step.args[0], function.bits(step.args[1])?),
            _ => (address, 0),
        };
        let Some((BlockId::ENTRY, Err(index))) = definitions.places[start.index()] else { return None };
        definitions.is_body.then(|| Self::Argument { index, offset, size: function.ty(value).bytes() })
    }

    /// `leaf` gives the value of a query or of an argument. `None` if the result is undefined.
    pub fn evaluate(&self, leaf: &impl Fn(&Self) -> Option<u64>) -> Option<u64> {
        match self {
            Self::Bits(bits) => Some(*bits),
            Self::Operation(op, types, operands) => {
                let operands: Option<Vec<u64>> = operands.iter().map(|operand| operand.evaluate(leaf)).collect();
                evaluate(op, *types, &operands?)
            }
            _ => leaf(self),
        }
    }
}
