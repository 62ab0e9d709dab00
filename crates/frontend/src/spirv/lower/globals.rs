//! Variables at program scope, and `local` ones.

use std::rc::Rc;

use clsan_ir::{
    Constant, EntityRef, Function, Module, Op as IrOp, Relocation, Space, Type, Value, Variable, VariableId,
    VariableRole,
};
use spirv::{Decoration, LinkageType, Op};

use super::{Lowering, ModuleContext, Result, Symbol};
use crate::LowerError;
use crate::lowering::MAX_INITIAL_BYTES;
use crate::spirv::read::{DebugInst, DebugOp, Id, Instruction, Kind, SpirvModule, Ty};

/// The type of what an `OpVariable` or `OpUntypedVariableKHR` holds, and its initial value.
pub fn contents(input: &SpirvModule, variable: Instruction) -> Result<(Rc<Ty>, Option<Id>)> {
    let (ty, initial) = match input.ty(variable.word(0)?)?.supported()?.kind {
        Kind::Pointer(_, Some(pointee)) => (pointee, 3),
        _ => (variable.word(3)?, 4),
    };
    Ok((input.supported_ty(ty)?, variable.word(initial).ok()))
}

pub fn alignment(input: &SpirvModule, id: Id, ty: &Ty) -> u64 {
    let stated = input.decoration_literal(id, Decoration::Alignment);
    stated.filter(|align| align.is_power_of_two()).map_or(ty.align, u64::from)
}

/// Whether it is an `ESIMD_PRIVATE` variable, of which each work-item has its own.
fn is_private_global(input: &SpirvModule, id: Id) -> bool {
    input.decoration(id, Decoration::VectorComputeVariableINTEL).is_some()
        && input.decoration(id, Decoration::Constant).is_none()
}

/// `None` for a variable that the module does not define, or whose type is unsupported.
pub fn declare(module: &mut Module, input: &SpirvModule, id: Id) -> Option<VariableId> {
    let inst = input.globals[&id];
    let is_imported = input.linkage(id).is_some_and(|(_, linkage)| linkage == LinkageType::Import);
    let (ty, _) = contents(input, inst).ok().filter(|_| input.decoration(id, Decoration::BuiltIn).is_none())?;
    let Kind::Pointer(space, _) = input.ty(inst.word(0).ok()?).ok()?.kind else { return None };
    let space = match space {
        // No other module can define local memory, so even an import is a definition.
        Space::Local => space,
        _ if is_imported => return None,
        Space::Private if is_private_global(input, id) => space,
        // Compilers put some constants of their own in the private space.
        Space::Private | Space::Constant => Space::Constant,
        Space::Global | Space::Generic => Space::Global,
    };
    let name = input.name(id).filter(|name| !name.starts_with(['_', '.'])).unwrap_or_default();
    let role = if space == Space::Private { VariableRole::PrivateGlobal } else { VariableRole::Plain };
    let variable =
        module.add_variable(Variable { role, ..Variable::new(name, space, ty.size, alignment(input, id, &ty)) });
    let host_names = input.host_name(id).into_iter().chain(input.linkage(id).map(|(name, _)| name));
    module.host_variables.extend(host_names.map(|name| (name, variable)));
    Some(variable)
}

pub fn define_all(cx: &mut ModuleContext, defined: &[(Id, Symbol)]) -> Result<()> {
    for &(id, symbol) in defined {
        if let Symbol::Variable(variable) = symbol {
            define(cx, id, variable)
                .map_err(|error| error.context(|what| format!("{what}, in the initial value of a variable")))?;
        }
    }
    for record in DebugInst::all(cx.input, DebugOp::DebugGlobalVariable) {
        if let Some(&Symbol::Variable(id)) = record.id(7).and_then(|id| cx.symbols.get(&id)) {
            cx.describe_variable(id, record);
        }
    }
    Ok(())
}

