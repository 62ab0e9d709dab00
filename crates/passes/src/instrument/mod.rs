//! One pass for each check that needs code in the kernel.

pub mod arithmetic;
pub mod bounds;
pub mod exchange;
pub mod loops;
pub mod ordering;
pub mod taint;
pub mod uninit;

use clsan_ir::abi::Hook;
use clsan_ir::{Builder, Compare, Op, SiteId, Type, Value};

/// Reads a field of an [`clsan_ir::abi::Object`] or of the context.
pub fn object_field(b: &mut Builder, object: Value, offset: usize) -> Value {
    let address = b.ptr_add_imm(object, offset as u64);
    b.value(Op::UncheckedLoad, &[address], Type::I64)
}

/// Reads a field of the context that holds an address.
pub fn context_pointer(b: &mut Builder, offset: usize) -> Value {
    let context = b.value(Op::Context, &[], Type::RAW_PTR);
    let address = b.ptr_add_imm(context, offset as u64);
    b.value(Op::UncheckedLoad, &[address], Type::RAW_PTR)
}

/// The site and the values as a hook's arguments.
pub fn hook_args(b: &mut Builder, site: SiteId, values: &[Value]) -> Vec<Value> {
    let site = b.i64(site.0.into());
    [site].into_iter().chain(values.iter().map(|&value| b.to_word(value))).collect()
}

/// Calls a hook when `condition` holds.
pub fn hook_if(b: &mut Builder, condition: Value, hook: Hook, site: SiteId, values: &[Value]) {
    let args = [vec![condition], hook_args(b, site, values)].concat();
    b.effect(Op::CallHookIf(hook), &args);
}

/// Calls a hook when `condition` holds, and gives the launch up if the hook says so.
pub fn ask_if(b: &mut Builder, condition: Value, hook: Hook, site: SiteId, values: &[Value]) {
    let args = [vec![condition, b.i64(1)], hook_args(b, site, values)].concat();
    let answer = b.value(Op::CallHookIf(hook), &args, Type::I64);
    require_nonzero(b, answer);
}

pub fn require_nonzero(b: &mut Builder, value: Value) {
    let holds = b.compare_imm(Compare::Ne, value, 0);
    b.effect(Op::DeoptUnless, &[holds]);
}

/// Gives the launch up when `condition` holds.
pub fn forbid(b: &mut Builder, condition: Value) {
    let holds = b.not(condition);
    b.effect(Op::DeoptUnless, &[holds]);
}
