//! Lets the executor look in on loops, to stop a kernel and to tell a spinning loop from a long one.
//!
//! A loop's state is a hash of everything that can make one round differ from the last: the values it carries and
//! the values it loads, as far as they reach a branch or a write. While that stays the same, only another
//! work-item can end the loop.

use clsan_ir::abi::{Context, Hook};
use clsan_ir::graph::Cfg;
use clsan_ir::{
    AtomicOp, Binary, BlockId, Builder, Compare, EntityRef, Function, Inst, MemFlags, Op, SourceLocId, Space,
    Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ask_if, context_pointer};
use crate::SiteKind;
use crate::kernel::Code;

/// A loop that counts up to no more than this needs no poll.
const SHORT_COUNT: u64 = 1024;

pub fn add_polls(code: &mut Code) {
    code.rewrite(|function, sites, _| {
        let polls = polled_loops(function);
        for Poll { latch, loc, state, .. } in polls {
            let b = &mut Builder { function, block: latch, loc };
            let reads_shared_memory = state.as_ref().is_some_and(|state| state.reads_shared_memory);
            let site = sites.add(loc, SiteKind::Loop { has_state: state.is_some(), reads_shared_memory });
            let mut hash = b.i64(0);
            for value in state.into_iter().flat_map(|state| state.values) {
                let word = b.to_word(value);
                let spread = b.binary_imm(Binary::Mul, hash, 0x9e37_79b9_7f4a_7c15);
                hash = b.add(spread, word);
            }
            let flag = context_pointer(b, std::mem::offset_of!(Context, interrupt_flag));
            let flag = b.load(MemFlags { volatile: true, ..MemFlags::UNCHECKED }, flag, Type::I8, 1)[0];
            let wanted = b.compare_imm(Compare::Ne, flag, 0);
            ask_if(b, wanted, Hook::Poll, site, &[hash]);
        }
    });
}

/// Whether some loop does nothing but wait for another work-item. If that ever ends depends on who runs when.
pub fn has_wait(function: &Function) -> bool {
    let spins = |state: &State| state.polls_memory && !state.advances;
    polled_loops(function).iter().any(|poll| poll.waits_as_a_group || poll.state.as_ref().is_some_and(spins))
}

/// A loop that needs a poll.
struct Poll {
    latch: BlockId,
    loc: SourceLocId,
    state: Option<State>,
    waits_as_a_group: bool,
}

fn polled_loops(function: &Function) -> Vec<Poll> {
    let graph = Cfg::new(function);
    let definitions = function.block_ids().flat_map(|id| function.block(id).insts.iter().map(move |inst| (id, inst)));
    let definitions = definitions.flat_map(|(id, inst)| inst.results.iter().map(move |&result| (result, (id, inst))));
    let loops = Loops { function, graph: &graph, definitions: definitions.collect() };
    let mut polls = Vec::new();
    for &latch in &graph.order {
        let edges = function.block(latch).end.edges().iter();
        for edge in edges.filter(|edge| graph.is_back_edge(latch, edge.target) && !loops.is_short(latch, edge.target)) {
            let loc = function.block(edge.target).end_loc;
            let state = loops.state(latch, edge.target);
            polls.push(Poll { latch, loc, state, waits_as_a_group: loops.waits_as_a_group(latch, edge.target) });
        }
    }
    polls
}

struct Loops<'a> {
    function: &'a Function,
    graph: &'a Cfg,
    definitions: FxHashMap<Value, (BlockId, &'a Inst)>,
}

#[derive(Default)]
struct State {
    values: Vec<Value>,
    reads_shared_memory: bool,
    /// It reads with an atomic or a volatile load.
    polls_memory: bool,
    /// It carries a value from round to round, or tries an exchange with a fresh guess.
    advances: bool,
}

