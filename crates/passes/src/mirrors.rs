//! Makes code fit for a debugger, which reads variables from memory. A promoted variable keeps its place in the frame,
//! and each assignment is *mirrored* there. The checks see the same code as without a debugger.

use clsan_ir::abi::Hook;
use clsan_ir::{Builder, EntityRef, Function, MemFlags, Module, Op, SourceLocs, Space, Type, Value, VariableId};

use crate::emit::rewrite_insts;

/// Whether a debugger shows the variable.
pub fn is_shown(module: &Module, locs: &SourceLocs, variable: VariableId) -> bool {
    let variable = &module.variables[variable.index()];
    !variable.name.is_empty() && variable.layout.is_some() && locs.is_users(variable.loc)
}

/// Lets the engine see each write to shared memory as soon as it is done, so that a race stops on its line.
pub fn announce_writes(function: &mut Function) {
    rewrite_insts(function, |b, inst, _| {
        let is_write = matches!(inst.op, Op::Store(_) | Op::MemMove(_) | Op::MemSet(_));
        let is_shared = is_write && b.ty(inst.args[0]) != Type::Ptr(Space::Private);
        b.push(inst);
        if is_shared {
            b.effect(Op::CallHook(Hook::Written), &[]);
        }
    });
}

/// `args` are those of an [`Op::Mirror`].
pub fn store(b: &mut Builder, address: Value, args: &[Value]) {
    let mut value = args[0];
    if let Some(&condition) = args.get(1) {
        let old = b.load(MemFlags::UNCHECKED, address, b.ty(value), 1)[0];
        value = b.select(condition, value, old);
    }
    b.store(MemFlags::UNCHECKED, address, &[value]);
}
