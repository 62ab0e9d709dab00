//! Splits a struct's copy into a load and a store, as a GPU's compiler does, so that a step can come between them.

use clsan_ir::{Function, MemFlags, Op, Type};

use super::SiteSet;
use crate::Sites;
use crate::bounds::AccessCheck;
use crate::emit::append_to;

/// A longer copy stays one step.
const MAX_BYTES: u64 = 256;

pub fn split(function: &mut Function, sites: &Sites, stepped: &SiteSet) {
    for block in function.block_ids() {
        append_to(function, block, |b| {
            for inst in b.take(block) {
                let before = &b.function.block(b.block).insts;
                let checks = before.iter().rev().take(2).map_while(AccessCheck::of);
                let bytes = match (&inst.op, &checks.map(|check| check.site).collect::<Vec<_>>()[..]) {
                    (Op::MemMove(_), [write, read]) if stepped.contains(write) && stepped.contains(read) => {
                        sites.access(*write).bytes.filter(|bytes| (1..=MAX_BYTES).contains(bytes))
                    }
                    _ => None,
                };
                let Some(bytes) = bytes else {
                    b.push(inst);
                    continue;
                };
                let write_check = b.function.block_mut(b.block).insts.pop();
                let ty = if bytes.is_multiple_of(4) { Type::I32 } else { Type::I8 };
                b.loc = inst.loc;
                let lanes = b.load(MemFlags::UNCHECKED, inst.args[1], ty, (bytes / ty.bytes()) as usize);
                write_check.into_iter().for_each(|check| b.push(check));
                b.store(MemFlags::UNCHECKED, inst.args[0], &lanes);
            }
        });
    }
}
