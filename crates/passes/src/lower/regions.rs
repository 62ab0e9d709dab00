//! Splits a kernel at its sync points, so that a group can run as loops over its work-items. This is continuation-based
//! synchronisation, as in Karrenberg and Hack's OpenCL driver for CPUs.
//!
//! A region is a copy of all the code that a work-item can reach from one sync point without passing another. A value
//! that is live across a sync point is rematerialised if it depends only on ids and arguments, and is otherwise spilled
//! to the work-item's interleaved memory.

use clsan_ir::abi::FINISHED;
use clsan_ir::graph::{Cfg, reverse_postorder};
use clsan_ir::{BlockId, Builder, EntityRef, Function, Inst, Op, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::held::SHUFFLE;
use super::{SyncPoint, load_word, store_word};
use crate::PreparedKernel;
use crate::canonicalise::{registers_to_ssa, simplify};
use crate::emit::{redirect_returns, rewrite_insts};
use crate::instrument::iterations;

/// The most instructions that are run again to avoid a spill.
const MAX_REMATERIALISED: usize = 24;

pub struct Split {
    pub regions: Vec<Function>,
    pub points: Vec<SyncPoint>,
    pub interleaved_bytes: u64,
}

/// A sync point: `before` ends by jumping to `after`.
struct Cut {
    before: BlockId,
    after: BlockId,
    live: Vec<Value>,
}

struct SplitPlan {
    cuts: Vec<Cut>,
    /// The instructions that can be rematerialised.
    rematerialised: FxHashMap<Value, Inst>,
    /// The spill slots of the other live values.
    slots: FxHashMap<Value, u64>,
}

pub fn split(
    mut body: Function,
    kernel: &PreparedKernel,
    exchange: u64,
    held: &FxHashMap<Value, usize>,
    mut interleaved_bytes: u64,
) -> Split {
    let (mut cuts, points) = cut_blocks(&mut body, kernel, exchange, held);
    find_live_values(&body, &mut cuts);
    let rematerialised = find_rematerialisable(&body);
    let mut slots = FxHashMap::default();
    for &value in cuts.iter().flat_map(|cut| &cut.live).filter(|value| !rematerialised.contains_key(value)) {
        slots.entry(value).or_insert_with(|| {
            let size = body.ty(value).bytes();
            interleaved_bytes = interleaved_bytes.next_multiple_of(size) + size;
            interleaved_bytes - size
        });
    }
    body.results = vec![Type::I32];
    let finished = body.add_bits(Type::I32, FINISHED.into());
    redirect_returns(&mut body, &Terminator::Return([finished][..].into()));
    for (id, cut) in (1..).zip(&cuts) {
        body.block_mut(cut.before).end = Terminator::Return([body.add_bits(Type::I32, id)][..].into());
    }
    let plan = SplitPlan { cuts, rematerialised, slots };
    let starts = [(BlockId::ENTRY, &[][..])].into_iter().chain(plan.cuts.iter().map(|cut| (cut.after, &cut.live[..])));
    let regions = starts.enumerate().map(|(number, (start, live))| {
        let mut region = Function::new(format!("{}.{number}", body.name), &[], vec![Type::I32]);
        Copier { body: &body, plan: &plan, b: Builder::new(&mut region, BlockId::ENTRY), values: FxHashMap::default() }
            .copy(start, live);
        simplify(&mut region);
        region
    });
    Split { regions: regions.collect(), points, interleaved_bytes }
}

/// Ends a block at each sync point, whose arguments and results then go through the exchange area.
fn cut_blocks(
    body: &mut Function,
    kernel: &PreparedKernel,
    exchange: u64,
    held: &FxHashMap<Value, usize>,
) -> (Vec<Cut>, Vec<SyncPoint>) {
    let mut cuts = Vec::new();
    let mut points = Vec::new();
    rewrite_insts(body, |b, inst, aliases| {
        let Op::Sync(sync) = inst.op else { return b.push(inst) };
        let slots = || (exchange..).step_by(8);
        let args: Vec<_> = inst.args.iter().map(|&arg| (b.ty(arg), b.bits(arg))).collect();
        for ((slot, &arg), _) in slots().zip(&inst.args).zip(&args).filter(|(_, (_, bits))| bits.is_none()) {
            store_word(b, slot, arg);
        }
        let after = b.function.add_block();
        b.end(Terminator::Jump(after.into()));
        cuts.push(Cut { before: std::mem::replace(&mut b.block, after), after, live: Vec::new() });
        slots().zip(&inst.results).for_each(|(slot, &result)| aliases.set(result, load_word(b, slot, b.ty(result))));
        let counts_iterations = iterations::is_checked(&kernel.divergent_sync_points, &inst.op, inst.loc);
        let held = inst.args.first().filter(|_| sync == SHUFFLE).and_then(|value| held.get(value).copied());
        points.push(SyncPoint { sync, loc: inst.loc, args, results: inst.results.len(), counts_iterations, held });
    });
    (cuts, points)
}

/// Liveness by path exploration: walks back from the uses of each value to its definition.
fn find_live_values(body: &Function, cuts: &mut [Cut]) {
    if cuts.is_empty() {
        return;
    }
    let cfg = Cfg::new(body);
    let cut_at: FxHashMap<BlockId, usize> = cuts.iter().enumerate().map(|(index, cut)| (cut.after, index)).collect();
    let mut users = vec![Vec::new(); body.value_count()];
    for id in body.block_ids() {
        body.block(id).uses().for_each(|value| users[value.index()].push(id));
    }
    let mut visited = vec![None; body.blocks.len()];
    for home in body.block_ids() {
        for value in body.block(home).definitions() {
            let mut pending = std::mem::take(&mut users[value.index()]);
            while let Some(block) = pending.pop() {
                if block != home && visited[block.index()].replace(value) != Some(value) {
                    cut_at.get(&block).into_iter().for_each(|&cut| cuts[cut].live.push(value));
                    pending.extend(&cfg.predecessors[block.index()]);
                }
            }
        }
    }
}

fn find_rematerialisable(body: &Function) -> FxHashMap<Value, Inst> {
    let mut rematerialised = FxHashMap::default();
    let mut costs = FxHashMap::default();
    for inst in reverse_postorder(body, BlockId::ENTRY).into_iter().flat_map(|block| &body.block(block).insts) {
        let by_constant = matches!(inst.op, Op::Binary(_)) && body.bits(inst.args[1]).is_some();
        if inst.op.is_pure() && !matches!(inst.op, Op::LibCall(_) | Op::InterleavedElement(_)) || by_constant {
            let cost_of = |arg: &Value| body.constant(*arg).map(|_| 0).or(costs.get(arg).copied());
            let cost: Option<usize> = inst.args.iter().map(cost_of).sum();
            if let Some(cost) = cost.filter(|&cost| cost < MAX_REMATERIALISED) {
                costs.insert(inst.results[0], cost + 1);
                rematerialised.insert(inst.results[0], inst.clone());
            }
        }
    }
    rematerialised
}

struct Copier<'a> {
    body: &'a Function,
    plan: &'a SplitPlan,
    b: Builder<'a>,
    /// The region's value for each of the body's.
    values: FxHashMap<Value, Value>,
}

