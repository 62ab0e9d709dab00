//! Finds the declared variables that each access may reach.

use clsan_ir::{Cast, Constant, EntityRef, Function, Inst, MemFlags, Module, Op, SubObjectId, Value, VariableId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// A pointer that may reach more variables is followed to only this many.
const MAX_POINTEES: usize = 4;

#[derive(Clone, Copy)]
pub struct Pointee {
    pub variable: VariableId,
    /// The sum of the constant steps from the start of the variable.
    pub offset: u64,
    /// Whether there were no others.
    pub is_exact: bool,
}

type List = SmallVec<[Pointee; 1]>;

pub struct Pointees<'a> {
    module: &'a Module,
    derived: FxHashMap<Value, List>,
}

impl<'a> Pointees<'a> {
    /// The blocks must be in reverse postorder.
    pub fn new(module: &'a Module, function: &Function) -> Self {
        let mut found = Self { module, derived: FxHashMap::default() };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (position, block) in function.blocks.iter().enumerate() {
                block.insts.iter().for_each(|inst| found.derive(function, inst));
                for edge in block.end.edges() {
                    for (&arg, &param) in edge.args.iter().zip(&function.block(edge.target).params) {
                        changed |= found.merge(function, param, arg, None) && edge.target.index() <= position;
                    }
                }
            }
        }
        found
    }

    pub fn of(&self, function: &Function, pointer: Value) -> List {
        match function.constant(pointer) {
            Some(Constant::Address(variable)) if self.module.variables[variable.index()].layout.is_some() => {
                smallvec![Pointee { variable, offset: 0, is_exact: true }]
            }
            _ if !function.ty(pointer).is_pointer() => List::new(),
            _ => self.derived.get(&pointer).cloned().unwrap_or_default(),
        }
    }

    fn derive(&mut self, function: &Function, inst: &Inst) {
        let Some(&result) = inst.results.first().filter(|&&result| function.ty(result).is_pointer()) else { return };
        let (sources, step) = match inst.op {
            Op::SubObject(SubObjectId::EXPIRED | SubObjectId::OUT_OF_SCOPE) => return,
            Op::SubObject(_) | Op::ContainerOf | Op::Cast(Cast::Bitcast) => (&inst.args[..1], Some(0)),
            Op::PtrAdd => (&inst.args[..1], function.bits(inst.args[1])),
            Op::Select => (&inst.args[1..], None),
            _ => return,
        };
        sources.iter().for_each(|&source| _ = self.merge(function, result, source, step));
    }

    /// Adds the pointees of `source`, moved by a step that may be unknown, and returns whether any is new.
    fn merge(&mut self, function: &Function, target: Value, source: Value, step: Option<u64>) -> bool {
        let mut is_new = false;
        for Pointee { variable, offset, is_exact } in self.of(function, source) {
            let known = self.derived.entry(target).or_default();
            if known.len() < MAX_POINTEES && known.iter().all(|known| known.variable != variable) {
                let offset = offset.wrapping_add(step.unwrap_or(0));
                known.push(Pointee { variable, offset, is_exact: is_exact && step.is_some() });
                is_new = true;
            }
        }
        is_new
    }
}

/// How many of an instruction's first arguments are pointers that it accesses memory through.
pub fn accessed_pointers(inst: &Inst) -> usize {
    match inst.op {
        Op::Load(_) | Op::Store(_) | Op::MemSet(_) | Op::Atomic(_) => 1,
        Op::MemMove(_) => 2,
        _ => 0,
    }
}

/// The flags and the lanes of a load or a store.
pub fn moved_lanes(inst: &Inst) -> Option<(MemFlags, &[Value])> {
    match inst.op {
        Op::Load(flags) => Some((flags, &inst.results)),
        Op::Store(flags) => Some((flags, &inst.args[1..])),
        _ => None,
    }
}
