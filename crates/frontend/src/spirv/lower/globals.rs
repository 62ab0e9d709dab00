//! Variables at program scope, and `local` ones.

use std::rc::Rc;

use clsan_ir::{
    Constant, EntityRef, Function, Module, Op as IrOp, Relocation, Space, Type, Value, Variable, VariableId,
};
use spirv::{Decoration, LinkageType, Op};

use super::function::Lowering;
use super::{Scope, Symbol};
use crate::LowerError;
use crate::spirv::Result;
use crate::spirv::read::{DebugOp, Document, Id, Instruction, Kind, Record, Ty};

/// Initial values whose non-zero part is longer than this are refused.
const MAX_INITIAL_BYTES: u64 = 1 << 30;

/// The type of what an `OpVariable` or `OpUntypedVariableKHR` holds, and its initial value.
pub fn contents(document: &Document, variable: Instruction) -> Result<(Rc<Ty>, Option<Id>)> {
    let (ty, initial) = match document.ty(variable.word(0)?)?.supported()?.kind {
        Kind::Pointer(_, Some(pointee)) => (pointee, 3),
        _ => (variable.word(3)?, 4),
    };
    let ty = document.ty(ty)?;
    ty.supported()?;
    Ok((ty, variable.word(initial).ok()))
}

pub fn alignment(document: &Document, id: Id, ty: &Ty) -> u64 {
    let stated = document.decoration(id, Decoration::Alignment).and_then(|words| words.first().copied());
    stated.filter(|align| align.is_power_of_two()).map_or(ty.align, u64::from)
}

/// `None` for a variable that the module does not define, or whose type clsan cannot hold.
pub fn declare(module: &mut Module, document: &Document, id: Id) -> Option<VariableId> {
    let inst = document.globals[&id];
    let is_imported = document.linkage(id).is_some_and(|(_, linkage)| linkage == LinkageType::Import);
    let (ty, _) = contents(document, inst).ok().filter(|_| document.decoration(id, Decoration::BuiltIn).is_none())?;
    let Kind::Pointer(space, _) = document.ty(inst.word(0).ok()?).ok()?.kind else { return None };
    let space = match space {
        // Nothing else can define the memory of a work-group.
        Space::Local => space,
        _ if is_imported => return None,
        // Compilers put some constants of their own in the private space.
        Space::Private | Space::Constant => Space::Constant,
        Space::Global | Space::Generic => Space::Global,
    };
    let variable = VariableId::new(module.variables.len());
    let name = document.name(id).filter(|name| !name.starts_with(['_', '.'])).unwrap_or_default();
    module.variables.push(Variable::new(name, space, ty.size, alignment(document, id, &ty)));
    module.host_variables.extend(document.host_name(id).map(|name| (name, variable)));
    Some(variable)
}

pub fn define_all(scope: &mut Scope, own: &[(Id, Symbol)]) -> Result<()> {
    for &(id, symbol) in own {
        if let Symbol::Variable(variable) = symbol {
            define(scope, id, variable)
                .map_err(|error| error.reworded(|what| format!("{what}, in the initial value of a variable")))?;
        }
    }
    name_variables(scope);
    Ok(())
}

fn define(scope: &mut Scope, id: Id, target: VariableId) -> Result<()> {
    let mut variable = scope.module.variables[target.index()].clone();
    let (ty, initial) = contents(scope.document, scope.document.globals[&id])?;
    if let Some(initial) = initial.filter(|_| variable.space != Space::Local) {
        let mut scratch = Function::new("", &[], Vec::new());
        Lowering::new(scope, &mut scratch).initialize(&mut variable, 0, &ty, initial)?;
    }
    scope.module.variables[target.index()] = variable;
    Ok(())
}

/// Gives variables the names, places and layouts that the debug information has for them.
fn name_variables(scope: &mut Scope) {
    let document = scope.document;
    for record in document.debug_records.iter().filter_map(|&id| Record::find(document, id)) {
        if record.op == Some(DebugOp::DebugGlobalVariable)
            && let Some(&Symbol::Variable(id)) = record.id(7).and_then(|id| scope.symbols.get(&id))
        {
            scope.describe_variable(id, record);
        }
    }
}