impl Copier<'_> {
    fn copy(mut self, start: BlockId, live: &[Value]) {
        let body = self.body;
        let order = reverse_postorder(body, start);
        let blocks: FxHashMap<BlockId, BlockId> =
            order.iter().map(|&block| (block, self.b.function.add_block())).collect();
        let defined: FxHashSet<Value> = order.iter().flat_map(|&block| body.block(block).definitions()).collect();

        // A live value that the region defines again, in a loop, goes through a register.
        let mut registers = FxHashMap::default();
        let mut initial = Vec::new();
        let mut entering = FxHashMap::default();
        for &value in live {
            let restored = self.restore(value, &mut entering);
            if defined.contains(&value) {
                registers.insert(value, initial.len() as u32);
                self.b.effect(Op::DefVar(initial.len() as u32), &[restored]);
                initial.push(self.b.int(body.ty(value), 0));
            } else {
                self.values.insert(value, restored);
            }
        }
        self.b.end(Terminator::Jump(blocks[&start].into()));

        for id in order {
            let block = body.block(id);
            self.b.block = blocks[&id];
            self.b.function.block_mut(self.b.block).params =
                block.params.iter().map(|&param| self.value(param)).collect();
            self.write_registers(&block.params, &registers);
            for inst in &block.insts {
                let args = inst.args.iter().map(|&arg| self.read(arg, &registers)).collect();
                let results = inst.results.iter().map(|&result| self.value(result)).collect();
                self.b.push(Inst { op: inst.op.clone(), args, results, loc: inst.loc });
                self.write_registers(&inst.results, &registers);
            }
            self.b.loc = block.end_loc;
            // What the region did not define is still in its slot.
            let leaving = self.plan.cuts.iter().filter(|cut| cut.before == id).flat_map(|cut| &cut.live);
            let spills = leaving.filter_map(|value| self.plan.slots.get_key_value(value));
            for (&value, &slot) in spills.filter(|(value, _)| defined.contains(value)) {
                let value = self.read(value, &registers);
                let value = if self.b.ty(value) == Type::I1 { self.b.resize(value, Type::I8, false) } else { value };
                self.b.effect(Op::Spill(slot as u32), &[value]);
            }
            let mut end = block.end.clone();
            end.map_uses(|value| self.read(value, &registers));
            end.edges_mut().iter_mut().for_each(|edge| edge.target = blocks[&edge.target]);
            self.b.end(end);
        }
        registers_to_ssa(self.b.function, &initial);
    }

    fn value(&mut self, value: Value) -> Value {
        *self.values.entry(value).or_insert_with(|| self.b.function.import(self.body, value))
    }

    fn read(&mut self, value: Value, registers: &FxHashMap<Value, u32>) -> Value {
        match registers.get(&value) {
            Some(&register) => self.b.value(Op::UseVar(register), &[], self.body.ty(value)),
            None => self.value(value),
        }
    }

    fn write_registers(&mut self, values: &[Value], registers: &FxHashMap<Value, u32>) {
        for (&value, &register) in values.iter().filter_map(|value| registers.get_key_value(value)) {
            let value = self.value(value);
            self.b.effect(Op::DefVar(register), &[value]);
        }
    }

    /// Rematerialises or reloads a live value at the region's entry.
    fn restore(&mut self, value: Value, restored: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(&known) = restored.get(&value) {
            return known;
        }
        let ty = self.body.ty(value);
        let made = if let Some(definition) = self.plan.rematerialised.get(&value) {
            let args: Vec<Value> = definition.args.iter().map(|&arg| self.restore(arg, restored)).collect();
            self.b.value(definition.op.clone(), &args, ty)
        } else if let Some(&slot) = self.plan.slots.get(&value) {
            let kept = self.b.value(Op::Reload(slot as u32), &[], if ty == Type::I1 { Type::I8 } else { ty });
            if ty == Type::I1 { self.b.resize(kept, ty, false) } else { kept }
        } else {
            self.value(value)
        };
        restored.insert(value, made);
        made
    }
}
