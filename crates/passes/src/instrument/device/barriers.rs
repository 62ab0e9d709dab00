//! Detects barrier divergence on a device, which may hang at a barrier that only part of a group reaches.
//!
//! Every barrier and every return jumps to one rendezvous, with its own number. There the work-items compare their
//! numbers through local memory. If all agree, a switch resumes after that barrier. Otherwise the group ends.
//! The result is one loop with one back edge and one exit, which is all that some compilers accept around a barrier.
//!
//! Resuming inside a loop that can also go round without a barrier would make it irreducible, on which PoCL's compiler
//! crashes. So such a loop starts each round through the switch too.

use clsan_ir::abi::FINISHED;
use clsan_ir::graph::Cfg;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, SCOPE_WORK_GROUP};
use clsan_ir::{
    BlockId, Builder, Compare, DeviceCheck, ExecutionScope, Function, MemFlags, Op, Query, SyncOp, Terminator, Type,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DeviceMemory, Lowering, MemoryKind};
use crate::analysis::loops::{Loop, loops};
use crate::emit::{append_to, edge, if_then, redirect_returns, rewrite_insts};

const WORD: MemFlags = MemFlags::aligned(4);

pub fn emit_barrier(b: &mut Builder, fences: u64) {
    let args = [fences, SCOPE_WORK_GROUP].map(|arg| b.i32(arg));
    b.effect(Op::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup)), &args);
}

impl Lowering<'_> {
    pub fn check_divergence(&self, body: &mut Function, registers: &mut Vec<Type>) {
        let finished = body.add_bits(Type::I32, FINISHED.into());
        let rendezvous = body.add_block();
        redirect_returns(body, &Terminator::Jump(edge(rendezvous, &[finished])));
        let [dispatch, switch, exit] = [(); 3].map(|()| body.add_block());
        let rounds = cut_back_edges(body, switch);
        // For each barrier: the block after it, and its location.
        let mut barriers = Vec::new();
        rewrite_insts(body, |b, inst, _| {
            let Op::Sync(_) = inst.op else { return b.push(inst) };
            let after = b.function.add_block();
            barriers.push((after, inst.loc));
            let id = b.i32(barriers.len() as u64);
            b.end(Terminator::Jump(edge(rendezvous, &[id])));
            b.block = after;
        });
        demote_to_registers(body, registers);

        let jump = Terminator::Jump(edge(dispatch, &[finished]));
        let start = std::mem::replace(&mut body.block_mut(BlockId::ENTRY).end, jump).edges()[0].target;
        let resumed = body.add_param(dispatch, Type::I32);
        let b = &mut Builder::new(body, dispatch);
        // Without it, an optimiser merges the two loops, and PoCL then expects all work-items to go round equally often.
        if !rounds.is_empty() {
            emit_barrier(b, FENCE_LOCAL);
        }
        b.end(Terminator::Jump(edge(switch, &[resumed])));
        let chosen = body.add_param(switch, Type::I32);
        let (cases, targets): (_, Vec<_>) = (1..).zip(barriers.iter().map(|barrier| barrier.0)).chain(rounds).unzip();
        let targets = targets.into_iter().chain([start]).map(Into::into).collect();
        body.block_mut(switch).end = Terminator::Switch(chosen, cases, targets);

        let (first_id, has_ended, is_first) = append_to(body, BlockId::ENTRY, |b| {
            let memory = DeviceMemory { kind: MemoryKind::Rendezvous, object: 0 };
            let [first_id, has_ended] = [0, 4].map(|offset| self.constant_address(b, memory, offset));
            let work_item = b.query(Query::LocalLinearId, 0);
            let is_first = b.compare_imm(Compare::Eq, work_item, 0);
            let no = b.i32(0);
            if_then(b, is_first, |b| b.store(WORD, has_ended, &[no]));
            (first_id, has_ended, is_first)
        });
        let id = body.add_param(rendezvous, Type::I32);
        let b = &mut Builder::new(body, rendezvous);
        if_then(b, is_first, |b| b.store(WORD, first_id, &[id]));
        emit_barrier(b, FENCE_LOCAL | FENCE_GLOBAL);
        let expected = b.load(WORD, first_id, Type::I32, 1)[0];
        let differs = b.compare(Compare::Ne, id, expected);
        let has_returned = b.compare(Compare::Eq, id, finished);
        let ends = b.or(differs, has_returned);
        let yes = b.i32(1);
        if_then(b, ends, |b| b.store(WORD, has_ended, &[yes]));
        emit_barrier(b, FENCE_LOCAL);
        let flag = b.load(WORD, has_ended, Type::I32, 1)[0];
        let goes_on = b.compare_imm(Compare::Eq, flag, 0);
        b.end(Terminator::Branch(goes_on, Box::new([edge(dispatch, &[id]), exit.into()])));

        b.block = exit;
        for (number, (_, loc)) in (1..).zip(barriers) {
            b.loc = loc;
            let stopped_here = b.compare_imm(Compare::Eq, id, number);
            b.effect(Op::Record(DeviceCheck::Divergence), &[stopped_here]);
        }
    }
}

