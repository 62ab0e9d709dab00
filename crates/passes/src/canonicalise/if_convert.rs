//! If-conversion of the branches that depend on a shuffle.
//!
//! A reduction or a scan shuffles from beyond the edge of its sub-group, and the work-items there compare what they
//! get, as in `if (other < least) least = other`. That is correct while their results are discarded. A branch on an
//! undefined value is reported at once, whereas a `select` only passes it on. So branches without side effects become
//! selects, and the branches of `&&` and `||` become one, which the other operand may decide.

use clsan_ir::graph::Cfg;
use clsan_ir::{
    BlockId, Builder, Cast, Collective, Edge, EntityRef, Function, Inst, MemFlags, Module, Op, SourceLocs, SyncOp,
    Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{KnownAddresses, promote, simplify};
use crate::analysis::propagate;
use crate::emit::rewrite_insts;

/// Each round converts at least one level of nested branches.
const MAX_ROUNDS: usize = 16;
/// The most instructions that are made to run unconditionally for one side of a branch.
const MAX_ARM: usize = 256;
/// The most steps from a loaded pointer back to a variable.
const MAX_DEPTH: usize = 6;

fn is_shuffle(inst: &Inst) -> bool {
    matches!(inst.op, Op::Sync(SyncOp::Collective(_, Collective::Shuffle)))
}

pub fn if_convert_after_shuffles(module: &Module, locs: &SourceLocs, body: &mut Function) {
    if !body.insts().any(is_shuffle) {
        return;
    }
    for _ in 0..MAX_ROUNDS {
        let known = KnownAddresses::new(module, body);
        let shuffled = shuffled_values(body, &known);
        let has_converted = convert_branches(body, &shuffled);
        let has_split = split_loads(body, &known);
        if !has_converted && !has_split {
            break;
        }
        simplify(body);
        while promote(module, locs, body, false) {
            simplify(body);
        }
    }
}

/// The values that are computed from a shuffle, also by way of a private variable.
fn shuffled_values(body: &Function, known: &KnownAddresses) -> FxHashSet<Value> {
    let variable_of = |inst: &Inst| known.get(inst.args[0]).map(|address| address.variable);
    let mut variables = FxHashSet::default();
    loop {
        let shuffled = propagate(body, std::iter::empty(), |inst, shuffled| match inst.op {
            Op::Load(_) => variable_of(inst).is_some_and(|variable| variables.contains(&variable)),
            _ => is_shuffle(inst) || inst.args.iter().any(|arg| shuffled.contains(arg)),
        });
        let stores = body.insts().filter(|inst| matches!(inst.op, Op::Store(_)));
        let count = variables.len();
        variables.extend(stores.filter(|it| it.args.iter().any(|arg| shuffled.contains(arg))).filter_map(variable_of));
        if variables.len() == count {
            return shuffled;
        }
    }
}

fn convert_branches(body: &mut Function, shuffled: &FxHashSet<Value>) -> bool {
    let cfg = Cfg::new(body);
    let is_shuffled = |block| matches!(body.block(block).end, Terminator::Branch(on, _) if shuffled.contains(&on));
    let is_arm = |id: BlockId| {
        let block = body.block(id);
        let mut insts = block.insts.iter().filter(|inst| !matches!(inst.op, Op::Cover(_) | Op::Mirror(..)));
        let is_pure = insts.clone().count() <= MAX_ARM && insts.all(|inst| inst.op.is_pure());
        is_pure && block.params.is_empty() && cfg.predecessors[id.index()].len() == 1
    };
    let arms: FxHashSet<BlockId> = cfg.order.iter().copied().filter(|&block| is_arm(block)).collect();
    // Other branches are converted where they keep one on a shuffle from it: in its arms, and just before it.
    let mut nested = FxHashSet::default();
    for &block in &cfg.order {
        if is_shuffled(block) || arms.contains(&block) && nested.contains(&cfg.predecessors[block.index()][0]) {
            nested.insert(block);
        }
    }
    let mut has_converted = false;
    for &block in cfg.order.iter().rev() {
        let mut targets = body.block(block).end.edges().iter().map(|edge| edge.target);
        if nested.contains(&block) || targets.any(|target| arms.contains(&target) && nested.contains(&target)) {
            has_converted |= convert(body, block, &arms).is_some();
        }
    }
    has_converted
}

/// `arms` are the blocks that can be moved into their only predecessor.
fn convert(body: &mut Function, block: BlockId, arms: &FxHashSet<BlockId>) -> Option<()> {
    let Terminator::Branch(condition, edges) = body.block(block).end.clone() else { return None };
    let end_of = |edge: &Edge| arms.contains(&edge.target).then(|| body.block(edge.target).end.clone());
    let ends = [end_of(&edges[0]), end_of(&edges[1])];
    // Where each side goes once an arm that only jumps on is passed.
    let exits = [0, 1].map(|side| if let Some(Terminator::Jump(exit)) = &ends[side] { exit } else { &edges[side] });
    let second_test = [0, 1].into_iter().find_map(|side| {
        let Some(Terminator::Branch(second, inner)) = &ends[side] else { return None };
        Some((side, *second, inner, inner.iter().position(|edge| edge.target == exits[1 - side].target)?))
    });
    if exits[0].target != exits[1].target && second_test.is_none() || edges[0].target == edges[1].target {
        return None;
    }
    let loc = body.block(block).end_loc;
    for (own_side, edge) in edges.iter().enumerate().filter(|&(side, _)| ends[side].is_some()) {
        let is_passed = exits.iter().all(|exit| exit.target != edge.target);
        if is_passed || second_test.is_some_and(|(side, ..)| edges[side].target == edge.target) {
            let moved = std::mem::take(body.block_mut(edge.target));
            let b = &mut Builder { function: body, block, loc };
            for mut inst in moved.insts {
                // A coverage probe, or a debugger's copy of a variable, still takes effect only on its own side.
                if let Op::Cover(_) | Op::Mirror(..) = inst.op {
                    let operands = usize::from(matches!(inst.op, Op::Mirror(..)));
                    let is_taken = if own_side == 0 { condition } else { b.not(condition) };
                    let is_taken = inst.args.get(operands).map_or(is_taken, |&inner| b.and(is_taken, inner));
                    inst.args = inst.args[..operands].iter().copied().chain([is_taken]).collect();
                }
                b.push(inst);
            }
        }
    }
    let b = &mut Builder { function: body, block, loc };
    let end = match second_test {
        None => Terminator::Jump(choose(b, condition, exits[0], exits[1])),
        Some((side, second, inner, shared)) => {
            let enters = if side == 0 { condition } else { b.not(condition) };
            let leaves = if shared == 1 { second } else { b.not(second) };
            let both = b.and(enters, leaves);
            let otherwise = choose(b, enters, &inner[shared], exits[1 - side]);
            Terminator::Branch(both, Box::new([inner[1 - shared].clone(), otherwise]))
        }
    };
    b.end(end);
    Some(())
}

/// One edge in place of two with the same target.
fn choose(b: &mut Builder, condition: Value, if_true: &Edge, if_false: &Edge) -> Edge {
    let args = if_true.args.iter().zip(&if_false.args).map(|(&x, &y)| b.select(condition, x, y));
    Edge { target: if_true.target, args: args.collect() }
}

/// Turns a load through a choice of pointers to variables into a choice of their values. `std::max` returns such a
/// reference.
fn split_loads(body: &mut Function, known: &KnownAddresses) -> bool {
    let steps = body.insts().filter(|inst| inst.op.is_pure() && body.ty(inst.results[0]).is_pointer());
    let pointers = Pointers { known, steps: steps.map(|inst| (inst.results[0], inst.clone())).collect() };
    let mut has_split = false;
    rewrite_insts(body, |b, inst, aliases| {
        if let Op::Load(flags) = inst.op
            && !flags.volatile
            && known.get(inst.args[0]).is_none()
        {
            let load = Load { flags, ty: b.ty(inst.results[0]), lanes: inst.results.len() };
            let start = b.function.block(b.block).insts.len();
            if let Some(lanes) = pointers.load(b, load, inst.args[0], 0, MAX_DEPTH) {
                has_split = true;
                return aliases.set_all(&inst.results, &lanes);
            }
            b.function.block_mut(b.block).insts.truncate(start);
        }
        b.push(inst);
    });
    has_split
}

#[derive(Clone, Copy)]
struct Load {
    flags: MemFlags,
    ty: Type,
    lanes: usize,
}

struct Pointers<'a> {
    known: &'a KnownAddresses,
    steps: FxHashMap<Value, Inst>,
}