fn define(cx: &mut ModuleContext, id: Id, target: VariableId) -> Result<()> {
    let mut variable = cx.module.variables[target.index()].clone();
    let (ty, initial) = contents(cx.input, cx.input.globals[&id])?;
    if let Some(initial) = initial.filter(|_| !matches!(variable.space, Space::Local | Space::Private)) {
        let mut scratch = Function::new("", &[], Vec::new());
        Lowering::new(cx, &mut scratch).initialize(&mut variable, 0, &ty, initial)?;
    }
    cx.module.variables[target.index()] = variable;
    Ok(())
}

impl ModuleContext<'_, '_> {
    /// Gives a variable the name, location and layout in its debug information.
    pub fn describe_variable(&mut self, id: VariableId, record: DebugInst) {
        let variable = &mut self.module.variables[id.index()];
        variable.name = record.text(0);
        variable.loc = self.debug.declaration(&mut self.module.locs, record);
        variable.layout = Some(self.debug.layout(record));
        if variable.is_pointer() && self.module.locs.is_users(variable.loc) {
            variable.pointee = self.debug.pointee(record);
        }
    }
}

impl Lowering<'_, '_, '_> {
    fn initialize(&mut self, variable: &mut Variable, offset: u64, ty: &Ty, value: Id) -> Result<()> {
        self.cx.count_lanes(1)?;
        let op = self.input.globals.get(&value).map(|inst| inst.op);
        // A pointer to a function stays null, so that only a kernel that calls it is stopped.
        if matches!(op, Some(Op::ConstantNull | Op::Undef | Op::ConstantFunctionPointerINTEL)) {
            return Ok(());
        }
        if let Some(parts) = self.input.parts(value) {
            return (0..ty.part_count()).zip(parts).try_for_each(|(index, &part)| {
                let (start, part_type) = ty.part(index)?;
                self.initialize(variable, offset + start, part_type, part)
            });
        }
        let operand = match self.operand(value) {
            // A vtable holds casts of function pointers, which stay null too.
            Err(LowerError::FunctionPointer(_)) => return Ok(()),
            operand => operand?,
        };
        let lanes = self.coerce(&operand.lanes, &ty.lanes()?)?;
        let mut scalars = ty.scalars()?.into_iter().zip(lanes);
        scalars.try_for_each(|((start, ty), lane)| self.write_scalar(variable, offset + start, ty, lane))
    }

    fn write_scalar(&mut self, variable: &mut Variable, offset: u64, ty: Type, value: Value) -> Result<()> {
        let (target, bits) = evaluate(self.b.function, value).ok_or_else(|| unsupported!("a constant expression"))?;
        variable.relocations.extend(target.map(|target| Relocation { offset, target, addend: bits as i64 }));
        let bytes = if target.is_some() { 0 } else { bits }.to_le_bytes();
        let end = offset + ty.bytes();
        if end > MAX_INITIAL_BYTES {
            return Err(limit!("a constant of more than {MAX_INITIAL_BYTES} bytes"));
        }
        self.cx.count_lanes((end as usize).saturating_sub(variable.initial.len()) / 16)?;
        variable.initial.resize(variable.initial.len().max(end as usize), 0);
        variable.initial[offset as usize..end as usize].copy_from_slice(&bytes[..ty.bytes() as usize]);
        Ok(())
    }
}

/// A value as a number, or as a variable and a constant offset into it. Only the newest instructions are searched.
pub fn evaluate(function: &Function, mut value: Value) -> Option<(Option<VariableId>, u64)> {
    const MAX_SEARCHED: usize = 4096;
    let mut offset = 0u64;
    let mut insts = function.blocks.iter().rev().flat_map(|block| block.insts.iter().rev()).take(MAX_SEARCHED);
    loop {
        match function.constant(value) {
            Some(Constant::Bits(bits)) => return Some((None, offset.wrapping_add(bits))),
            Some(Constant::Address(variable)) => return Some((Some(variable), offset)),
            Some(_) => return Some((None, 0)),
            None => {}
        }
        let inst = insts.find(|inst| inst.results[..] == [value])?;
        match inst.op {
            IrOp::Cast(clsan_ir::Cast::Bitcast) => {}
            IrOp::PtrAdd => offset = offset.wrapping_add(function.bits(inst.args[1])?),
            _ => return None,
        }
        value = inst.args[0];
    }
}
