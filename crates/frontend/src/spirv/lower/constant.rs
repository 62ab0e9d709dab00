//! Constants and variables at program scope, as a function meets them.

use std::rc::Rc;

use clsan_ir::{BlockId, Constant, Type, Values};
use spirv::Op;

use super::Symbol;
use super::function::Lowering;
use crate::LowerError;
use crate::spirv::Result;
use crate::spirv::read::{Id, Instruction, MAX_DEPTH, Ty};

impl<'a> Lowering<'a, '_, '_> {
    /// Defines the value in the entry block, where all its uses can see it.
    pub fn define_global(&mut self, id: Id) -> Result<()> {
        let Some(&inst) = self.document.globals.get(&id) else {
            let is_function = self.document.function_indices.contains_key(&id);
            return Err(if is_function {
                LowerError::FunctionPointer("a pointer to a function")
            } else {
                LowerError::Invalid(format!("%{id}, which has no value"))
            });
        };
        if self.depth == MAX_DEPTH {
            return Err(LowerError::Limit(format!("a constant nested more than {MAX_DEPTH} deep")));
        }
        let ty = self.document.ty(inst.word(0)?)?;
        let block = std::mem::replace(&mut self.b.block, BlockId::ENTRY);
        self.depth += 1;
        let defined = self.constant(id, inst, &ty).and_then(|lanes| self.define(id, ty, &lanes));
        (self.b.block, self.depth) = (block, self.depth - 1);
        defined
    }

    fn constant(&mut self, id: Id, inst: Instruction<'a>, ty: &Rc<Ty>) -> Result<Values> {
        let types = ty.lanes()?;
        if let Some(parts) = self.document.parts(id) {
            return self.concatenate(parts);
        }
        if let Some(bits) = self.document.number(id) {
            return Ok(types.into_iter().map(|ty| self.b.int(ty, bits)).collect());
        }
        match inst.op {
            Op::Variable | Op::UntypedVariableKHR => {
                let address = match self.scope.symbols.get(&id) {
                    Some(&Symbol::Variable(variable)) if ty.scalar()?.is_pointer() => {
                        self.b.function.add_constant(ty.scalar()?, Constant::Address(variable))
                    }
                    _ => self.built_in(id, inst)?,
                };
                Ok([address][..].into())
            }
            Op::ConstantSampler => {
                // OpenCL C's `CLK_` bits, whose addressing modes are in SPIR-V's order.
                let addressing = inst.word(2)? & 7;
                let normalized = inst.word(3)? & 1;
                let filter = inst.word(4)? & 1;
                Ok([self.b.int(Type::I64, (normalized | addressing << 1 | 0x10 << filter).into())][..].into())
            }
            Op::SpecConstantOp => self.expression(Instruction::new(inst.word(2)?, inst.operands), ty, inst.rest(3)),
            Op::Undef | Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.expression(inst, ty, inst.rest(2))
            }
            Op::ConstantFunctionPointerINTEL => {
                Err(LowerError::FunctionPointer("a pointer to a function, or a virtual function"))
            }
            _ => Err(LowerError::Unsupported(inst.name())),
        }
    }
}
