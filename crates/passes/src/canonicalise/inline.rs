//! Bottom-up inlining: copies a kernel out of its module, simplifying each callee before it is inlined into its
//! callers. A large function with many callers stays a helper.

use clsan_ir::{
    BlockId, Builder, Edge, EntityRef, Function, FunctionId, Inst, MentionKind, Module, Op, RuntimeCall, SourceLocId,
    SourceLocs, Terminator, Value,
};
use rustc_hash::FxHashMap;

use super::expire::expire_returned_pointers;
use super::pointees::Pointees;
use super::scopes::{DirectAccesses, expire_accesses};
use super::{Casts, esimd, mentions, promote, simplify};
use crate::analysis::waits::wait_loops;
use crate::code::debug_verify;
use crate::emit::{edge, rewrite_insts};
use crate::{Code, Sites};

/// A function is inlined when its further copies add no more instructions than this, or it is tiny.
const MAX_GROWTH: usize = 3000;
const TINY: usize = 30;
/// Functions with barriers or waits must be inlined whatever their size. A kernel that outgrows this is not run.
const MAX_SIZE: usize = 500_000;

/// Also returns the module's source locations, with those of the inlined calls added, and the casts that promotion
/// has hidden.
pub fn inline(module: &Module, entry: FunctionId, is_debugged: bool) -> (Code, SourceLocs, Casts) {
    let (order, calls) = callees_first(module, entry);
    let mut locs = module.locs.clone();
    let is_esimd = module.kernels.iter().any(|kernel| kernel.function == entry && kernel.info.is_esimd());
    let mut casts = Casts::default();
    // Finished functions, and whether to inline them.
    let mut done: FxHashMap<FunctionId, (Function, bool)> = FxHashMap::default();
    for id in order {
        let mut function = module.functions[id.index()].clone();
        expand_calls(&mut function, &done, &mut locs);
        debug_verify(&function);
        simplify(&mut function);
        let mut direct = None;
        // One variable may hold the address of another.
        loop {
            let pointees = Pointees::new(module, &function);
            casts.add(module, &locs, &function, &pointees);
            match &direct {
                None => direct = Some(DirectAccesses::of(&function, &pointees)),
                Some(direct) => expire_accesses(module, &locs, &mut function, &pointees, direct),
            }
            if !promote(module, &locs, &mut function, is_debugged) {
                break;
            }
            debug_verify(&function);
            simplify(&mut function);
        }
        expire_returned_pointers(&mut function);
        debug_verify(&function);
        let size = function.size();
        let copies = calls.get(&id).copied().unwrap_or(1);
        let inlined = size <= TINY
            || size * (copies - 1) <= MAX_GROWTH
            || function.insts().any(|inst| matches!(inst.op, Op::Sync(_)))
            || is_esimd && esimd::needs_parameters(&function)
            || !wait_loops(&function).is_empty();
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
        mentions::note_loads(module, &locs, &mut function);
        functions.push(function);
    }
    (Code { body: functions.remove(0), helpers: functions, sites: Sites::default() }, locs, casts)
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
    rewrite_insts(function, |b, mut inst, _| {
        if let Op::Call(callee) = inst.op {
            let unsupported = |what: &str| Op::RuntimeCall(RuntimeCall::Unsupported(what.into()));
            match done.get(&callee) {
                // Callees come first, so one that is not done is still calling this function.
                None => inst.op = unsupported("recursion, which OpenCL C forbids"),
                Some((_, true)) if size > MAX_SIZE => {
                    inst.op = unsupported(&format!("a kernel of more than {MAX_SIZE} instructions"))
                }
                Some((callee, true)) => {
                    size += callee.size();
                    let mut moved = FxHashMap::default();
                    return copy_body(b, &inst, callee, |loc| locs.inlined(loc, inst.loc, &mut moved));
                }
                Some((_, false)) => {}
            }
        }
        b.push(inst);
    });
}

/// Emits the body of `callee` in place of `call`. `loc` gives the copy of each source location.
pub fn copy_body(b: &mut Builder, call: &Inst, callee: &Function, mut loc: impl FnMut(SourceLocId) -> SourceLocId) {
    let after = b.function.add_block();
    let first = b.function.blocks.len();
    b.end(Terminator::Jump(edge(BlockId::new(first), &call.args)));
    b.block = after;
    let function = &mut *b.function;
    function.block_mut(after).params = call.results.to_vec();

    let mut values: Vec<Option<Value>> = vec![None; callee.value_count()];
    for mut block in callee.blocks.iter().cloned() {
        let mut value = |value: Value| *values[value.index()].get_or_insert_with(|| function.import(callee, value));
        block.map_uses(&mut value);
        block.params.iter_mut().for_each(|param| *param = value(*param));
        for inst in &mut block.insts {
            inst.results.iter_mut().for_each(|result| *result = value(*result));
            inst.loc = loc(inst.loc);
        }
        for mention in &mut block.mentions {
            mention.loc = loc(mention.loc);
            if let MentionKind::Read { used_at, .. } = &mut mention.kind {
                *used_at = loc(*used_at);
            }
        }
        block.end_loc = loc(block.end_loc);
        block.end.edges_mut().iter_mut().for_each(|edge| edge.target = BlockId::new(first + edge.target.index()));
        if let Terminator::Return(args) = block.end {
            block.end = Terminator::Jump(Edge { target: after, args });
        }
        function.blocks.push(block);
    }
}
