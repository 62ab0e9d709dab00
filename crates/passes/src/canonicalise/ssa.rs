//! Pruned SSA construction (Cytron et al., 1991): replaces `UseVar` and `DefVar` with block parameters at the iterated
//! dominance frontiers, where the register is live.

use clsan_ir::graph::Cfg;
use clsan_ir::{Block, BlockId, EntityRef, Function, Op, Value};

use crate::emit::Aliases;

/// `initial` holds each register's constant value at the entry.
pub fn registers_to_ssa(function: &mut Function, initial: &[Value]) {
    let cfg = Cfg::new(function);
    for block in function.block_ids().filter(|&block| !cfg.is_reachable(block)) {
        *function.block_mut(block) = Block::default();
    }
    let merges = place_merges(function, &cfg, initial);
    let mut children = vec![Vec::new(); function.blocks.len()];
    for &block in &cfg.order[1..] {
        children[cfg.dominator(block).index()].push(block);
    }

    enum Step {
        Visit(BlockId),
        /// Leaves a subtree of the dominator tree: undoes the writes after this many.
        Leave(usize),
    }
    let mut aliases = Aliases::new(function);
    let mut current = initial.to_vec();
    let mut overwritten = Vec::new();
    let mut steps = vec![Step::Visit(BlockId::ENTRY)];
    while let Some(step) = steps.pop() {
        let id = match step {
            Step::Visit(block) => block,
            Step::Leave(count) => {
                overwritten.drain(count..).rev().for_each(|(register, value)| current[register] = value);
                continue;
            }
        };
        steps.push(Step::Leave(overwritten.len()));
        steps.extend(children[id.index()].iter().map(|&child| Step::Visit(child)));
        for &(register, param) in &merges[id.index()] {
            overwritten.push((register, std::mem::replace(&mut current[register], param)));
        }
        let block = function.block_mut(id);
        block.insts.retain(|inst| {
            match inst.op {
                Op::UseVar(register) => aliases.set(inst.results[0], current[register as usize]),
                Op::DefVar(register) => {
                    let register = register as usize;
                    overwritten.push((register, std::mem::replace(&mut current[register], aliases.get(inst.args[0]))));
                }
                _ => return true,
            }
            false
        });
        for edge in block.end.edges_mut() {
            edge.args.extend(merges[edge.target.index()].iter().map(|&(register, _)| current[register]));
        }
    }
    aliases.apply(function);
}

/// Adds a parameter wherever two definitions of a live register join. Returns them by block.
fn place_merges(function: &mut Function, cfg: &Cfg, initial: &[Value]) -> Vec<Vec<(usize, Value)>> {
    let mut writers = vec![Vec::new(); initial.len()];
    let mut readers = vec![Vec::new(); initial.len()];
    for &block in &cfg.order {
        for inst in &function.block(block).insts {
            let (Op::UseVar(register) | Op::DefVar(register)) = inst.op else { continue };
            if writers[register as usize].last() != Some(&block) {
                let list = if matches!(inst.op, Op::DefVar(_)) { &mut writers } else { &mut readers };
                list[register as usize].push(block);
            }
        }
    }
    let frontiers = frontiers(function, cfg);
    let mut merges = vec![Vec::new(); function.blocks.len()];
    // Sets of blocks that need no clearing: each holds, by block, the last register for which the block was a member.
    let [mut writes, mut live, mut merged] = [(); 3].map(|()| vec![usize::MAX; function.blocks.len()]);
    for (register, (mut writers, mut readers)) in writers.into_iter().zip(readers).enumerate() {
        writers.iter().for_each(|block| writes[block.index()] = register);
        while let Some(block) = readers.pop() {
            if std::mem::replace(&mut live[block.index()], register) != register {
                readers.extend(cfg.predecessors[block.index()].iter().filter(|from| writes[from.index()] != register));
            }
        }
        while let Some(block) = writers.pop() {
            for &join in &frontiers[block.index()] {
                if std::mem::replace(&mut merged[join.index()], register) != register {
                    writers.push(join);
                    if live[join.index()] == register {
                        merges[join.index()].push((register, function.add_param(join, function.ty(initial[register]))));
                    }
                }
            }
        }
    }
    merges
}

fn frontiers(function: &Function, cfg: &Cfg) -> Vec<Vec<BlockId>> {
    let mut frontiers = vec![Vec::new(); function.blocks.len()];
    for &block in &cfg.order {
        for mut runner in cfg.predecessors[block.index()].iter().copied() {
            while runner != cfg.dominator(block) && frontiers[runner.index()].last() != Some(&block) {
                frontiers[runner.index()].push(block);
                runner = cfg.dominator(runner);
            }
        }
    }
    frontiers
}
