//! Lets a sub-group that waits in a loop give way to the others of its group, which make progress independently.
//!
//! A loop waits if a branch in it depends on an atomic or volatile read of a place that stays the same from round to
//! round. Loops that retry an exchange with a fresh value, and counted loops that use other memory too, end without
//! help from others, and are left alone because a yield is slow.

use clsan_ir::abi::Hook;
use clsan_ir::graph::Cfg;
use clsan_ir::{
    AtomicOp, Binary, BlockId, Builder, EntityRef, Function, Inst, Op, Space, SyncOp, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::{Loop, loops};
use crate::{SiteKind, Sites, Tier};

pub fn has_waiting_loop(function: &Function) -> bool {
    !waiting_loops(function).is_empty()
}

/// Puts a [`SyncOp::Yield`] on each way round a waiting loop. Fast code gives the launch up there instead.
pub fn add_yields(body: &mut Function, tier: Tier) {
    for Loop { header, mut latches, .. } in waiting_loops(body) {
        let has_gone_round = body.add_param(header, Type::I1);
        for from in body.block_ids() {
            let goes_round = body.add_bits(Type::I1, latches.contains(&from).into());
            let edges = body.block_mut(from).end.edges_mut().iter_mut();
            edges.filter(|edge| edge.target == header).for_each(|edge| edge.args.push(goes_round));
        }
        latches.dedup();
        for latch in latches {
            let mut end = std::mem::take(&mut body.block_mut(latch).end);
            for edge in end.edges_mut().iter_mut().filter(|edge| edge.target == header) {
                let block = body.add_block();
                let loc = body.block(header).end_loc;
                let mut b = Builder { function: body, block, loc };
                let never = b.bool(false);
                match tier.makes_findings() {
                    true => b.effect(Op::Sync(SyncOp::Yield), &[has_gone_round]),
                    false => b.effect(Op::DeoptUnless, &[never]),
                }
                b.end(Terminator::Jump(std::mem::replace(edge, block.into())));
            }
            body.block_mut(latch).end = end;
        }
    }
}

/// Gives each yield the state that the poll before it has. That comes after the other checks, since the state may
/// hold unwritten bits that decide nothing.
pub fn add_states(body: &mut Function, sites: &Sites) {
    let is_yield = |inst: &Inst| inst.op == Op::Sync(SyncOp::Yield);
    if !body.insts().any(is_yield) {
        return;
    }
    let graph = Cfg::new(body);
    for &block in &graph.order {
        let Some(position) = body.block(block).insts.iter().position(is_yield) else { continue };
        let latch = body.block(graph.predecessors[block.index()][0]);
        let poll = latch.insts.iter().rfind(|inst| inst.op == Op::CallHookIf(Hook::Poll));
        let state = poll.and_then(|poll| {
            let site = sites.get(clsan_ir::SiteId(body.bits(poll.args[2])? as u32));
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

fn waiting_loops(function: &Function) -> Vec<Loop> {
    // Polls read the executor's flag at an address that they peek.
    let peeked: FxHashSet<Value> =
        function.insts().filter(|inst| inst.op == Op::UncheckedLoad).map(|it| it.results[0]).collect();
    let is_shared_access = |inst: &Inst| {
        matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_))
            && function.ty(inst.args[0]) != Type::Ptr(Space::Private)
            && !peeked.contains(&inst.args[0])
    };
    if !function.insts().any(|inst| is_shared_access(inst) && may_see_others(inst)) {
        return Vec::new();
    }
    let mut loops = loops(&Cfg::new(function));
    loops.retain(|found| Body::of(function, found).waits(&is_shared_access));
    loops
}

/// Whether it reads in a way that may see what another work-item writes meanwhile.
fn may_see_others(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) => access.volatile,
        Op::Atomic(atomic) => atomic.op != AtomicOp::Store,
        _ => false,
    }
}

/// The code of one loop.
struct Body<'a> {
    function: &'a Function,
    header: BlockId,
    insts: Vec<&'a Inst>,
    conditions: Vec<Value>,
    /// For each value, those that are computed from it in the loop.
    users: FxHashMap<Value, Vec<Value>>,
}

