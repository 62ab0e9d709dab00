//! Variables at program scope, and `local` ones.

use clsan_ir::{EntityRef, Module, Relocation, Space, Variable, VariableId};

use super::{ModuleContext, Result, Symbol};
use crate::lowering::MAX_INITIAL_BYTES;
use crate::opencl_c::llvm::{Global, Operand, Typed};

pub fn declare(module: &mut Module, global: &Global) -> VariableId {
    // clang puts some constants of its own in the private space.
    let space = if global.space == Space::Private { Space::Constant } else { global.space };
    module.add_variable(Variable::new("", space, global.ty.size(), global.align))
}

impl ModuleContext<'_, '_> {
    /// Gives a variable the name, location and layout in its debug information.
    pub fn describe_variable(&mut self, id: VariableId, debug: u32) {
        let node = self.input.node(debug);
        let variable = &mut self.module.variables[id.index()];
        variable.name = node.text("name").unwrap_or_default();
        variable.loc = self.debug.loc(&mut self.module.locs, debug);
        variable.layout = Some(self.debug.layout(&mut self.module.locs, node.reference("type")));
        variable.parameter = node.number("arg").map(|number| number as u32);
        if variable.is_pointer() {
            variable.pointee = Some(self.debug.pointee(&mut self.module.locs, node.reference("type")));
        }
    }
}

pub fn define(cx: &mut ModuleContext, id: VariableId, symbol: &str, global: &Global) -> Result<()> {
    if let Some(debug) = global.debug.and_then(|expression| cx.input.node(expression).reference("var")) {
        cx.describe_variable(id, debug);
    }
    let mut variable = cx.module.variables[id.index()].clone();
    if let Some(initial) = &global.initial {
        write(cx, &mut variable, 0, initial)
            .map_err(|error| error.context(|what| format!("{what}, in the initial value of `{symbol}`")))?;
    }
    cx.module.variables[id.index()] = variable;
    Ok(())
}

fn write(cx: &ModuleContext, variable: &mut Variable, offset: u64, value: &Typed) -> Result<()> {
    let mut put = |bytes: &[u8]| {
        let end = offset + bytes.len() as u64;
        if end > variable.size.min(MAX_INITIAL_BYTES) {
            return Err(limit!("a constant that is too large"));
        }
        variable.initial.resize(variable.initial.len().max(end as usize), 0);
        variable.initial[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    };
    match &value.operand {
        Operand::Zero | Operand::Undef | Operand::Poison => Ok(()),
        Operand::Bits(bits) => put(&bits.to_le_bytes()[..value.ty.scalar()?.bytes() as usize]),
        Operand::Bytes(bytes) => put(bytes),
        Operand::Aggregate(parts) => {
            (0..).zip(parts).try_for_each(|(index, part)| write(cx, variable, offset + value.ty.part(index)?.0, part))
        }
        Operand::Splat(lane) => {
            value.ty.scalars()?.iter().try_for_each(|leaf| write(cx, variable, offset + leaf.0, lane))
        }
        Operand::Cast(_, inner) => write(cx, variable, offset, inner),
        _ => {
            let (name, addend) = value.symbol_and_offset().ok_or_else(|| unsupported!("a constant expression"))?;
            let target = match cx.symbols.get(name) {
                Some(&Symbol::Variable(target)) => target,
                // clang calls an OpenCL C block by name, and a call through a pointer stops the kernel that makes it.
                Some(Symbol::Function(_)) => return Ok(()),
                None => return Err(unsupported!("the address of `{name}`")),
            };
            put(&[0; 8])?;
            variable.relocations.push(Relocation { offset, target, addend });
            Ok(())
        }
    }
}

/// Records the functions that construct C++ objects at program scope.
pub fn add_constructors(cx: &mut ModuleContext) -> Result<()> {
    let Some((_, text)) = cx.input.globals.iter().find(|(name, _)| *name == "llvm.global_ctors") else {
        return Ok(());
    };
    let Some(Operand::Aggregate(entries)) = cx.input.global(text)?.initial.map(|initial| initial.operand) else {
        return Ok(());
    };
    for entry in entries {
        if let Operand::Aggregate(parts) = entry.operand
            && let Some((name, _)) = parts.get(1).and_then(Typed::symbol_and_offset)
            && let Some(&Symbol::Function(id)) = cx.symbols.get(name)
        {
            cx.module.constructors.push(id);
        }
    }
    Ok(())
}
