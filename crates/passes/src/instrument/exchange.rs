//! Shows the race detector a compare-exchange once its outcome is known: one that fails is only an atomic read.

use clsan_ir::abi::Hook;
use clsan_ir::{AtomicOp, BlockId, Builder, Compare, Op, Space, Type};

use super::bounds::Guard;
use crate::kernel::Code;
use crate::{AccessSite, Mode, SiteKind, Variant};

pub fn add_hooks(code: &mut Code, variant: &Variant) {
    code.rewrite(|function, sites, _| {
        let mut b = Builder::new(function, BlockId::ENTRY);
        for block in b.function.block_ids() {
            let mut last_guard = None;
            for inst in b.take(block) {
                b.loc = inst.loc;
                b.push(inst.clone());
                last_guard = Guard::of(&inst).or(last_guard);
                let is_exchange = matches!(inst.op, Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange);
                let Some(guard) = last_guard.filter(|_| is_exchange) else { continue };
                let site = AccessSite { is_exchange: false, ..*sites.access(guard.site) };
                if site.space == Space::Private || variant.proof.site(guard.site).race_free {
                    continue;
                }
                let [as_update, as_read] = [Mode::Update, Mode::Read].map(|mode| {
                    let id = sites.add(inst.loc, SiteKind::Access(AccessSite { mode, ..site }));
                    b.i64(id.0.into())
                });
                let succeeded = b.compare(Compare::Eq, inst.results[0], inst.args[3]);
                let site = b.select(succeeded, as_update, as_read);
                let [address, used, object] = [guard.pointer, inst.args[0], guard.object].map(|value| b.to_word(value));
                // The guard gives another address to an access that it drops.
                let was_made = b.compare(Compare::Eq, address, used);
                let zero = b.i64(0);
                b.value(
                    Op::CallHookIf(Hook::Track),
                    &[was_made, zero, site, address, object, guard.bytes, zero],
                    Type::I64,
                );
            }
        }
    });
}
