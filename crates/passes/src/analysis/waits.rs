//! Finds wait loops, in which a sub-group must yield to the others of its group, since sub-groups make independent
//! forward progress.
//!
//! A loop waits if one of its branches depends on an atomic or volatile read of a loop-invariant address. This is a
//! heuristic. Compare-exchange retry loops, and counted loops that also use other memory, end without help from other
//! work-items, and are left out because a yield is slow.

use clsan_ir::graph::Cfg;
use clsan_ir::{AtomicOp, Binary, BlockId, Function, Inst, Op, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::{Loop, loops};

pub fn wait_loops(function: &Function) -> Vec<Loop> {
    // A poll's volatile read of the interrupt flag does not count. Its address comes from an unchecked load.
    let engine_pointers: FxHashSet<Value> =
        function.insts().filter(|inst| inst.op == Op::UncheckedLoad).map(|it| it.results[0]).collect();
    let is_shared_access = |inst: &Inst| {
        matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_))
            && function.ty(inst.args[0]) != Type::Ptr(Space::Private)
            && !engine_pointers.contains(&inst.args[0])
    };
    if !function.insts().any(|inst| is_shared_access(inst) && may_observe_writes(inst)) {
        return Vec::new();
    }
    let mut loops = loops(&Cfg::new(function));
    loops.retain(|found| LoopBody::of(function, found).waits(&is_shared_access));
    loops
}

/// The pointers of the loads, volatile or not, that decide a branch in a loop and read one address in every iteration.
/// The loop also stores, and has no sync point. In lockstep, one work-item may end such a loop for another.
pub fn polled_pointers(function: &Function) -> Vec<Value> {
    let mut pointers = Vec::new();
    for found in loops(&Cfg::new(function)) {
        let body = LoopBody::of(function, &found);
        let has = |wanted: fn(&Op) -> bool| body.insts.iter().any(|inst| wanted(&inst.op));
        if has(|op| matches!(op, Op::Sync(_))) || !has(|op| matches!(op, Op::Store(_) | Op::Atomic(_) | Op::Call(_))) {
            continue;
        }
        let changing = body.dependents(function.block(found.header).params.iter().copied());
        let loads =
            body.insts.iter().filter(|inst| matches!(inst.op, Op::Load(_)) && !changing.contains(&inst.args[0]));
        pointers.extend(loads.filter(|load| body.decides_a_branch(load.results.clone())).map(|load| load.args[0]));
    }
    pointers
}

/// Whether it is a read that may observe a concurrent write.
fn may_observe_writes(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) => access.volatile,
        Op::Atomic(atomic) => atomic.op != AtomicOp::Store,
        _ => false,
    }
}

/// The code of one loop.
struct LoopBody<'a> {
    function: &'a Function,
    header: BlockId,
    insts: Vec<&'a Inst>,
    conditions: Vec<Value>,
    /// For each value, those that are computed from it in the loop.
    users: FxHashMap<Value, Vec<Value>>,
}

impl<'a> LoopBody<'a> {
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

    /// Whether a branch depends on an induction variable.
    fn is_counted(&self) -> bool {
        let params = &self.function.block(self.header).params;
        let steps = self.insts.iter().filter(|inst| matches!(inst.op, Op::Binary(op) if op != Binary::Or));
        let stepped = steps.flat_map(|step| step.args.iter().map(|&arg| (arg, step.results[0])));
        let counters = stepped.filter(|&(arg, next)| params.contains(&arg) && self.dependents([next]).contains(&arg));
        self.decides_a_branch(counters.map(|(counter, _)| counter))
    }

    fn waits(&self, is_shared_access: &dyn Fn(&Inst) -> bool) -> bool {
        // A loop with a barrier or a collective already yields there.
        if self.insts.iter().any(|inst| matches!(inst.op, Op::Sync(_))) {
            return false;
        }
        let accesses = self.insts.iter().copied().filter(|inst| is_shared_access(inst));
        let (reads, others): (Vec<&Inst>, Vec<&Inst>) = accesses.partition(|inst| may_observe_writes(inst));
        let carried = self.function.block(self.header).params.iter();
        let changing = self.dependents(carried.chain(reads.iter().flat_map(|read| &read.results)).copied());
        let operation = |read: &Inst| if let Op::Atomic(atomic) = read.op { Some(atomic.op) } else { None };
        let retries = |read: &&Inst| {
            matches!(operation(read), Some(AtomicOp::Exchange | AtomicOp::CompareExchange))
                && changing.contains(&read.args[3])
        };
        let counts = |read: &Inst, op| operation(read) == Some(op) && self.function.bits(read.args[3]) != Some(0);
        let directions = [AtomicOp::Add, AtomicOp::Sub];
        // A loop that advances an atomic counter is taking work from a queue, unless it also undoes that step, as a
        // wait for a semaphore does.
        let steps_back = others.is_empty() && directions.iter().all(|&op| reads.iter().any(|read| counts(read, op)));
        let takes_work = |read: &Inst| !steps_back && directions.iter().any(|&op| counts(read, op));
        let polls = reads.iter().filter(|read| !changing.contains(&read.args[0]) && !takes_work(read));
        self.decides_a_branch(polls.flat_map(|read| &read.results).copied())
            && !reads.iter().any(retries)
            && !(self.is_counted() && (!others.is_empty() || reads.iter().any(|read| changing.contains(&read.args[0]))))
    }
}
