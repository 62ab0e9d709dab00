//! Variables at program scope, and `local` ones.

use clsan_ir::{EntityRef, Module, Relocation, Space, Variable, VariableId};

use super::{Scope, Symbol};
use crate::LowerError;
use crate::llvm::{Global, Operand, Result, Typed};

/// Initial values whose non-zero part is longer than this are refused.
const MAX_INITIAL_BYTES: u64 = 1 << 30;

pub fn declare(module: &mut Module, global: &Global) -> VariableId {
    // clang puts some constants of its own in the private space.
    let space = if global.space == Space::Private { Space::Constant } else { global.space };
    module.variables.push(Variable::new("", space, global.ty.size(), global.align));
    VariableId::new(module.variables.len() - 1)
}

pub fn define(scope: &mut Scope, id: VariableId, symbol: &str, global: &Global) -> Result<()> {
    let mut variable = scope.module.variables[id.index()].clone();
    if let Some(debug) = global.debug.and_then(|expression| scope.document.node(expression).link("var")) {
        let node = scope.document.node(debug);
        variable.name = node.text("name").unwrap_or_default();
        variable.loc = scope.debug.loc(&mut scope.module.locs, debug);
        variable.layout = Some(scope.debug.layout(&mut scope.module.locs, node.link("type")));
    }
    if let Some(initial) = &global.initial {
        write(scope, &mut variable, 0, initial)
            .map_err(|error| error.reworded(|what| format!("{what}, in the initial value of `{symbol}`")))?;
    }
    scope.module.variables[id.index()] = variable;
    Ok(())
}

fn write(scope: &Scope, variable: &mut Variable, offset: u64, value: &Typed) -> Result<()> {
    let mut put = |bytes: &[u8]| {
        let end = offset + bytes.len() as u64;
        if end > variable.size.min(MAX_INITIAL_BYTES) {
            return Err(LowerError::Limit("a constant that is too large".into()));
        }
        variable.initial.resize(variable.initial.len().max(end as usize), 0);
        variable.initial[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    };
    match &value.operand {
        Operand::Zero | Operand::Undef | Operand::Poison => Ok(()),
        Operand::Bits(bits) => put(&bits.to_le_bytes()[..value.ty.scalar()?.bytes() as usize]),
        Operand::Bytes(bytes) => put(bytes),
        Operand::Parts(parts) => (0..)
            .zip(parts)
            .try_for_each(|(index, part)| write(scope, variable, offset + value.ty.part(index)?.0, part)),
        Operand::Splat(lane) => {
            value.ty.leaves()?.iter().try_for_each(|leaf| write(scope, variable, offset + leaf.0, lane))
        }
        Operand::Cast(_, inner) => write(scope, variable, offset, inner),
        _ => {
            let (name, addend) =
                value.symbolic().ok_or_else(|| LowerError::Unsupported("a constant expression".into()))?;
            let target = match scope.symbols.get(name) {
                Some(&Symbol::Variable(target)) => target,
                // clang calls a block by name, and a call through a pointer stops the kernel that makes it.
                Some(Symbol::Function(_)) => return Ok(()),
                None => return Err(LowerError::Unsupported(format!("the address of `{name}`"))),
            };
            put(&[0; 8])?;
            variable.relocations.push(Relocation { offset, target, addend });
            Ok(())
        }
    }
}

/// Records the functions that construct C++ objects at program scope.
pub fn add_constructors(scope: &mut Scope) -> Result<()> {
    let Some((_, text)) = scope.document.globals.iter().find(|(name, _)| *name == "llvm.global_ctors") else {
        return Ok(());
    };
    let Some(Operand::Parts(entries)) = scope.document.global(text)?.initial.map(|initial| initial.operand) else {
        return Ok(());
    };
    for entry in entries {
        if let Operand::Parts(parts) = entry.operand
            && let Some((name, _)) = parts.get(1).and_then(Typed::symbolic)
            && let Some(&Symbol::Function(id)) = scope.symbols.get(name)
        {
            scope.module.constructors.push(id);
        }
    }
    Ok(())
}
