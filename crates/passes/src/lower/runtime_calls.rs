//! Turns services into hook calls.

use clsan_ir::abi::Hook;
use clsan_ir::{BlockId, Builder, Op, Type};

use super::{load_word, store_word};
use crate::SiteKind;
use crate::canonicalise::Aliases;
use crate::instrument::{hook_args, require_nonzero};
use crate::kernel::Code;

pub fn lower(code: &mut Code, exchange: u64) {
    code.rewrite(|function, sites, _| {
        let mut aliases = Aliases::new(function);
        let b = &mut Builder::new(function, BlockId::ENTRY);
        for block in b.function.block_ids() {
            for inst in b.take(block) {
                let Op::RuntimeCall(runtime_call) = inst.op else {
                    b.push(inst);
                    continue;
                };
                b.loc = inst.loc;
                let slots = || (exchange..).step_by(8);
                slots().zip(&inst.args).for_each(|(slot, &arg)| store_word(b, slot, arg));
                let args = inst.args.iter().map(|&arg| b.ty(arg)).collect();
                let site =
                    sites.add(inst.loc, SiteKind::RuntimeCall { runtime_call, args, results: inst.results.len() });
                let args = hook_args(b, site, &[]);
                let answer = b.value(Op::CallHook(Hook::RuntimeCall), &args, Type::I64);
                require_nonzero(b, answer);
                slots()
                    .zip(&inst.results)
                    .for_each(|(slot, &result)| aliases.set(result, load_word(b, slot, b.ty(result))));
            }
        }
        aliases.apply(function);
    });
}
