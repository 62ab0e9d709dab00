//! Cuts a kernel out of its module, inlining what it calls as far as that keeps the code small.

use clsan_ir::{
    Block, BlockId, Edge, EntityRef, Function, FunctionId, Inst, Module, Op, RuntimeCall, SourceLocId, SourceLocs,
    Terminator, Value,
};
use rustc_hash::FxHashMap;

use super::expire::expire_returned_pointers;
use super::{promote, simplify};
use crate::kernel::debug_verify;

/// A function is inlined when its further copies add no more instructions than this, or it is tiny.
const GROWTH_ALLOWED: usize = 3000;
const TINY: usize = 30;
/// Functions with barriers or waits must be inlined whatever their size. A kernel that outgrows this is not run.
const MAX_SIZE: usize = 500_000;

pub struct Inlined {
    pub body: Function,
    pub helpers: Vec<Function>,
    pub locs: SourceLocs,
}

pub fn inline(module: &Module, entry: FunctionId) -> Inlined {
    let (order, calls) = callees_first(module, entry);
    let mut locs = module.locs.clone();
    // Finished functions, and whether to inline them.
    let mut done: FxHashMap<FunctionId, (Function, bool)> = FxHashMap::default();
    for id in order {
        let mut function = module.functions[id.index()].clone();
        expand_calls(&mut function, &done, &mut locs);
        debug_verify(&function);
        simplify(&mut function);
        // One variable may hold the address of another.
        while promote(module, &mut function) {
            debug_verify(&function);
            simplify(&mut function);
        }
        expire_returned_pointers(&mut function);
        debug_verify(&function);
        let size = function.size();
        let copies = calls.get(&id).copied().unwrap_or(1);
        let inlined = size <= TINY
            || size * (copies - 1) <= GROWTH_ALLOWED
            || function.insts().any(|inst| matches!(inst.op, Op::Sync(_)))
            || crate::waits::has_waiting_loop(&function);
        done.insert(id, (function, inlined));
    }

    let mut ids = vec![entry];
    let mut positions = FxHashMap::from_iter([(entry, 0)]);
    let mut functions = Vec::new();
    while let Some((mut function, _)) = ids.get(functions.len()).and_then(|id| done.remove(id)) {
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            if let Op::Call(callee) = &mut inst.op {
                let position = *positions.entry(*callee).or_insert_with(|| {
                    ids.push(*callee);
                    ids.len() - 1
                });
                *callee = FunctionId::new(position - 1);
            }
        }
        functions.push(function);
    }
    Inlined { body: functions.remove(0), helpers: functions, locs }
}

/// The functions that `entry` reaches, and the number of calls to each.
fn callees_first(module: &Module, entry: FunctionId) -> (Vec<FunctionId>, FxHashMap<FunctionId, usize>) {
    let callees = |id: FunctionId| {
        module.functions[id.index()]
            .insts()
            .filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
    };
    let mut order = Vec::new();
    let mut calls = FxHashMap::from_iter([(entry, 1)]);
    let mut stack = vec![(entry, callees(entry))];
    while let Some((id, rest)) = stack.last_mut() {
        match rest.next() {
            Some(callee) if *calls.entry(callee).and_modify(|count| *count += 1).or_insert(1) == 1 => {
                stack.push((callee, callees(callee)));
            }
            Some(_) => {}
            None => {
                order.push(*id);
                stack.pop();
            }
        }
    }
    (order, calls)
}

fn expand_calls(function: &mut Function, done: &FxHashMap<FunctionId, (Function, bool)>, locs: &mut SourceLocs) {
    let mut size = function.size();
    for mut current in function.block_ids() {
        let Block { insts, end, end_loc, .. } = {
            let block = function.block_mut(current);
            Block {
                params: Vec::new(),
                insts: std::mem::take(&mut block.insts),
                end: block.end.clone(),
                end_loc: block.end_loc,
            }
        };
        for mut inst in insts {
            if let Op::Call(callee) = inst.op {
                let refuse = |what: String| Op::RuntimeCall(RuntimeCall::Unsupported(what.into()));
                match done.get(&callee) {
                    // Callees come first, so one that is not done is still calling this function.
                    None => inst.op = refuse("recursion, which OpenCL C forbids".to_owned()),
                    Some((_, true)) if size > MAX_SIZE => {
                        inst.op = refuse(format!("a kernel of more than {MAX_SIZE} instructions"))
                    }
                    Some((callee, true)) => {
                        size += callee.size();
                        current = copy_body(function, current, &inst, callee, locs);
                        continue;
                    }
                    Some((_, false)) => {}
                }
            }
            function.block_mut(current).insts.push(inst);
        }
        let block = function.block_mut(current);
        (block.end, block.end_loc) = (end, end_loc);
    }
}

/// Ends `from` with the body of `callee` in place of `call`. Gives the block where the caller goes on.
fn copy_body(function: &mut Function, from: BlockId, call: &Inst, callee: &Function, locs: &mut SourceLocs) -> BlockId {
    let after = function.add_block();
    function.block_mut(after).params = call.results.to_vec();
    let first = function.blocks.len();
    let entering = function.block_mut(from);
    (entering.end, entering.end_loc) =
        (Terminator::Jump(Edge { target: BlockId::new(first), args: call.args.clone() }), call.loc);

    let mut values: Vec<Option<Value>> = vec![None; callee.value_count()];
    let mut moved: FxHashMap<SourceLocId, SourceLocId> = FxHashMap::default();
    let mut loc = |loc| locs.inlined(loc, call.loc, &mut moved);
    for mut block in callee.blocks.iter().cloned() {
        let mut value = |value: Value| *values[value.index()].get_or_insert_with(|| function.import(callee, value));
        block.map_uses(&mut value);
        block.params.iter_mut().for_each(|param| *param = value(*param));
        for inst in &mut block.insts {
            inst.results.iter_mut().for_each(|result| *result = value(*result));
            inst.loc = loc(inst.loc);
        }
        block.end_loc = loc(block.end_loc);
        block.end.edges_mut().iter_mut().for_each(|edge| edge.target = BlockId::new(first + edge.target.index()));
        if let Terminator::Return(args) = block.end {
            block.end = Terminator::Jump(Edge { target: after, args });
        }
        function.blocks.push(block);
    }
    after
}