impl Scope<'_, '_> {
    pub fn describe_variable(&mut self, id: VariableId, record: Record) {
        let variable = &mut self.module.variables[id.index()];
        variable.name = record.text(0);
        variable.loc = self.debug.declaration(&mut self.module.locs, record);
        variable.layout = Some(self.debug.layout(record));
    }
}

impl Lowering<'_, '_, '_> {
    fn initialize(&mut self, variable: &mut Variable, offset: u64, ty: &Ty, value: Id) -> Result<()> {
        self.scope.spend(1)?;
        let op = self.document.globals.get(&value).map(|inst| inst.op);
        // A pointer to a function stays null, so that only a kernel that calls it is stopped.
        if matches!(op, Some(Op::ConstantNull | Op::Undef | Op::ConstantFunctionPointerINTEL)) {
            return Ok(());
        }
        if let Some(parts) = self.document.parts(value) {
            return (0..ty.part_count()).zip(parts).try_for_each(|(index, &part)| {
                let (start, part_type) = ty.part(index)?;
                self.initialize(variable, offset + start, part_type, part)
            });
        }
        let Ok(operand) = self.operand(value) else { return self.refuse_unless_function(value) };
        let mut lanes = self.coerce(&operand.lanes, &ty.lanes()?)?.into_iter();
        for (start, piece) in ty.pieces()? {
            let (lane_type, count) = piece.run()?;
            for (index, lane) in (0..).zip(lanes.by_ref().take(count)) {
                self.put(variable, offset + start + index * lane_type.bytes(), lane_type, lane)?;
            }
        }
        Ok(())
    }

    /// Tables of virtual functions hold casts of their addresses.
    fn refuse_unless_function(&mut self, value: Id) -> Result<()> {
        match self.operand(value) {
            Ok(_) | Err(LowerError::FunctionPointer(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn put(&mut self, variable: &mut Variable, offset: u64, ty: Type, value: Value) -> Result<()> {
        let (target, bits) =
            evaluate(self.b.function, value).ok_or_else(|| LowerError::Unsupported("a constant expression".into()))?;
        variable.relocations.extend(target.map(|target| Relocation { offset, target, addend: bits as i64 }));
        let bytes = if target.is_some() { 0 } else { bits }.to_le_bytes();
        let end = offset + ty.bytes();
        if end > MAX_INITIAL_BYTES {
            return Err(LowerError::Limit(format!("a constant of more than {MAX_INITIAL_BYTES} bytes")));
        }
        self.scope.spend((end as usize).saturating_sub(variable.initial.len()) / 16)?;
        variable.initial.resize(variable.initial.len().max(end as usize), 0);
        variable.initial[offset as usize..end as usize].copy_from_slice(&bytes[..ty.bytes() as usize]);
        Ok(())
    }
}

/// A value as a number, or as a constant distance into a variable. Only the newest instructions are searched.
pub fn evaluate(function: &Function, mut value: Value) -> Option<(Option<VariableId>, u64)> {
    const SEARCHED: usize = 4096;
    let mut distance = 0u64;
    let mut insts = function.blocks.iter().rev().flat_map(|block| block.insts.iter().rev()).take(SEARCHED);
    loop {
        match function.constant(value) {
            Some(Constant::Bits(bits)) => return Some((None, distance.wrapping_add(bits))),
            Some(Constant::Address(variable)) => return Some((Some(variable), distance)),
            Some(_) => return Some((None, 0)),
            None => {}
        }
        let inst = insts.find(|inst| inst.results[..] == [value])?;
        match inst.op {
            IrOp::Cast(clsan_ir::Cast::Bitcast) => {}
            IrOp::PtrAdd => distance = distance.wrapping_add(function.bits(inst.args[1])?),
            _ => return None,
        }
        value = inst.args[0];
    }
}