/// Sends the back edges that may skip their loop's barriers to `switch`. Returns the number that each passes, with the
/// block that goes on to the loop's header.
fn cut_back_edges(body: &mut Function, switch: BlockId) -> Vec<(u64, BlockId)> {
    /// Above the number of any barrier.
    const FIRST_NUMBER: u64 = 1 << 24;
    let cfg = Cfg::new(body);
    let mut rounds = Vec::new();
    for Loop { header, mut latches, blocks } in loops(&cfg) {
        let has_barrier = |block: &BlockId| body.block(*block).insts.iter().any(|inst| matches!(inst.op, Op::Sync(_)));
        let barriers: Vec<BlockId> = blocks.into_iter().filter(has_barrier).collect();
        latches.retain(|&latch| !barriers.is_empty() && !barriers.iter().any(|&block| cfg.dominates(block, latch)));
        for latch in latches {
            let mut end = std::mem::take(&mut body.block_mut(latch).end);
            for back_edge in end.edges_mut().iter_mut().filter(|it| it.target == header) {
                let number = FIRST_NUMBER + rounds.len() as u64;
                let next_round = body.add_block();
                let cut = edge(switch, &[body.add_bits(Type::I32, number)]);
                body.block_mut(next_round).end = Terminator::Jump(std::mem::replace(back_edge, cut));
                rounds.push((number, next_round));
            }
            body.block_mut(latch).end = end;
        }
    }
    rounds
}

/// Passes each value that is used outside its block through a register, like LLVM's `reg2mem`, since a definition
/// before a barrier will not dominate the code after it. The entry block still does, and no address outlives a barrier.
fn demote_to_registers(body: &mut Function, registers: &mut Vec<Type>) {
    let addresses = body.insts().filter(|inst| matches!(inst.op, Op::DeviceAddress(_))).map(|inst| inst.results[0]);
    let kept: FxHashSet<Value> = addresses.chain(body.block(BlockId::ENTRY).definitions()).collect();
    let mut demoted = FxHashMap::default();
    for id in body.block_ids() {
        let own: FxHashSet<Value> = body.block(id).definitions().collect();
        let mut block = std::mem::take(body.block_mut(id));
        let mut b = Builder::new(body, id);
        block.map_uses(|value| {
            if own.contains(&value) || kept.contains(&value) || b.function.constant(value).is_some() {
                return value;
            }
            let register = *demoted.entry(value).or_insert_with(|| {
                registers.push(b.ty(value));
                registers.len() as u32 - 1
            });
            b.value(Op::UseVar(register), &[], b.ty(value))
        });
        block.insts.splice(..0, b.take(id));
        *body.block_mut(id) = block;
    }
    for id in body.block_ids() {
        let values: Vec<Value> = body.block(id).definitions().filter(|value| demoted.contains_key(value)).collect();
        values.into_iter().for_each(|value| Builder::new(body, id).effect(Op::DefVar(demoted[&value]), &[value]));
    }
}
