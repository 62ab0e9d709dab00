//! Adds safepoints to loops: polls, so that the engine can interrupt a kernel and detect spinning, and yields, so that
//! a sub-group in a wait loop lets the others of its group run. [`crate::analysis`] finds the loops.

use clsan_ir::abi::{Context, Hook};
use clsan_ir::graph::Cfg;
use clsan_ir::{Binary, Builder, Compare, EntityRef, Function, Inst, MemFlags, Op, SiteId, SyncOp, Terminator, Type};

use crate::analysis::loops::Loop;
use crate::analysis::polls::{Poll, polled_loops};
use crate::analysis::waits::wait_loops;
use crate::emit::{abortable_hook_if, context_pointer};
use crate::variant::OnFailure;
use crate::{SiteKind, Sites};

/// 2^64 divided by the golden ratio, as in Fibonacci hashing.
pub const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// At each back edge, calls [`Hook::Poll`] with a hash of the loop's state if the interrupt flag is set.
pub fn add_polls(function: &mut Function, sites: &mut Sites) {
    for Poll { latch, loc, state, .. } in polled_loops(function) {
        let b = &mut Builder { function, block: latch, loc };
        let reads_shared_memory = state.as_ref().is_some_and(|state| state.reads_shared_memory);
        let site = sites.add(loc, SiteKind::Loop { has_state: state.is_some(), reads_shared_memory });
        let mut hash = b.i64(0);
        for value in state.into_iter().flat_map(|state| state.values) {
            let word = b.to_word(value);
            let mixed = b.binary_imm(Binary::Mul, hash, HASH_MULTIPLIER);
            hash = b.add(mixed, word);
        }
        let flag = context_pointer(b, std::mem::offset_of!(Context, interrupt_flag));
        let flag = b.load(MemFlags { volatile: true, ..MemFlags::UNCHECKED }, flag, Type::I8, 1)[0];
        let is_interrupted = b.compare_imm(Compare::Ne, flag, 0);
        abortable_hook_if(b, is_interrupted, Hook::Poll, site, &[hash]);
    }
}

/// Puts a [`SyncOp::Yield`] on each back edge of a wait loop. Speculative code deoptimises there instead.
pub fn add_yields(body: &mut Function, on_failure: OnFailure) {
    for Loop { header, mut latches, .. } in wait_loops(body) {
        let has_iterated = body.add_param(header, Type::I1);
        for from in body.block_ids() {
            let is_latch = body.add_bits(Type::I1, latches.contains(&from).into());
            let edges = body.block_mut(from).end.edges_mut().iter_mut();
            edges.filter(|edge| edge.target == header).for_each(|edge| edge.args.push(is_latch));
        }
        latches.dedup();
        for latch in latches {
            let mut end = std::mem::take(&mut body.block_mut(latch).end);
            for edge in end.edges_mut().iter_mut().filter(|edge| edge.target == header) {
                let block = body.add_block();
                let loc = body.block(header).end_loc;
                let mut b = Builder { function: body, block, loc };
                let never = b.bool(false);
                match on_failure {
                    OnFailure::CallRuntime => b.effect(Op::Sync(SyncOp::Yield), &[has_iterated]),
                    _ => b.effect(Op::DeoptUnless, &[never]),
                }
                b.end(Terminator::Jump(std::mem::replace(edge, block.into())));
            }
            body.block_mut(latch).end = end;
        }
    }
}

/// Passes each yield the state hash of the poll before it. This runs after the uninit pass, which would otherwise
/// report uninitialised bits in the hash, although they decide nothing.
pub fn add_yield_states(body: &mut Function, sites: &Sites) {
    let is_yield = |inst: &Inst| inst.op == Op::Sync(SyncOp::Yield);
    if !body.insts().any(is_yield) {
        return;
    }
    let cfg = Cfg::new(body);
    for &block in &cfg.order {
        let Some(position) = body.block(block).insts.iter().position(is_yield) else { continue };
        let latch = body.block(cfg.predecessors[block.index()][0]);
        let poll = latch.insts.iter().rfind(|inst| inst.op == Op::CallHookIf(Hook::Poll));
        let state = poll.and_then(|poll| {
            let site = sites.get(SiteId(body.bits(poll.args[2])? as u32));
            matches!(site.kind, SiteKind::Loop { has_state: true, .. }).then_some(poll.args[3])
        });
        let unknown = [Type::I1, Type::I64].map(|ty| body.add_bits(ty, 0));
        let args = &mut body.block_mut(block).insts[position].args;
        match state {
            Some(state) => args.push(state),
            None => *args = unknown[..].into(),
        }
    }
}