impl Loops<'_> {
    fn inst(&self, value: Value) -> Option<&Inst> {
        self.definitions.get(&value).map(|(_, inst)| *inst)
    }

    /// What the loop passes to its header for `param`.
    fn next(&self, latch: BlockId, header: BlockId, param: Value) -> Option<Value> {
        let position = self.function.block(header).params.iter().position(|&other| other == param)?;
        Some(self.function.block(latch).end.edges().iter().find(|edge| edge.target == header)?.args[position])
    }

    /// The constant by which `param` grows in each round.
    fn step(&self, latch: BlockId, header: BlockId, param: Value) -> Option<u64> {
        let next = self.inst(self.next(latch, header, param)?)?;
        self.function
            .bits(*next.args.get(1)?)
            .filter(|&step| step != 0 && next.op == Op::Binary(Binary::Add) && next.args[0] == param)
    }

    /// Whether the loop has the form `for (i = a; i < b; i += c)`, all small constants.
    fn is_short(&self, latch: BlockId, header: BlockId) -> bool {
        let small = |value| self.function.bits(value).is_some_and(|bits| bits <= SHORT_COUNT);
        let Terminator::Branch(condition, edges) = &self.function.block(header).end else { return false };
        let Some(test) =
            self.inst(*condition).filter(|test| matches!(test.op, Op::Compare(Compare::SLt | Compare::ULt)))
        else {
            return false;
        };
        let counter = test.args[0];
        let entries = &self.graph.predecessors[header.index()];
        self.function.ty(counter).bits() >= 32
            && small(test.args[1])
            && self.step(latch, header, counter).is_some_and(|step| step <= SHORT_COUNT)
            && entries.iter().all(|&from| from == latch || self.next(from, header, counter).is_some_and(small))
            && self.is_plain(latch, header, edges[1].target)
    }

    /// Whether the loop ends at `exit` and has no polls inside, which it would else make look like one endless loop.
    fn is_plain(&self, latch: BlockId, header: BlockId, exit: BlockId) -> bool {
        let body = self.body(latch, header);
        let polls = |&id: &BlockId| {
            let block = self.function.block(id);
            let is_inner = |to: BlockId| to != header && body.contains(&to) && self.graph.is_back_edge(id, to);
            block.insts.iter().any(|inst| matches!(inst.op, Op::Call(_)))
                || block.end.edges().iter().any(|edge| is_inner(edge.target) && !self.is_short(id, edge.target))
        };
        self.graph.dominates(header, latch) && !body.contains(&exit) && !body.iter().any(polls)
    }

    fn body(&self, latch: BlockId, header: BlockId) -> FxHashSet<BlockId> {
        let mut body = FxHashSet::from_iter([header]);
        let mut pending = vec![latch];
        while let Some(block) = pending.pop() {
            if body.insert(block) {
                pending.extend(&self.graph.predecessors[block.index()]);
            }
        }
        body
    }

    /// Whether the loop has a barrier and no counter, and looks at global memory that another group may change.
    fn waits_as_a_group(&self, latch: BlockId, header: BlockId) -> bool {
        let looks = |inst: &Inst| {
            let only_looks = match inst.op {
                Op::Load(access) => access.volatile,
                Op::Atomic(atomic) => match atomic.op {
                    AtomicOp::Load => true,
                    AtomicOp::CompareExchange => self.function.bits(inst.args[3]).is_some(),
                    _ => self.function.bits(inst.args[3]) == Some(0) && !inst.results.is_empty(),
                },
                _ => false,
            };
            only_looks && matches!(self.function.ty(inst.args[0]), Type::Ptr(Space::Global | Space::Generic))
        };
        let body = self.body(latch, header);
        let mut insts = body.iter().flat_map(|&block| &self.function.block(block).insts);
        let has_counter = self.function.block(header).params.iter().any(|&param| self.moves(latch, header, param));
        !has_counter && insts.clone().any(|inst| matches!(inst.op, Op::Sync(_))) && insts.any(looks)
    }

    /// Whether arithmetic takes `param` from each round to the next.
    fn moves(&self, latch: BlockId, header: BlockId, param: Value) -> bool {
        let next = self.next(latch, header, param).and_then(|next| self.inst(next));
        next.is_some_and(|next| matches!(next.op, Op::Binary(_)) && next.args.contains(&param))
    }

    /// `None` when the state cannot be had at the latch, or plainly changes in every round.
    fn state(&self, latch: BlockId, header: BlockId) -> Option<State> {
        if !self.graph.dominates(header, latch) {
            return None;
        }
        let mut body: Vec<BlockId> = self.body(latch, header).into_iter().collect();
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
        let mut state = State::default();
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
                        self.graph.predecessors[block.index()].iter().filter_map(|&from| self.next(from, block, value)),
                    );
                }
                (_, Some(&(block, inst))) if body.binary_search(&block).is_ok() => {
                    if matches!(inst.op, Op::Load(_) | Op::Atomic(_)) {
                        self.graph.dominates(block, latch).then(|| state.values.push(value))?;
                        state.polls_memory |= !matches!(inst.op, Op::Load(access) if !access.volatile);
                        state.advances |= matches!(inst.op, Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange)
                            && self
                                .definitions
                                .get(&inst.args[3])
                                .is_some_and(|(block, _)| body.binary_search(block).is_ok());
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
