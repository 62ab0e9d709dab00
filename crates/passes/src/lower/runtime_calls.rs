//! Lowers each [`Op::RuntimeCall`] to a hook, whose arguments and results go through the exchange area.

use clsan_ir::abi::Hook;
use clsan_ir::{Function, Op, Type};

use super::{load_word, store_word};
use crate::emit::{abort_if_zero, hook_args, rewrite_insts};
use crate::{SiteKind, Sites};

pub fn lower(function: &mut Function, sites: &mut Sites, exchange: u64) {
    rewrite_insts(function, |b, inst, aliases| {
        let Op::RuntimeCall(runtime_call) = inst.op else { return b.push(inst) };
        let slots = || (exchange..).step_by(8);
        slots().zip(&inst.args).for_each(|(slot, &arg)| store_word(b, slot, arg));
        let args = inst.args.iter().map(|&arg| b.ty(arg)).collect();
        let site = sites.add(inst.loc, SiteKind::RuntimeCall { runtime_call, args, results: inst.results.len() });
        let args = hook_args(b, site, &[]);
        let goes_on = b.value(Op::CallHook(Hook::RuntimeCall), &args, Type::I64);
        abort_if_zero(b, goes_on);
        slots().zip(&inst.results).for_each(|(slot, &result)| aliases.set(result, load_word(b, slot, b.ty(result))));
    });
}