impl<'a> Body<'a> {
    fn of(function: &'a Function, found: &Loop) -> Self {
        let blocks = || found.blocks.iter().map(|&block| function.block(block));
        let insts: Vec<&Inst> = blocks().flat_map(|block| &block.insts).collect();
        let mut users: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for inst in &insts {
            inst.args.iter().for_each(|&arg| users.entry(arg).or_default().extend(&inst.results));
        }
        for edge in blocks().flat_map(|block| block.end.edges()).filter(|edge| found.blocks.contains(&edge.target)) {
            for (&arg, &param) in edge.args.iter().zip(&function.block(edge.target).params) {
                users.entry(arg).or_default().push(param);
            }
        }
        let conditions = blocks().flat_map(|block| block.end.operands()).copied().collect();
        Self { function, header: found.header, insts, conditions, users }
    }

    /// The values, and all that are computed from them.
    fn dependents(&self, values: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
        let mut pending: Vec<Value> = values.into_iter().collect();
        let mut found = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if found.insert(value) {
                pending.extend(self.users.get(&value).into_iter().flatten());
            }
        }
        found
    }

    fn decides_a_branch(&self, values: impl IntoIterator<Item = Value>) -> bool {
        let dependents = self.dependents(values);
        self.conditions.iter().any(|condition| dependents.contains(condition))
    }

    /// Whether a branch depends on a value that arithmetic takes from each round to the next.
    fn is_counted(&self) -> bool {
        let params = &self.function.block(self.header).params;
        let steps = self.insts.iter().filter(|inst| matches!(inst.op, Op::Binary(op) if op != Binary::Or));
        let stepped = steps.flat_map(|step| step.args.iter().map(|&arg| (arg, step.results[0])));
        let counters = stepped.filter(|&(arg, next)| params.contains(&arg) && self.dependents([next]).contains(&arg));
        self.decides_a_branch(counters.map(|(counter, _)| counter))
    }

    fn waits(&self, is_shared_access: &dyn Fn(&Inst) -> bool) -> bool {
        // A loop with a barrier or a collective gives way there.
        if self.insts.iter().any(|inst| matches!(inst.op, Op::Sync(_))) {
            return false;
        }
        let accesses = self.insts.iter().copied().filter(|inst| is_shared_access(inst));
        let (reads, others): (Vec<&Inst>, Vec<&Inst>) = accesses.partition(|inst| may_see_others(inst));
        let carried = self.function.block(self.header).params.iter();
        let changing = self.dependents(carried.chain(reads.iter().flat_map(|read| &read.results)).copied());
        let operation = |read: &Inst| if let Op::Atomic(atomic) = read.op { Some(atomic.op) } else { None };
        let retries = |read: &&Inst| {
            matches!(operation(read), Some(AtomicOp::Exchange | AtomicOp::CompareExchange))
                && changing.contains(&read.args[3])
        };
        let counts = |read: &Inst, op| operation(read) == Some(op) && self.function.bits(read.args[3]) != Some(0);
        let directions = [AtomicOp::Add, AtomicOp::Sub];
        // A loop that moves a counter on is taking work from a queue, unless it also takes its step back, as one does
        // that waits for a semaphore.
        let steps_back = others.is_empty() && directions.iter().all(|&op| reads.iter().any(|read| counts(read, op)));
        let takes_work = |read: &Inst| !steps_back && directions.iter().any(|&op| counts(read, op));
        let polls = reads.iter().filter(|read| !changing.contains(&read.args[0]) && !takes_work(read));
        self.decides_a_branch(polls.flat_map(|read| &read.results).copied())
            && !reads.iter().any(retries)
            && !(self.is_counted() && (!others.is_empty() || reads.iter().any(|read| changing.contains(&read.args[0]))))
    }
}
