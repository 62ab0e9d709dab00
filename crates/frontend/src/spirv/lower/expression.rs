//! Hands an instruction with a result to the family that knows it.

use std::rc::Rc;

use clsan_ir::Values;
use spirv::Op;

use super::function::Lowering;
use crate::LowerError;
use crate::spirv::Result;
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
        self.args
            .get(index)
            .copied()
            .ok_or_else(|| LowerError::Invalid(format!("{} with too few operands", self.inst.name())))
    }

    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.args.get(index..).unwrap_or_default()
    }

    pub fn misused(&self) -> LowerError {
        LowerError::Unsupported(format!("{} on operands of these types", self.inst.name()))
    }
}

/// The lanes of an expression's result, or `None` when it belongs to another family.
pub type Lowered = Result<Option<Values>>;

impl<'a> Lowering<'a, '_, '_> {
    /// `args` are the operands after the result's type and id.
    pub fn expression(&mut self, inst: Instruction<'a>, ty: &Rc<Ty>, args: &'a [u32]) -> Result<Values> {
        let expression = Expression { op: inst.op, id: inst.word(1)?, ty, inst, args };
        let families = [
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
