//! Detects use after return. A function's pointers to its own variables are marked as expired when it returns them,
//! since inlining would otherwise make them valid.

use clsan_ir::{BlockId, Builder, Cast, Function, Op, SubObjectId, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn expire_returned_pointers(function: &mut Function) {
    if !function.results.iter().any(|ty| ty.is_pointer()) {
        return;
    }
    let own = OwnPointers::of(function);
    for block in function.block_ids() {
        let mut end = std::mem::take(&mut function.block_mut(block).end);
        let returned: Vec<&mut Value> = match &mut end {
            Terminator::Return(values) => values.iter_mut().collect(),
            Terminator::Jump(edge) if only_returns(function, edge.target, block) => edge.args.iter_mut().collect(),
            _ => Vec::new(),
        };
        let mut b = Builder::new(function, block);
        for pointer in returned.into_iter().filter(|pointer| own.contains(**pointer)) {
            *pointer = b.value(Op::SubObject(SubObjectId::EXPIRED), &[*pointer], b.ty(*pointer));
        }
        function.block_mut(block).end = end;
    }
}

/// clang gathers a function's `return` statements in one such block.
fn only_returns(function: &Function, target: BlockId, from: BlockId) -> bool {
    let block = function.block(target);
    let is_empty = block.insts.iter().all(|inst| matches!(inst.op, Op::Cover(_)));
    target != from && is_empty && matches!(block.end, Terminator::Return(_))
}

/// The pointers that can only be into a variable whose lifetime starts in the function.
struct OwnPointers {
    variables: FxHashSet<Value>,
    made_from: FxHashMap<Value, Value>,
}

impl OwnPointers {
    fn of(function: &Function) -> Self {
        let variables = function.insts().filter(|inst| inst.op == Op::LifetimeStart).map(|inst| inst.args[0]).collect();
        let steps = function.insts().filter(|inst| {
            matches!(inst.op, Op::PtrAdd | Op::SubObject(_) | Op::ContainerOf | Op::Cast(Cast::Bitcast))
                && function.ty(inst.results[0]).is_pointer()
        });
        Self { variables, made_from: steps.map(|inst| (inst.results[0], inst.args[0])).collect() }
    }

    fn contains(&self, pointer: Value) -> bool {
        std::iter::successors(Some(pointer), |pointer| self.made_from.get(pointer).copied())
            .any(|pointer| self.variables.contains(&pointer))
    }
}