impl Pointers<'_> {
    /// `None` unless each address that the pointer can have is known to be valid.
    fn load(&self, b: &mut Builder, load: Load, pointer: Value, offset: u64, depth: usize) -> Option<Vec<Value>> {
        if let Some(address) = self.known.get(pointer) {
            let mut address = address.clone();
            address.offset = address.offset.wrapping_add(offset);
            address.admits(load.flags, load.ty.bytes() * load.lanes as u64).then_some(())?;
            let pointer = b.ptr_add_imm(pointer, offset);
            return Some(b.load(load.flags, pointer, load.ty, load.lanes).to_vec());
        }
        let Inst { op, args, .. } = self.steps.get(&pointer)?;
        let depth = depth.checked_sub(1)?;
        match op {
            Op::Cast(Cast::Bitcast) | Op::ContainerOf => self.load(b, load, args[0], offset, depth),
            Op::PtrAdd => self.load(b, load, args[0], offset.wrapping_add(b.bits(args[1])?), depth),
            Op::Select => {
                let if_true = self.load(b, load, args[1], offset, depth)?;
                let if_false = self.load(b, load, args[2], offset, depth)?;
                Some(if_true.into_iter().zip(if_false).map(|(x, y)| b.select(args[0], x, y)).collect())
            }
            _ => None,
        }
    }
}
