//! Dispatches an instruction with a result to the module for its class of opcodes.

use std::rc::Rc;

use clsan_ir::Values;
use spirv::Op;

use super::{Lowering, Result};
use crate::LowerError;
use crate::spirv::read::{Id, Instruction, Ty};

/// An instruction with a result.
pub struct Expression<'a, 't> {
    pub op: Op,
    pub id: Id,
    pub ty: &'t Rc<Ty>,
    pub inst: Instruction<'a>,
    pub args: &'a [u32],
}

impl<'a> Expression<'a, '_> {
    pub fn arg(&self, index: usize) -> Result<u32> {
        Instruction { operands: self.args, ..self.inst }.word(index)
    }

    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.args.get(index..).unwrap_or_default()
    }

    pub fn bad_operands(&self) -> LowerError {
        unsupported!("{} on operands of these types", self.inst.name())
    }
}

/// The lanes of an expression's result, or `None` if its opcode is of another class.
pub type Lowered = Result<Option<Values>>;

impl<'a> Lowering<'a, '_, '_> {
    /// `args` are the operands after the result's type and id.
    pub fn expression(&mut self, inst: Instruction<'a>, ty: &Rc<Ty>, args: &'a [u32]) -> Result<Values> {
        let expression = Expression { op: inst.op, id: inst.word(1)?, ty, inst, args };
        let families = [
            Self::esimd_expression,
            Self::memory,
            Self::address,
            Self::convert,
            Self::arithmetic,
            Self::composite,
            Self::call,
            Self::atomic,
            Self::group,
            Self::image,
        ];
        families
            .iter()
            .find_map(|family| family(self, &expression).transpose())
            .unwrap_or_else(|| Err(LowerError::Unsupported(inst.name())))
    }
}
