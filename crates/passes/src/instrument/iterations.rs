//! Lets the engine see whether the work-items at a sync point are in the same iteration of each loop around it.
//!
//! Each such loop gets a counter, and the sync point a last argument that is a hash of those. The counters start again
//! at each sync point, so that a group which loops for ever still repeats its state.

use clsan_ir::graph::Cfg;
use clsan_ir::{Binary, Builder, EntityRef, ExecutionScope, Function, Inst, Op, SourceLocId, Type};
use rustc_hash::FxHashSet;

use super::loops::HASH_MULTIPLIER;
use crate::analysis::loops::loops;
use crate::canonicalise::registers_to_ssa;
use crate::divergent_loops::participants;
use crate::emit::append_to;

/// Whether the instruction gets the argument. `checked` is [`crate::PreparedKernel::divergent_sync_points`].
pub fn is_checked(checked: &FxHashSet<SourceLocId>, op: &Op, loc: SourceLocId) -> bool {
    participants(op).is_some() && checked.contains(&loc)
}

pub fn count(body: &mut Function, checked: &FxHashSet<SourceLocId>) {
    if checked.is_empty() {
        return;
    }
    let cfg = Cfg::new(body);
    let loops = loops(&cfg);
    // Sub-groups pass their own sync points independently, so the group's need counters of their own.
    let scopes = [ExecutionScope::WorkGroup, ExecutionScope::SubGroup];
    let pairs = loops.iter().flat_map(|found| scopes.map(|scope| (found, scope)));
    let counters = pairs.filter(|(found, scope)| {
        let mut insts = found.blocks.iter().flat_map(|&block| &body.block(block).insts);
        insts.any(|inst| participants(&inst.op) == Some(*scope) && checked.contains(&inst.loc))
    });
    let counters: Vec<_> = (0..).zip(counters).collect();
    let zero = body.add_bits(Type::I64, 0);
    for &block in &cfg.order {
        append_to(body, block, |b| {
            let insts = b.take(block);
            for &(register, _) in counters.iter().filter(|(_, (found, _))| found.header == block) {
                let count = b.value(Op::UseVar(register), &[], Type::I64);
                let next = b.binary_imm(Binary::Add, count, 1);
                b.effect(Op::DefVar(register), &[next]);
            }
            for mut inst in insts {
                if let Some(waiting) = participants(&inst.op) {
                    let around = counters
                        .iter()
                        .filter(|(_, (found, scope))| *scope == waiting && found.blocks.contains(&block));
                    if checked.contains(&inst.loc) {
                        add_hash(b, &mut inst, around.map(|&(register, _)| register));
                    }
                    let agreed = counters.iter().filter(|(_, (_, scope))| [*scope, scopes[0]].contains(&waiting));
                    agreed.for_each(|&(register, _)| b.effect(Op::DefVar(register), &[zero]));
                }
                b.push(inst);
            }
            // A loop is entered with its counter at zero.
            for &(register, _) in counters.iter().filter(|(_, (found, _))| {
                !found.blocks.contains(&block) && cfg.predecessors[found.header.index()].contains(&block)
            }) {
                b.effect(Op::DefVar(register), &[zero]);
            }
        });
    }
    registers_to_ssa(body, &vec![zero; counters.len()]);
}

fn add_hash(b: &mut Builder, point: &mut Inst, registers: impl Iterator<Item = u32>) {
    let mut hash = b.i64(0);
    for register in registers {
        let count = b.value(Op::UseVar(register), &[], Type::I64);
        let mixed = b.binary_imm(Binary::Mul, hash, HASH_MULTIPLIER);
        hash = b.add(mixed, count);
    }
    point.args.push(hash);
}
