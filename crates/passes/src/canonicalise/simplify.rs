//! Constant folding, dead code elimination, removal of redundant block parameters, and block merging. Leaves the blocks
//! in reverse postorder.

use clsan_ir::graph::reverse_postorder;
use clsan_ir::{BlockId, Builder, EntityRef, Function, Op, Terminator, Value};
use fixedbitset::FixedBitSet;

use crate::emit::Aliases;

/// Further rounds find too little to be worth their time.
const MAX_ROUNDS: usize = 6;

pub fn simplify(function: &mut Function) {
    order_blocks(function);
    for round in 0..MAX_ROUNDS {
        let mut aliases = Aliases::new(function);
        let found_params = alias_redundant_params(function, &mut aliases);
        let folded = fold(function, &mut aliases);
        aliases.apply(function);
        order_blocks(function);
        remove_dead_values(function);
        if !folded && (!found_params || round > 0) {
            break;
        }
    }
    merge_blocks(function);
}

/// Also drops the blocks that cannot be reached.
fn order_blocks(function: &mut Function) {
    let order = reverse_postorder(function, BlockId::ENTRY);
    let mut renamed = vec![BlockId::ENTRY; function.blocks.len()];
    order.iter().enumerate().for_each(|(index, block)| renamed[block.index()] = BlockId::new(index));
    function.blocks = order.iter().map(|&block| std::mem::take(function.block_mut(block))).collect();
    for edge in function.blocks.iter_mut().flat_map(|block| block.end.edges_mut()) {
        edge.target = renamed[edge.target.index()];
    }
}

/// For each block, the predecessor and position of every edge into it.
fn incoming(function: &Function) -> Vec<Vec<(usize, usize)>> {
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    for (from, block) in function.blocks.iter().enumerate() {
        block.end.edges().iter().enumerate().for_each(|(at, edge)| incoming[edge.target.index()].push((from, at)));
    }
    incoming
}

/// Finds the parameters that always get the same value. The iteration is optimistic about back edges, since a value
/// that is passed through nested loops is otherwise never seen to be invariant.
fn alias_redundant_params(function: &Function, aliases: &mut Aliases) -> bool {
    const MAX_SWEEPS: usize = 40;
    let incoming = incoming(function);
    let mut same: Vec<Option<Value>> = (0..function.value_count()).map(|index| Some(Value::new(index))).collect();
    let params = || function.blocks[1..].iter().flat_map(|block| &block.params);
    params().for_each(|param| same[param.index()] = None);
    for _ in 0..MAX_SWEEPS {
        let mut changed = false;
        for (block, edges) in function.blocks.iter().zip(&incoming).skip(1) {
            for (position, &param) in block.params.iter().enumerate() {
                let args = edges.iter().map(|&(from, at)| function.blocks[from].end.edges()[at].args[position]);
                let mut values = args
                    .filter(|&arg| arg != param)
                    .filter_map(|arg| same[arg.index()])
                    .filter(|&value| value != param);
                let first = values.next();
                let value = if values.all(|other| Some(other) == first) { first } else { Some(param) };
                changed |= std::mem::replace(&mut same[param.index()], value) != value;
            }
        }
        if !changed {
            let redundant =
                params().filter_map(|&param| Some((param, same[param.index()].filter(|&value| value != param)?)));
            return redundant.map(|(param, value)| aliases.set(param, value)).count() > 0;
        }
    }
    false
}

fn fold(function: &mut Function, aliases: &mut Aliases) -> bool {
    let mut changed = false;
    let mut b = Builder::new(function, BlockId::ENTRY);
    for block in b.function.block_ids() {
        for mut inst in b.take(block) {
            inst.args.iter_mut().for_each(|arg| *arg = aliases.get(*arg));
            let condition = inst.args.first().and_then(|&arg| b.bits(arg));
            match (&inst.op, condition, b.folded(&inst)) {
                (_, _, Some(value)) => aliases.set(inst.results[0], value),
                (Op::DeoptUnless, Some(1), _) | (Op::DeoptIfUninit, Some(0), _) => {}
                (Op::CallHookIf(_), Some(0), _) => aliases.set_all(&inst.results, &inst.args[1..]),
                _ => {
                    b.push(inst);
                    continue;
                }
            }
            changed = true;
        }
        let end = &b.function.block(block).end;
        let taken = match (end, end.operands().first().and_then(|&value| b.bits(aliases.get(value)))) {
            (Terminator::Branch(..), Some(holds)) => usize::from(holds == 0),
            (Terminator::Switch(_, cases, _), _) if cases.is_empty() => 0,
            (Terminator::Switch(_, cases, _), Some(value)) => {
                cases.iter().position(|&case| case == value).unwrap_or(cases.len())
            }
            _ => continue,
        };
        b.function.block_mut(block).end = Terminator::Jump(end.edges()[taken].clone());
        changed = true;
    }
    changed
}

fn remove_dead_values(function: &mut Function) {
    #[derive(Clone, Copy)]
    enum Source {
        None,
        Inst(usize, usize),
        Param(usize, usize),
    }
    let incoming = incoming(function);
    let mut sources = vec![Source::None; function.value_count()];
    let mut pending = function.params().to_vec();
    for (id, block) in function.blocks.iter().enumerate() {
        block.params.iter().enumerate().for_each(|(at, param)| sources[param.index()] = Source::Param(id, at));
        for (at, inst) in block.insts.iter().enumerate() {
            if inst.op.is_removable() {
                inst.results.iter().for_each(|result| sources[result.index()] = Source::Inst(id, at));
            } else {
                pending.extend(&inst.args);
            }
        }
        pending.extend(block.end.operands());
    }
    let mut live = FixedBitSet::with_capacity(function.value_count());
    while let Some(value) = pending.pop() {
        match sources[value.index()] {
            _ if live.put(value.index()) => {}
            Source::Inst(block, at) => pending.extend(&function.blocks[block].insts[at].args),
            Source::Param(block, position) => {
                let edges = incoming[block].iter().map(|&(from, at)| &function.blocks[from].end.edges()[at]);
                pending.extend(edges.map(|edge| edge.args[position]));
            }
            Source::None => {}
        }
    }
    for (id, edges) in incoming.iter().enumerate() {
        let block = &mut function.blocks[id];
        block.insts.retain(|inst| !inst.op.is_removable() || inst.results.iter().any(|result| live[result.index()]));
        let params = block.params.clone();
        block.params.retain(|param| live[param.index()]);
        if block.params.len() < params.len() {
            for &(from, at) in edges {
                let mut is_live = params.iter().map(|param| live[param.index()]);
                function.blocks[from].end.edges_mut()[at].args.retain(|_| is_live.next() == Some(true));
            }
        }
    }
}

/// Joins each block to its only predecessor, where that just jumps to it.
fn merge_blocks(function: &mut Function) {
    let incoming = incoming(function);
    let mut aliases = Aliases::new(function);
    for id in function.block_ids() {
        while let Terminator::Jump(edge) = function.block(id).end.clone()
            && incoming[edge.target.index()].len() == 1
        {
            let next = std::mem::take(function.block_mut(edge.target));
            aliases.set_all(&next.params, &edge.args);
            let block = function.block_mut(id);
            block.insts.extend(next.insts);
            block.mentions.extend(next.mentions);
            block.end = next.end;
            block.end_loc = next.end_loc;
        }
    }
    aliases.apply(function);
    order_blocks(function);
}
