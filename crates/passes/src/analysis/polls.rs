//! Finds the loops that need a poll, and the values that make up each one's state.
//!
//! The state is everything that can make one iteration differ from the last: the loop-carried and the loaded values
//! that reach a branch or a write. While it stays the same, only another work-item can end the loop, so the engine can
//! tell a spinning loop from a long one.

use clsan_ir::graph::Cfg;
use clsan_ir::{
    AtomicOp, Binary, BlockId, Compare, EntityRef, Function, Inst, Op, SourceLocId, Space, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::blocks_of;

/// A loop that counts between numbers of no more than this magnitude needs no poll, which lets LLVM unroll it.
const SHORT_COUNT: i64 = 1024;

/// Whether some loop only waits for another work-item, so that whether it ends depends on the schedule.
pub fn may_spin(function: &Function) -> bool {
    let spins = |state: &LoopState| state.polls_memory && !state.advances;
    polled_loops(function).iter().any(|poll| poll.waits_as_a_group || poll.state.as_ref().is_some_and(spins))
}

/// A loop that needs a poll.
pub struct Poll {
    pub latch: BlockId,
    pub loc: SourceLocId,
    pub state: Option<LoopState>,
    waits_as_a_group: bool,
}

pub fn polled_loops(function: &Function) -> Vec<Poll> {
    let cfg = Cfg::new(function);
    let definitions = function.block_ids().flat_map(|id| function.block(id).insts.iter().map(move |inst| (id, inst)));
    let definitions = definitions.flat_map(|(id, inst)| inst.results.iter().map(move |&result| (result, (id, inst))));
    let loops = LoopAnalysis { function, cfg: &cfg, definitions: definitions.collect() };
    let mut polls = Vec::new();
    for &latch in &cfg.order {
        let edges = function.block(latch).end.edges().iter();
        for edge in edges.filter(|edge| cfg.is_back_edge(latch, edge.target) && !loops.is_short(latch, edge.target)) {
            let loc = function.block(edge.target).end_loc;
            let state = loops.state(latch, edge.target);
            polls.push(Poll { latch, loc, state, waits_as_a_group: loops.waits_as_a_group(latch, edge.target) });
        }
    }
    polls
}

struct LoopAnalysis<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    definitions: FxHashMap<Value, (BlockId, &'a Inst)>,
}

#[derive(Default)]
pub struct LoopState {
    pub values: Vec<Value>,
    pub reads_shared_memory: bool,
    /// The loop has an atomic or a volatile load.
    polls_memory: bool,
    /// The loop carries a value between iterations, or retries a compare-exchange with a new expected value.
    advances: bool,
}

impl LoopAnalysis<'_> {
    fn inst(&self, value: Value) -> Option<&Inst> {
        self.definitions.get(&value).map(|(_, inst)| *inst)
    }

    /// What the loop passes to its header for `param`.
    fn next(&self, latch: BlockId, header: BlockId, param: Value) -> Option<Value> {
        let position = self.function.block(header).params.iter().position(|&other| other == param)?;
        Some(self.function.block(latch).end.edges().iter().find(|edge| edge.target == header)?.args[position])
    }

    /// The constant by which `param` grows in each iteration.
    fn step(&self, latch: BlockId, header: BlockId, param: Value) -> Option<u64> {
        let next = self.inst(self.next(latch, header, param)?)?;
        self.function
            .bits(*next.args.get(1)?)
            .filter(|&step| step != 0 && next.op == Op::Binary(Binary::Add) && next.args[0] == param)
    }

    fn is_short(&self, latch: BlockId, header: BlockId) -> bool {
        self.short_counter(latch, header).is_some_and(|(_, exit)| self.is_plain(latch, header, exit))
    }

    /// The counter and the exit of a loop such as `for (i = a; i < b; i += c)`, where all three are small.
    fn short_counter(&self, latch: BlockId, header: BlockId) -> Option<(Value, BlockId)> {
        let Terminator::Branch(condition, edges) = &self.function.block(header).end else { return None };
        let (&Op::Compare(op), &[left, right]) = self.inst(*condition).map(|test| (&test.op, &test.args[..]))? else {
            return None;
        };
        let signed = matches!(op, Compare::SLt | Compare::SLe);
        let (counter, limit, direction) = match op {
            _ if signed && self.function.bits(left).is_some() => (right, left, -1),
            Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe => (left, right, 1),
            _ => return None,
        };
        let ty = self.function.ty(counter);
        let step = ty.signed(self.step(latch, header, counter)?).saturating_mul(direction);
        let starts_small = |&from: &BlockId| {
            from == latch || self.next(from, header, counter).is_some_and(|first| self.is_small(first, signed, header))
        };
        let is_counted = ty.bits() >= 32
            && self.function.bits(limit).is_some()
            && self.is_small(limit, signed, header)
            && (1..=SHORT_COUNT).contains(&step)
            && self.cfg.predecessors[header.index()].iter().all(starts_small);
        is_counted.then_some((counter, edges[1].target))
    }

    /// Whether it is a small constant, or the counter of a short loop around `inner` plus such a constant.
    fn is_small(&self, value: Value, signed: bool, inner: BlockId) -> bool {
        let least = if signed { -SHORT_COUNT } else { 0 };
        let is_constant = |value| {
            self.function
                .bits(value)
                .is_some_and(|bits| (least..=SHORT_COUNT).contains(&self.function.ty(value).signed(bits)))
        };
        let sum = self.inst(value).filter(|sum| sum.op == Op::Binary(Binary::Add) && is_constant(sum.args[1]));
        let counter = sum.map_or(value, |sum| sum.args[0]);
        // Under an unsigned test, a negative start ends the loop at once.
        let is_outer_counter = |header: BlockId| {
            let mut latches =
                self.cfg.predecessors[header.index()].iter().filter(|&&from| self.cfg.is_back_edge(from, header));
            latches.any(|&latch| self.short_counter(latch, header).is_some_and(|found| found.0 == counter))
        };
        let mut dominators =
            std::iter::successors(Some(inner), |&block| (block != BlockId::ENTRY).then(|| self.cfg.dominator(block)))
                .skip(1);
        is_constant(value)
            || dominators
                .find(|&block| self.function.block(block).params.contains(&counter))
                .is_some_and(is_outer_counter)
    }

    /// Whether the loop ends at `exit` and has no polls inside. Without a poll of its own, its iterations would make an
    /// inner loop's polls look like those of one endless loop.
    fn is_plain(&self, latch: BlockId, header: BlockId, exit: BlockId) -> bool {
        let body = blocks_of(self.cfg, header, &[latch]);
        let polls = |&id: &BlockId| {
            let block = self.function.block(id);
            let is_inner = |to: BlockId| to != header && body.contains(&to) && self.cfg.is_back_edge(id, to);
            block.insts.iter().any(|inst| matches!(inst.op, Op::Call(_)))
                || block.end.edges().iter().any(|edge| is_inner(edge.target) && !self.is_short(id, edge.target))
        };
        self.cfg.dominates(header, latch) && !body.contains(&exit) && !body.iter().any(polls)
    }

    /// Whether the loop has a barrier and no counter, and polls global memory that another group may change.
    fn waits_as_a_group(&self, latch: BlockId, header: BlockId) -> bool {
        let polls_global_memory = |inst: &Inst| {
            let only_reads = match inst.op {
                Op::Load(access) => access.volatile,
                Op::Atomic(atomic) => match atomic.op {
                    AtomicOp::Load => true,
                    AtomicOp::CompareExchange => self.function.bits(inst.args[3]).is_some(),
                    _ => self.function.bits(inst.args[3]) == Some(0) && !inst.results.is_empty(),
                },
                _ => false,
            };
            only_reads && matches!(self.function.ty(inst.args[0]), Type::Ptr(Space::Global | Space::Generic))
        };
        let body = blocks_of(self.cfg, header, &[latch]);
        let mut insts = body.iter().flat_map(|&block| &self.function.block(block).insts);
        let has_counter =
            self.function.block(header).params.iter().any(|&param| self.is_induction_variable(latch, header, param));
        !has_counter && insts.clone().any(|inst| matches!(inst.op, Op::Sync(_))) && insts.any(polls_global_memory)
    }

    fn is_induction_variable(&self, latch: BlockId, header: BlockId, param: Value) -> bool {
        let next = self.next(latch, header, param).and_then(|next| self.inst(next));
        next.is_some_and(|next| matches!(next.op, Op::Binary(_)) && next.args.contains(&param))
    }

    /// `None` when the state is not available at the latch, or changes in every iteration anyway.
    fn state(&self, latch: BlockId, header: BlockId) -> Option<LoopState> {
        if !self.cfg.dominates(header, latch) {
            return None;
        }
        let mut body: Vec<BlockId> = blocks_of(self.cfg, header, &[latch]).into_iter().collect();
        body.sort_unstable();
        let mut pending = Vec::new();
        let mut params = FxHashMap::default();
        for (&id, block) in body.iter().map(|id| (id, self.function.block(*id))) {
            pending.extend(block.end.operands());
            params.extend(block.params.iter().map(|&param| (param, id)));
            for inst in &block.insts {
                match inst.op {
                    Op::Call(_) | Op::Sync(_) | Op::RuntimeCall(_) | Op::MemMove(_) => return None,
                    Op::Store(_) | Op::MemSet(_) | Op::Atomic(_) => pending.extend(&inst.args),
                    _ => {}
                }
            }
        }
        let mut state = LoopState::default();
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            match (params.get(&value), self.definitions.get(&value)) {
                _ if !seen.insert(value) => {}
                (Some(&block), _) => {
                    if block == header {
                        self.step(latch, header, value).is_none().then(|| state.values.push(value))?;
                        state.advances = true;
                    }
                    pending.extend(
                        self.cfg.predecessors[block.index()].iter().filter_map(|&from| self.next(from, block, value)),
                    );
                }
                (_, Some(&(block, inst))) if body.binary_search(&block).is_ok() => {
                    if matches!(inst.op, Op::Load(_) | Op::Atomic(_)) {
                        self.cfg.dominates(block, latch).then(|| state.values.push(value))?;
                        state.polls_memory |= !matches!(inst.op, Op::Load(access) if !access.volatile);
                        let is_in_loop = |value| self.definitions.get(value).is_some_and(|at| body.contains(&at.0));
                        state.advances |= matches!(inst.op, Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange)
                            && is_in_loop(&inst.args[3]);
                        state.reads_shared_memory |= self.function.ty(inst.args[0]) != Type::Ptr(Space::Private);
                    }
                    pending.extend(&inst.args);
                }
                _ => {}
            }
        }
        Some(state)
    }
}
