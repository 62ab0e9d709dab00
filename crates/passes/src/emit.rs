//! Helpers for passes that emit IR: rewriting instructions, and calls into the engine.

use clsan_ir::abi::Hook;
pub use clsan_ir::control::{edge, for_range, if_else, if_then};
use clsan_ir::{BlockId, Builder, Compare, EntityRef, Function, Inst, Op, SiteId, Terminator, Type, Value};

/// Pending replacements of one value by another, like LLVM's `replaceAllUsesWith` in one batch.
pub struct Aliases(Vec<Value>);

impl Aliases {
    pub fn new(function: &Function) -> Self {
        Self((0..function.value_count()).map(Value::new).collect())
    }

    pub fn set(&mut self, value: Value, replacement: Value) {
        self.0[value.index()] = replacement;
    }

    pub fn set_all(&mut self, values: &[Value], replacements: &[Value]) {
        values.iter().zip(replacements).for_each(|(&value, &replacement)| self.set(value, replacement));
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&other) = self.0.get(value.index()).filter(|&&other| other != value) {
            value = other;
        }
        value
    }

    pub fn apply(&self, function: &mut Function) {
        function.map_uses(|value| self.get(value));
    }
}

/// Emits code before a block's terminator. The code may branch: the terminator moves to the block where it ends.
pub fn append_to<T>(function: &mut Function, block: BlockId, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let end = std::mem::take(&mut function.block_mut(block).end);
    let loc = function.block(block).end_loc;
    let mut b = Builder { function, block, loc };
    let result = emit(&mut b);
    b.loc = loc;
    b.end(end);
    result
}

/// Replaces each instruction with what `rewrite` emits for it, which has that instruction's source location.
pub fn rewrite_insts(function: &mut Function, mut rewrite: impl FnMut(&mut Builder, Inst, &mut Aliases)) {
    let mut aliases = Aliases::new(function);
    for block in function.block_ids() {
        append_to(function, block, |b| {
            for inst in b.take(block) {
                b.loc = inst.loc;
                rewrite(b, inst, &mut aliases);
            }
        });
    }
    aliases.apply(function);
}

/// Replaces each `return` with another terminator.
pub fn redirect_returns(function: &mut Function, replacement: &Terminator) {
    let ends = function.blocks.iter_mut().map(|block| &mut block.end);
    ends.filter(|end| matches!(end, Terminator::Return(_))).for_each(|end| *end = replacement.clone());
}

/// Reads a field of a [`clsan_ir::abi::Object`].
pub fn object_field(b: &mut Builder, object: Value, offset: usize) -> Value {
    let address = b.ptr_add_imm(object, offset as u64);
    b.value(Op::UncheckedLoad, &[address], Type::I64)
}

/// Reads a field of the [`clsan_ir::abi::Context`] that holds an address.
pub fn context_pointer(b: &mut Builder, offset: usize) -> Value {
    let context = b.value(Op::Context, &[], Type::RAW_PTR);
    let address = b.ptr_add_imm(context, offset as u64);
    b.value(Op::UncheckedLoad, &[address], Type::RAW_PTR)
}

/// The site and the values, as a hook's `i64` arguments.
pub fn hook_args(b: &mut Builder, site: SiteId, values: &[Value]) -> Vec<Value> {
    let site = b.i64(site.0.into());
    [site].into_iter().chain(values.iter().map(|&value| b.to_word(value))).collect()
}

pub fn hook_if(b: &mut Builder, condition: Value, hook: Hook, site: SiteId, values: &[Value]) {
    let args = [vec![condition], hook_args(b, site, values)].concat();
    b.effect(Op::CallHookIf(hook), &args);
}

/// When `condition` holds, has the engine keep up to three operands and a result, and gives `origin` with the work-item
/// added. Else gives `otherwise`.
pub fn keep_operands_if(
    b: &mut Builder,
    condition: Value,
    origin: u64,
    operands: &[Value],
    result: Value,
    otherwise: Value,
) -> Value {
    let unused = b.i64(0);
    let operands = [0, 1, 2].map(|position| operands.get(position).map_or(unused, |&operand| b.to_word(operand)));
    let args = [&[condition, otherwise, b.i64(origin)], &operands[..], &[b.to_word(result)]].concat();
    b.value(Op::CallHookIf(Hook::Operands), &args, Type::I64)
}

/// Calls a hook when `condition` holds, and aborts the launch if the hook returns 0.
pub fn abortable_hook_if(b: &mut Builder, condition: Value, hook: Hook, site: SiteId, values: &[Value]) {
    let args = [vec![condition, b.i64(1)], hook_args(b, site, values)].concat();
    let result = b.value(Op::CallHookIf(hook), &args, Type::I64);
    abort_if_zero(b, result);
}

pub fn abort_if_zero(b: &mut Builder, value: Value) {
    let holds = b.compare_imm(Compare::Ne, value, 0);
    b.effect(Op::DeoptUnless, &[holds]);
}

/// Aborts the launch when `condition` holds. In the speculative tier that is a deoptimisation.
pub fn abort_if(b: &mut Builder, condition: Value) {
    let holds = b.not(condition);
    b.effect(Op::DeoptUnless, &[holds]);
}
