//! Replaces `Get` and `Set` with block parameters, by the method of Cytron and others.

use clsan_ir::graph::Cfg;
use clsan_ir::{Block, BlockId, EntityRef, Function, Op, Value};

use super::Aliases;

/// `initial` holds each register's constant value at the entry.
pub fn registers_to_ssa(function: &mut Function, initial: &[Value]) {
    let graph = Cfg::new(function);
    for block in function.block_ids().filter(|&block| !graph.is_reachable(block)) {
        *function.block_mut(block) = Block::default();
    }
    let merges = place_merges(function, &graph, initial);
    let mut children = vec![Vec::new(); function.blocks.len()];
    for &block in &graph.order[1..] {
        children[graph.dominator(block).index()].push(block);
    }

    enum Step {
        Visit(BlockId),
        /// Undo the writes after this many.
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

/// Adds a parameter wherever two values of a register meet and one may still be read. Gives them by block.
fn place_merges(function: &mut Function, graph: &Cfg, initial: &[Value]) -> Vec<Vec<(usize, Value)>> {
    let mut writers = vec![Vec::new(); initial.len()];
    let mut readers = vec![Vec::new(); initial.len()];
    for &block in &graph.order {
        for inst in &function.block(block).insts {
            let (Op::UseVar(register) | Op::DefVar(register)) = inst.op else { continue };
            if writers[register as usize].last() != Some(&block) {
                let list = if matches!(inst.op, Op::DefVar(_)) { &mut writers } else { &mut readers };
                list[register as usize].push(block);
            }
        }
    }
    let frontiers = frontiers(function, graph);
    let mut merges = vec![Vec::new(); function.blocks.len()];
    // Each holds the last register for which it was true of a block.
    let [mut writes, mut live, mut merged] = [(); 3].map(|()| vec![usize::MAX; function.blocks.len()]);
    for (register, (mut writers, mut readers)) in writers.into_iter().zip(readers).enumerate() {
        writers.iter().for_each(|block| writes[block.index()] = register);
        while let Some(block) = readers.pop() {
            if std::mem::replace(&mut live[block.index()], register) != register {
                readers
                    .extend(graph.predecessors[block.index()].iter().filter(|from| writes[from.index()] != register));
            }
        }
        while let Some(block) = writers.pop() {
            for &meeting in &frontiers[block.index()] {
                if std::mem::replace(&mut merged[meeting.index()], register) != register {
                    writers.push(meeting);
                    if live[meeting.index()] == register {
                        merges[meeting.index()]
                            .push((register, function.add_param(meeting, function.ty(initial[register]))));
                    }
                }
            }
        }
    }
    merges
}

fn frontiers(function: &Function, graph: &Cfg) -> Vec<Vec<BlockId>> {
    let mut frontiers = vec![Vec::new(); function.blocks.len()];
    for &block in &graph.order {
        for mut runner in graph.predecessors[block.index()].iter().copied() {
            while runner != graph.dominator(block) && frontiers[runner.index()].last() != Some(&block) {
                frontiers[runner.index()].push(block);
                runner = graph.dominator(runner);
            }
        }
    }
    frontiers
}
